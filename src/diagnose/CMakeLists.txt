fabscope_layer(diagnose USES model topology)
