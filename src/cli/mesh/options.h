// The options that say what a mesh tests, and between whom.
#pragma once

#include "cli/test_options.h"
#include "mesh/job/member.h"

namespace fabscope::cli {

class MeshOptions {
 public:
  void add_to(std::vector<Option>& options);

  // An error is bad usage.
  [[nodiscard]] Result<mesh::MeshPlan> mesh_plan() const;
  [[nodiscard]] Result<mesh::Settings> settings() const;

 private:
  [[nodiscard]] std::vector<std::string> tests() const;
  [[nodiscard]] Result<> permit(const bench::Test& test) const;
  Result<> add_probes(bench::Plan plan, mesh::Settings& settings) const;

  std::vector<std::string> tests_;
  TestOptions test_options_;
  std::optional<std::string> pattern_;
  bool cover_ = false;
  bool saturate_ = false;
  mesh::MeshPlan mesh_plan_;
  mesh::Settings settings_;
  std::optional<Duration> duration_;
  std::optional<std::uint64_t> count_;
};

}  // namespace fabscope::cli
