fabscope_layer(packets USES wire model LIBRARIES PkgConfig::isal PkgConfig::zstd)
