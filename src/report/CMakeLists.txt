fabscope_layer(report USES model LIBRARIES nlohmann_json::nlohmann_json)
