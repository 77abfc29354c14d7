add_executable(make_capture EXCLUDE_FROM_ALL make_capture.cpp ${PROJECT_SOURCE_DIR}/tests/support/frames.cpp)
target_include_directories(make_capture PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(make_capture PRIVATE fabscope::packets)
fabscope_warnings(make_capture)

# The programs that only the suites need.
add_custom_target(bench_helpers DEPENDS make_capture)
fabscope_subfolders(suites)
