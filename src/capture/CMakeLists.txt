pkg_check_modules(pcap REQUIRED IMPORTED_TARGET libpcap)

fabscope_layer(capture USES packets verbs host LIBRARIES TBB::tbb PkgConfig::pcap PkgConfig::zstd ${CMAKE_DL_LIBS})
