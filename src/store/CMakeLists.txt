pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3>=3.40.1)

fabscope_layer(store USES model topology LIBRARIES PkgConfig::sqlite PkgConfig::zstd nlohmann_json::nlohmann_json)
