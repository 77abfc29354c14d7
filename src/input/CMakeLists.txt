fabscope_layer(input USES base LIBRARIES PkgConfig::isal PkgConfig::zstd)
