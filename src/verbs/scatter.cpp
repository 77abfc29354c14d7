#include "verbs/scatter.h"

#include <cstdlib>

namespace fabscope::verbs {
namespace {

constexpr const char* kScatterVariable = "MLX5_SCATTER_TO_CQE";
std::mutex scatter_mutex;

}  // namespace

// NOLINTBEGIN(concurrency-mt-unsafe)
void ScatterToCompletion::prepare() { setenv(kScatterVariable, "1", 0); }

ScatterToCompletion::ScatterToCompletion(bool is_allowed) : lock_(scatter_mutex), is_allowed_(is_allowed) {
  if (is_allowed_) return;
  if (const char* value = std::getenv(kScatterVariable)) before_ = value;
  setenv(kScatterVariable, "0", 1);
}

ScatterToCompletion::~ScatterToCompletion() {
  if (!is_allowed_) setenv(kScatterVariable, before_.c_str(), 1);
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace fabscope::verbs
