fabscope_layer(bench USES wire verbs host gpu)
target_compile_definitions(fabscope_bench PRIVATE FABSCOPE_VERSION="${PROJECT_VERSION}")
