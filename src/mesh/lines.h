// Ranks and results as JSON, for the results file and for the messages between ranks.
#pragma once

#include <nlohmann/json.hpp>

#include "model/mesh.h"

namespace fabscope::mesh {

using Json = nlohmann::json;

/// ASCII, and ended.
std::string line_of(const Json& json);

Json to_json(const model::MeshRank& rank, std::uint32_t index);
/// Its time is counted from `started`.
std::string line_of(const model::PairResult& result, Time started);

// These throw a std::exception that says what is wrong.

/// Zero if the key is absent or null.
std::uint64_t count_at(const Json& json, const char* key, std::uint64_t most = UINT32_MAX);
std::string text_at(const Json& json, const char* key);
model::MeshRank rank_from(const Json& json);
model::PairResult result_from(const Json& json, Time started);

}  // namespace fabscope::mesh
