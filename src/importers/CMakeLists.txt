fabscope_layer(importers USES model input topology packets store mesh host LIBRARIES nlohmann_json::nlohmann_json)
