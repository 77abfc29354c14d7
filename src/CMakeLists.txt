fabscope_layer(base)
target_link_libraries(fabscope_base PUBLIC fmt::fmt tl::expected Threads::Threads)

fabscope_layer(wire USES base LIBRARIES PkgConfig::isal)
fabscope_layer(evidence USES base)
fabscope_layer(packets USES wire evidence LIBRARIES PkgConfig::isal PkgConfig::zstd )
fabscope_layer(diagnose USES evidence)
fabscope_layer(report USES evidence LIBRARIES nlohmann_json::nlohmann_json)
fabscope_layer(cli USES packets diagnose report LIBRARIES CLI11::CLI11)
target_compile_definitions(fabscope_cli PRIVATE FABSCOPE_VERSION="${PROJECT_VERSION}")

add_executable(fabscope cli/main.cpp)
target_link_libraries(fabscope PRIVATE fabscope::cli)
fabscope_warnings(fabscope)
