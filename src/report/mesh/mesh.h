// What `mesh` prints.
#pragma once

#include <map>

#include "evidence/mesh.h"
#include "report/sink.h"
#include "report/style.h"

namespace fabscope::report {

/// A row for each probe. Retests are left out, since they would weigh the figures towards the suspects.
std::string mesh_text(const evidence::Mesh& mesh, const Style& style);

/// One document, written a round at a time.
class MeshJson {
 public:
  /// Borrows the mesh, and starts the document.
  MeshJson(const evidence::Mesh& mesh, Sink sink);

  /// `test` is from `test_json`.
  void add(const evidence::PairResult& result, const std::string& test);
  void end_round();
  void finish(std::uint32_t rounds, std::uint32_t retest_rounds);

 private:
  struct Entry {
    std::uint32_t round = 0;
    bool is_retest = false;
    std::string tests;
  };

  const evidence::Mesh& mesh_;
  Sink sink_;
  std::map<evidence::RankPair, Entry> round_;
  const char* separator_ = "\n";
};

}  // namespace fabscope::report
