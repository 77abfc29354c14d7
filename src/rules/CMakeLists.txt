fabscope_layer(rules USES model topology)
