// The file that a mesh writes as it goes. docs/mesh.md gives the format.
#pragma once

#include <span>

#include "base/text_file.h"
#include "model/mesh.h"
#include "model/problem.h"

namespace fabscope::mesh {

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

/// A line that cannot be read is a problem, and costs only itself. Nothing if the head is not usable.
std::optional<model::Mesh> read_results(const std::string& source, Lines lines,
                                        std::vector<model::Problem>& problems);

}  // namespace fabscope::mesh
