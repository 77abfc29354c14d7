fabscope_layer(fastfabric USES wire mgmt report)
