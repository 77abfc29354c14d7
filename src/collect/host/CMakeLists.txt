pkg_check_modules(mnl REQUIRED IMPORTED_TARGET libmnl)

fabscope_layer(host USES model modules LIBRARIES PkgConfig::mnl nlohmann_json::nlohmann_json)
