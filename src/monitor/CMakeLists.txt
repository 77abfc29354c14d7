pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(ncurses REQUIRED IMPORTED_TARGET ncursesw)

fabscope_layer(monitor USES store verdict report LIBRARIES PkgConfig::microhttpd PkgConfig::ncurses)
