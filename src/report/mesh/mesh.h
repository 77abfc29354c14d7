// What `mesh` prints.
#pragma once

#include <map>

#include "base/text/json_writer.h"
#include "model/mesh.h"
#include "report/sink.h"
#include "report/style.h"

namespace fabscope::report {

/// A row for each probe. Retests are left out, since they would weigh the figures towards the suspects.
std::string mesh_text(const model::Mesh& mesh, const Style& style);

/// One document, written a round at a time.
class MeshJson {
 public:
  /// Borrows the mesh, and starts the document.
  MeshJson(const model::Mesh& mesh, Sink sink);

  /// `test` is from `test_json`.
  void add(const model::PairResult& result, const std::string& test);
  void end_round();
  void finish(std::uint32_t rounds, std::uint32_t retest_rounds);

 private:
  struct Entry {
    std::uint32_t round = 0;
    bool is_retest = false;
    std::vector<std::string> tests;
  };

  const model::Mesh& mesh_;
  JsonWriter json_;
  std::map<model::RankPair, Entry> round_;
};

}  // namespace fabscope::report
