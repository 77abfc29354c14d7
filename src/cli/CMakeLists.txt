fabscope_layer(cli USES all LIBRARIES CLI11::CLI11)
target_compile_definitions(fabscope_cli PRIVATE FABSCOPE_VERSION="${PROJECT_VERSION}")

add_executable(fabscope main.cpp)
# Nothing refers to a command: it registers itself.
target_link_libraries(fabscope PRIVATE fabscope::commands fabscope::cli)
set_property(TARGET fabscope PROPERTY LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,fabscope_commands,fabscope_cli")
fabscope_warnings(fabscope)
