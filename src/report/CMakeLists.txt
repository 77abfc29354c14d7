fabscope_layer(report USES model)
