fabscope_layer(wire USES base LIBRARIES PkgConfig::isal)
