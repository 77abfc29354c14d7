fabscope_layer(verdict USES rules)
