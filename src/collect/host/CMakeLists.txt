find_package(simdjson REQUIRED)
pkg_check_modules(mnl REQUIRED IMPORTED_TARGET libmnl)

fabscope_layer(host USES model modules LIBRARIES simdjson::simdjson nlohmann_json::nlohmann_json PkgConfig::mnl)
