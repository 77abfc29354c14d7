# fabscope_layer(NAME [USES layer...] [LIBRARIES target...])
#
# Makes the library fabscope::NAME from the sources under src/NAME. A layer sees only its own
# headers and those of the layers that it USES, so an #include against the layering fails to compile.
function(fabscope_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  set(folder ${PROJECT_SOURCE_DIR}/src/${name})
  set(include_root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_root})
  file(CREATE_LINK ${folder} ${include_root}/${name} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  list(TRANSFORM arg_USES PREPEND fabscope::)

  add_library(fabscope_${name} STATIC ${sources})
  add_library(fabscope::${name} ALIAS fabscope_${name})
  target_include_directories(fabscope_${name} PUBLIC ${include_root})
  target_link_libraries(fabscope_${name} PUBLIC ${arg_USES} PRIVATE ${arg_LIBRARIES})
  fabscope_warnings(fabscope_${name})
endfunction()

function(fabscope_warnings target)
  # Designated initialisers leave members at their defaults on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wshadow -Wno-missing-field-initializers
                                           $<$<BOOL:${FABSCOPE_WERROR}>:-Werror>)
endfunction()
