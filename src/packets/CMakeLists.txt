fabscope_layer(packets USES wire evidence LIBRARIES PkgConfig::isal PkgConfig::zstd)
