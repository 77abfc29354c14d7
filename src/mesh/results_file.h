// The file that a mesh writes as it goes. docs/mesh.md gives the format, and `importers` reads it.
#pragma once

#include <span>

#include "model/mesh.h"

namespace fabscope::mesh {

inline constexpr std::uint64_t kFileVersion = 1;
inline constexpr std::string_view kFileMark = "\"fabscope_mesh\"";

inline constexpr std::size_t kMaxRanks = 100'000;
inline constexpr std::size_t kMaxProbes = 256;
inline constexpr std::size_t kMaxResults = 10'000'000;

/// The lines that come before the results.
std::string file_head(const model::Mesh& mesh);
std::string file_results(std::span<const model::PairResult> results, Time started);
std::string file_stopped_ranks(const model::Mesh& mesh);
/// Without it, the mesh was cut short.
inline constexpr std::string_view kFileEnd = "{\"end\":true}\n";

/// `start` is the first few hundred bytes of a file.
bool starts_as_results(std::string_view start);

/// What `mesh --json` prints, which lacks some of the file's content.
bool starts_as_json_output(std::string_view start);

}  // namespace fabscope::mesh
