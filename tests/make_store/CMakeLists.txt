add_executable(make_store EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(make_store PRIVATE fabscope::store fabscope::importers nlohmann_json::nlohmann_json)
fabscope_warnings(make_store)
add_dependencies(test_helpers make_store)
