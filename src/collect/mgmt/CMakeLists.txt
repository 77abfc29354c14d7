find_package(OpenSSL REQUIRED)
pkg_check_modules(umad REQUIRED IMPORTED_TARGET libibumad)

fabscope_layer(mgmt USES wire model modules LIBRARIES PkgConfig::umad OpenSSL::SSL)
