fabscope_layer(model USES base)
