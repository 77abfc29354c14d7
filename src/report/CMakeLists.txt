fabscope_layer(report USES evidence LIBRARIES nlohmann_json::nlohmann_json)
