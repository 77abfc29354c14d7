fabscope_layer(host USES model)
