fabscope_layer(page USES model topology rules report)

# The style sheet becomes a format string, in which braces are doubled.
file(READ style.css style)
string(REGEX REPLACE "([{}])" "\\1\\1" style "${style}")
file(CONFIGURE OUTPUT style_sheet.inc CONTENT "R\"css(\n@style@)css\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS style.css)
target_include_directories(fabscope_page PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
