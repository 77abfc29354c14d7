// Asks one live subnet about itself. It only reads.
#pragma once

#include <memory>

#include "collect/mgmt/engine.h"
#include "collect/mgmt/module_budget.h"
#include "model/fabric.h"

namespace fabscope::mgmt {

/// A node that does not answer is one of the fabric's `unanswered`. A call fails only if the transport or an
/// administrator does, and what was gathered until then is kept.
class Probe {
 public:
  Probe() = default;
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  virtual ~Probe() = default;

  /// Nodes, cables and subnet managers. It comes before the other calls.
  virtual Result<> discover() = 0;
  /// The forwarding tables: whole, or at least their entries for `only`.
  virtual Result<> read_routes(std::optional<Lid> only) = 0;
  /// Reads every port's counters into the latest sweep. What was there becomes the earlier one.
  virtual Result<> sweep() = 0;
  /// As `sweep`, for a long watch. It keeps the topology, makes sure that the counters belong to it, and
  /// otherwise, or if told to, discovers the subnet and its routes again. True if it did.
  virtual Result<bool> follow(bool rediscover) = 0;
  /// Reads the serial number and length of the cables in these ports, where the port can tell.
  virtual Result<> identify_cables(const std::vector<model::PortRef>& ports) = 0;
  /// Reads modules' labels, light and heat, and links' FEC modes. Each call goes on where the last left off.
  virtual Result<> read_modules(const ModuleBudget& budget) = 0;

  [[nodiscard]] const model::Fabric& fabric() const { return fabric_; }

  /// If a sweep showed that links had changed, the subnet was discovered again, and this is how it was
  /// before.
  [[nodiscard]] const std::optional<model::Fabric>& before_change() const { return before_change_; }

 protected:
  model::Fabric fabric_;
  std::optional<model::Fabric> before_change_;
};

/// By directed routes, so that it needs no subnet manager until it reads counters. `engine` must outlive it.
/// `pkeys` is our port's P_Key table, or empty if that is not known.
std::unique_ptr<Probe> infiniband_probe(Engine& engine, std::string source, std::uint64_t m_key,
                                        std::span<const std::uint16_t> pkeys = {});

}  // namespace fabscope::mgmt
