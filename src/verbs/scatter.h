// mlx5 puts a small message into its completion, and then has the processor copy it to the buffer. That is
// quicker for host memory, and a crash for a GPU's. Its provider reads MLX5_SCATTER_TO_CQE for each queue
// pair, which is the one switch that also reaches those that rdma_cm makes.
#pragma once

#include <mutex>
#include <string>

namespace fabscope::verbs {

/// Create each queue pair while one of these lives.
class ScatterToCompletion {
 public:
  /// Call it while the process has one thread: adding a variable may move the environment, and changing one
  /// does not.
  static void prepare();

  /// If it is allowed, the user's own setting stands.
  explicit ScatterToCompletion(bool is_allowed);
  ScatterToCompletion(const ScatterToCompletion&) = delete;
  ScatterToCompletion& operator=(const ScatterToCompletion&) = delete;
  ~ScatterToCompletion();

 private:
  std::scoped_lock<std::mutex> lock_;
  bool is_allowed_;
  std::string before_ = "1";
};

}  // namespace fabscope::verbs
