add_executable(use_gpus EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(use_gpus PRIVATE fabscope::gpu Threads::Threads)
fabscope_warnings(use_gpus)
add_dependencies(test_helpers use_gpus)
