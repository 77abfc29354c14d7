fabscope_layer(slurm USES model)
