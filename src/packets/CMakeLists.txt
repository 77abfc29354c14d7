fabscope_layer(packets USES wire model input LIBRARIES PkgConfig::isal PkgConfig::zstd)
