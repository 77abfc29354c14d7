// Ranks and results as JSON, for the results file and for the messages between ranks.
#pragma once

#include <nlohmann/json.hpp>

#include "base/text/json_writer.h"
#include "model/mesh.h"

namespace fabscope::mesh {

/// For reading.
using Json = nlohmann::json;

/// Into an object that the caller has begun.
JsonWriter& write_rank_members(JsonWriter& json, const model::MeshRank& rank, std::uint32_t index);
JsonWriter& write_gpu_member(JsonWriter& json, const model::TestGpu& gpu);
/// Its time is counted from `started`.
std::string line_of(const model::PairResult& result, Time started);

// These throw a std::exception that says what is wrong.

/// Zero if the key is absent or null.
std::uint64_t count_at(const Json& json, const char* key, std::uint64_t most = UINT32_MAX);
std::string text_at(const Json& json, const char* key);
std::optional<model::TestGpu> gpu_from(const Json& rank);
model::MeshRank rank_from(const Json& json);
model::PairResult result_from(const Json& json, Time started);

}  // namespace fabscope::mesh
