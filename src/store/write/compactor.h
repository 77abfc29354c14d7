// Seals, merges and drops old sweeps, a little after each new one.
#pragma once

#include "store/write/retention.h"

namespace fabscope::store {

class Compactor {
 public:
  /// `database` must outlive it.
  explicit Compactor(Database& database) : database_(database) {}

  /// Within a transaction. Gives what the user should hear of.
  std::vector<std::string> run(const SweepEntry& newest, std::span<const Column> columns,
                               const Retention& retention);
  /// The transaction was rolled back.
  void start_over() {
    merging_ = -1;
    unmerged_from_ = 0;
  }

 private:
  void seal(Group group);
  /// Merges up to that many more groups of the oldest stretch. False if no stretch is whole yet.
  bool merge(Group groups);
  void merge_group(Group group, std::span<const SweepEntry> sweeps);
  void drop_older_than(Duration age);
  void drop_before(SweepId first);
  /// Deletes up to that many of each kind of block that no sweep needs.
  void discard(std::int64_t blocks);
  void fit();
  SweepId first_sweep();
  SweepId first_unmerged();

  Database& database_;
  Retention retention_;
  SweepEntry newest_;
  std::span<const Column> columns_;
  Damage damage_;
  std::vector<std::string> remarks_;
  /// The stretch whose groups before `merged_groups_` are merged. Readers see none of it until all are.
  SweepId merging_ = -1;
  Group merged_groups_ = 0;
  SweepId unmerged_from_ = 0;
};

}  // namespace fabscope::store
