fabscope_layer(topology USES model LIBRARIES nlohmann_json::nlohmann_json)
