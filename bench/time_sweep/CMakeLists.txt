add_executable(time_sweep EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(time_sweep PRIVATE fabscope::mgmt)
fabscope_warnings(time_sweep)
add_dependencies(bench_helpers time_sweep)
