// Adds sweeps to a store.
#pragma once

#include "store/format/inventory_snapshot.h"
#include "store/format/store_file.h"
#include "store/write/compactor.h"
#include "store/write/host_roster.h"

namespace fabscope::store {

/// When a sweep began.
struct Moment {
  /// This machine's clocks.
  static Moment now();

  Time time;
  /// By a clock that never steps, and that can be compared while `boot_id` stays the same.
  Duration uptime{};
  std::string boot_id;
  /// `time` is from another machine's clock, which then gives the spans too.
  bool is_remote_time = false;
};

class Writer {
 public:
  struct Stored {
    SweepId sweep = 0;
    std::vector<model::Event> events;
    /// What the user should hear of, though the sweep is safe.
    std::vector<std::string> remarks;
    std::uint64_t store_bytes = 0;
  };

  /// `kind` is as from `kind_of`. Errors leave naming the file to the caller.
  static Result<std::unique_ptr<Writer>> open(const Location& place, const std::string& kind,
                                              const RetentionChoice& retention);

  Writer(std::unique_ptr<WritableStore> store, const RetentionChoice& retention)
      : store_(std::move(store)), database_(store_->database()), compactor_(database_), choice_(retention) {}

  /// Once it succeeds the sweep is on the disk; if it fails, the store is as it was. Unless `rediscovered`,
  /// only the counters and module readings of a fabric differ from the last call's. Hosts are compared in
  /// every sweep.
  Result<Stored> append(const InventorySnapshot& snapshot, bool rediscovered, const Moment& moment);
  /// Whether something that must be written to is damaged, so that no later sweep will do better.
  [[nodiscard]] bool is_damaged() const { return database_.has_met_damage(); }
  /// After the last sweep. False if the newest sweeps stay in the log beside the file.
  bool finish() { return store_->stop_logging(); }
  [[nodiscard]] WritableStore& store() { return *store_; }
  /// For a store that takes this one's place.
  [[nodiscard]] RetentionChoice retention() const;

 private:
  /// Takes up where the store leaves off.
  void resume();
  /// Sets the id, span and clock of the sweep, and says whether the machine was restarted.
  bool take_time(const Moment& moment);
  Duration downtime_until(Time time);
  void take_fabric(const model::Fabric& fabric);
  /// Gives the host that was restarted with the recording machine, if there is one.
  std::optional<HostId> take_hosts(const Hosts& hosts, bool rebooted);
  void take_ports(std::vector<PortEntry> seen);
  /// The column of each, or 0 for one that there is no room for.
  std::vector<std::size_t> take_counters(const std::vector<std::string>& names);
  void take_image(const Image& image, std::optional<HostId> restarted);
  void note_resets(const std::map<HostId, std::vector<Slot>>& reset);
  void add_event(model::Event event, HostId host = kNoHost);

  std::unique_ptr<WritableStore> store_;
  Database& database_;
  Compactor compactor_;
  RetentionChoice choice_;
  Retention retention_;
  bool is_resumed_ = false;
  bool has_started_ = false;
  Stored stored_;
  std::vector<StoredEvent> events_;

  std::optional<SweepEntry> last_;
  SweepEntry sweep_;
  Moment last_moment_;
  std::optional<model::Fabric> fabric_;
  std::unique_ptr<HostRoster> roster_;
  std::vector<Column> columns_;
  std::vector<PortEntry> ports_;
  /// By slot: the port's place in the sweep's image.
  std::vector<std::optional<std::uint32_t>> in_image_;
  /// Whole groups.
  std::vector<Cell> cells_;
  /// The groups from this one on have nothing to continue from.
  Group continuing_groups_ = 0;
};

}  // namespace fabscope::store
