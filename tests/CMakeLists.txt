# Fakes and other programs that the command tests load or run, as `test_helpers` depends on them.
add_custom_target(test_helpers)
# A fake is also preloaded into programs that lack ThreadSanitizer's runtime, such as its own symbolizer.
add_compile_options($<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>:-fno-sanitize=thread>)
fabscope_subfolders(helpers)
if(NOT FABSCOPE_TESTS)
  return()
endif()

find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

fabscope_sources(support_sources ${CMAKE_CURRENT_SOURCE_DIR}/support)
fabscope_sources(fuzz_sources ${CMAKE_CURRENT_SOURCE_DIR}/fuzz)
add_library(test_support STATIC ${support_sources} ${fuzz_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC fabscope::all)
target_compile_definitions(test_support PUBLIC FABSCOPE_RELEASED_FILES="${CMAKE_CURRENT_SOURCE_DIR}/released")
fabscope_warnings(test_support)

if(FABSCOPE_FUZZERS)
  # Each `void NAME(Bytes input);` in a header under fuzz/ is a target.
  add_custom_target(fuzzers)
  file(GLOB fuzz_headers CONFIGURE_DEPENDS fuzz/*.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${fuzz_headers})
  foreach(header IN LISTS fuzz_headers)
    file(READ ${header} text)
    string(REGEX MATCHALL "\nvoid [a-z0-9_]+\\(Bytes input\\)" declarations "${text}")
    list(TRANSFORM declarations REPLACE "\nvoid ([a-z0-9_]+).*" "\\1" OUTPUT_VARIABLE targets)
    foreach(target IN LISTS targets)
      add_executable(fuzz_${target} fuzz/main.cpp)
      target_compile_definitions(fuzz_${target} PRIVATE FUZZ_TARGET=${target})
      target_link_libraries(fuzz_${target} PRIVATE test_support)
      target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
      fabscope_warnings(fuzz_${target})
      add_dependencies(fuzzers fuzz_${target})
    endforeach()
  endforeach()
endif()

# Each area keeps its tests in a folder of its own.
fabscope_sources(unit_sources ${CMAKE_CURRENT_SOURCE_DIR}/unit)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE test_support GTest::gmock_main rapidcheck PkgConfig::zstd)
target_compile_definitions(unit_tests PRIVATE FABSCOPE_CAPTURES="${CMAKE_CURRENT_SOURCE_DIR}/captures")
fabscope_warnings(unit_tests)

add_test(NAME unit_tests COMMAND unit_tests --gtest_brief=1)
set_tests_properties(unit_tests PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1" TIMEOUT 600)
