fabscope_layer(packets USES wire model input)
