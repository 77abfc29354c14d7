# fabscope_sources(VARIABLE FOLDER)
#
# Sets VARIABLE to the sources under FOLDER, apart from any main.cpp. With FABSCOPE_BUNDLE, the
# files of each folder become one unit: most of a file's cost to lint or to build lies in the
# standard headers, which are then read once. Clang's analyser looks into included sources only if
# the unit's name has "UnifiedSource" in it.
function(fabscope_sources variable folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  if(FABSCOPE_BUNDLE)
    list(TRANSFORM sources REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
    list(REMOVE_DUPLICATES folders)
    set(bundles)
    foreach(each IN LISTS folders)
      file(GLOB members ${each}/*.cpp)
      list(FILTER members EXCLUDE REGEX "/main\\.cpp$")
      list(TRANSFORM members REPLACE ".+" "#include \"\\0\"\n")
      list(JOIN members "" text)
      file(RELATIVE_PATH relative ${PROJECT_SOURCE_DIR} ${each})
      set(bundle ${PROJECT_BINARY_DIR}/bundles/${relative}/UnifiedSource.cpp)
      file(CONFIGURE OUTPUT ${bundle} CONTENT "${text}")
      list(APPEND bundles ${bundle})
    endforeach()
    set(sources ${bundles})
  endif()
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# fabscope_layer(NAME [USES layer...] [LIBRARIES target...])
#
# Makes the library fabscope::NAME from the sources under the current folder. A layer sees only its own
# headers and those of the layers that it USES, so an #include against the layering fails to compile.
function(fabscope_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  set(folder ${CMAKE_CURRENT_SOURCE_DIR})
  file(RELATIVE_PATH relative ${PROJECT_SOURCE_DIR}/src ${folder})
  set(include_root ${PROJECT_BINARY_DIR}/include/${name})
  cmake_path(GET relative PARENT_PATH group)
  file(MAKE_DIRECTORY ${include_root}/${group})
  file(CREATE_LINK ${folder} ${include_root}/${relative} SYMBOLIC)

  fabscope_sources(sources ${folder})
  list(TRANSFORM arg_USES PREPEND fabscope::)

  add_library(fabscope_${name} STATIC ${sources})
  add_library(fabscope::${name} ALIAS fabscope_${name})
  target_include_directories(fabscope_${name} PUBLIC ${include_root})
  target_link_libraries(fabscope_${name} PUBLIC ${arg_USES} PRIVATE ${arg_LIBRARIES})
  fabscope_warnings(fabscope_${name})
  if(FABSCOPE_PRECOMPILE AND name STREQUAL "base")
    target_precompile_headers(fabscope_base PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.h)
  elseif(FABSCOPE_PRECOMPILE)
    target_precompile_headers(fabscope_${name} REUSE_FROM fabscope_base)
  endif()
endfunction()

# Adds each folder, one or two levels below this one, that has a CMakeLists.txt, and lists their names in
# VARIABLE.
function(fabscope_subfolders variable)
  file(GLOB names CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt */*/CMakeLists.txt)
  list(TRANSFORM names REPLACE "/CMakeLists.txt" "")
  foreach(name IN LISTS names)
    add_subdirectory(${name})
  endforeach()
  list(TRANSFORM names REPLACE ".*/" "")
  set(${variable} ${names} PARENT_SCOPE)
endfunction()

function(fabscope_warnings target)
  # Designated initialisers leave members at their defaults on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wshadow -Wno-missing-field-initializers
                                           $<$<BOOL:${FABSCOPE_WERROR}>:-Werror>)
endfunction()
