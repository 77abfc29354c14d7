fabscope_layer(commands USES cli)
target_compile_definitions(fabscope_commands PRIVATE FABSCOPE_VERSION="${PROJECT_VERSION}")
