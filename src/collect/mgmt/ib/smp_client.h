// Subnet management queries by directed route.
#pragma once

#include "collect/mgmt/engine.h"
#include "model/fabric.h"

namespace fabscope::mgmt {

/// The port by which to leave each node.
using DirectedPath = std::vector<std::uint8_t>;

/// What discovery learns of a node that only later queries need.
struct NodeAccess {
  /// Its vendor id.
  static constexpr std::uint32_t kMellanox = 0x2c9;

  static constexpr std::uint32_t kIsManager = 0x2;
  static constexpr std::uint32_t kHasCableInfo = 0x2000;
  static constexpr std::uint32_t kHasExtendedSpeeds = 0x4000;
  static constexpr std::uint32_t kHasSecondMask = 0x8000;
  static constexpr std::uint16_t kHasPortInfoExtended = 0x2;
  static constexpr std::uint16_t kHasSecondExtendedSpeeds = 0x800;

  /// To a switch. The two change places when a query fails, in case the fault is on the way.
  DirectedPath path;
  DirectedPath spare_path;
  std::uint32_t capabilities = 0;
  std::uint16_t second_capabilities = 0;
  std::uint8_t manager_service_level = 0;
};

class SmpClient {
 public:
  struct Request {
    /// A switch, or one port of anything else.
    model::PortRef target;
    std::uint16_t attribute = 0;
    std::uint32_t modifier = 0;
    /// Takes the 64 bytes of the attribute.
    std::function<void(Bytes)> then;
    /// Takes the reason. Without it the request is optional: it gets no second round.
    std::function<void(const std::string&)> otherwise;
    /// Ask whatever is at the far end of `target` instead.
    bool beyond = false;
    std::vector<std::uint8_t> data;
    /// Set for a later round. The first has waited for a slow node, so this only makes up for lost packets.
    std::optional<Duration> timeout;
    /// It is optional, although it has an `otherwise`.
    bool has_one_round = false;
  };

  SmpClient(Engine& engine, const model::Fabric& fabric, std::uint64_t m_key)
      : engine_(engine), fabric_(fabric), m_key_(m_key) {}

  void get(Request request);
  /// Runs `task` once the window has room, and so as late as it can: by then its query may be needless.
  void later(std::function<void()> task) { tasks_.push_back(std::move(task)); }
  /// The same, before the other tasks.
  void next(std::function<void()> task) { tasks_.push_front(std::move(task)); }
  /// Until nothing is left. What got no answer is asked again, for as long as that brings in anything.
  Result<> run();

  /// An adapter's own port can only be reached through that port.
  [[nodiscard]] DirectedPath path_to(model::PortRef target) const;

  std::vector<NodeAccess> access;  ///< by node

 private:
  void take(Request request, const Answer& answer);
  void start_tasks();

  Engine& engine_;
  const model::Fabric& fabric_;
  std::uint64_t m_key_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::pair<Request, std::string>> unanswered_;
  unsigned outstanding_ = 0;
  std::uint64_t answers_ = 0;
};

}  // namespace fabscope::mgmt
