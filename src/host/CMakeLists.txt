fabscope_layer(host USES evidence)
