fabscope_layer(evidence USES base)
