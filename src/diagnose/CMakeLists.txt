fabscope_layer(diagnose USES evidence topology)
