fabscope_layer(topology USES evidence LIBRARIES nlohmann_json::nlohmann_json)
