fabscope_layer(modules USES wire model)
