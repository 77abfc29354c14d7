find_package(simdjson REQUIRED)

fabscope_layer(host USES model LIBRARIES simdjson::simdjson)
