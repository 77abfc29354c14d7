// One consistent view of a store, however long it is kept and whatever is written meanwhile.
#pragma once

#include "store/format/block_tiers.h"
#include "store/format/host_table.h"
#include "store/format/store_file.h"

namespace fabscope::store {

struct Range {
  std::optional<Time> since;
  std::optional<Time> until;
  /// Only so many of the newest.
  std::optional<std::size_t> last;
};

/// Whether the sweep after the end of a range belongs to it, if its span begins before that end.
enum class SweepAcrossEnd : std::uint8_t { left_out, taken_if_merged, taken };

/// Part of a block, for work that needs deltas but no totals.
struct Slice {
  /// The delta of a track in all of `sweeps`.
  [[nodiscard]] std::uint64_t sum(const Block::Track& track) const;
  [[nodiscard]] Slot slot(const Block::Track& track) const {
    return (group * Slot{kGroupPorts}) + track.port;
  }

  Group group;
  const Block& block;
  std::size_t first_entry;
  std::span<const SweepEntry> sweeps;  ///< of that entry and those after it
};

class Reader {
 public:
  /// Errors leave naming the file to the caller.
  static Result<Reader> open(const Location& place);

  /// Oldest first. An error says what the store does hold.
  Result<std::vector<SweepEntry>> sweeps(const Range& range,
                                         SweepAcrossEnd across = SweepAcrossEnd::left_out);

  enum class Need : std::uint8_t { sums, deltas, sums_of_errors, deltas_of_errors };
  /// Passes on the blocks that hold `sweeps`, each group's oldest first. For errors it reads only those that
  /// have some, and it reads data only where sums will not do. `groups`, if given, are the only ones wanted,
  /// in order.
  void scan(std::span<const SweepEntry> sweeps, Need need, const std::function<void(const Slice&)>& take,
            const std::vector<Group>* groups = nullptr);

  /// By slot. In a store of several hosts, an adapter's name begins with its host's.
  std::vector<PortEntry> ports();
  std::optional<PortEntry> port(Slot slot);
  [[nodiscard]] bool has_several_hosts() const { return hosts.size() > 1; }

  /// Ends the transaction, which keeps a recorder from emptying its log. Nothing more may be read.
  void release();
  /// As `release`, but first copies what a `Cursor` needs for those sweeps of those groups to a temporary
  /// file, from which it then reads. If they cannot be copied, the transaction is kept.
  void detach(std::span<const SweepEntry> sweeps, std::span<const Group> groups);

  /// What kept the answers so far from being whole.
  std::vector<std::string> problems();

  Database database;
  std::vector<Column> columns;
  /// Empty in the store of a fabric.
  std::map<HostId, HostEntry> hosts;
  Damage damage;
  /// For `problems`: why hosts are missing from an answer.
  std::vector<std::string> missing_hosts;
  std::size_t damaged_module_readings = 0;

 private:
  void add_host_name(PortEntry& entry) const;
  std::optional<SweepEntry> newest_between(Time earliest, Time latest, SweepId up_to);
  SweepId last_of(Time until);
  SweepId with_sweep_across(Time until, SweepId last, SweepAcrossEnd across);
  SweepId first_of(Time since, Time until, SweepId last);
  std::vector<std::int64_t> blocks_of(BlockTier tier, std::span<const SweepEntry> sweeps, bool only_errors);
  std::vector<std::int64_t> blocks_of(BlockTier tier, std::span<const SweepEntry> sweeps, bool only_errors,
                                      const std::vector<Group>& groups);
  void scan_block(BlockTier tier, std::int64_t id, std::span<const SweepEntry> sweeps, Need need,
                  const std::function<void(const Slice&)>& take);
};

/// The sum of their spans.
Duration length_of(std::span<const SweepEntry> sweeps);

/// The newest of them that cover at least `length`, if there are so many.
std::span<const SweepEntry> newest_within(std::span<const SweepEntry> sweeps, Duration length);

}  // namespace fabscope::store
