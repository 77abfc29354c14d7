# Its pkg-config file would set the language to C++11.
find_library(RE2_LIBRARY re2 REQUIRED)

fabscope_layer(importers USES model input topology packets store mesh host LIBRARIES nlohmann_json::nlohmann_json ${RE2_LIBRARY})
