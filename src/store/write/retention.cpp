#include "store/write/retention.h"

#include "base/text/units.h"
#include "store/format/facts.h"

namespace fabscope::store {
namespace {

/// The names sort as their sweeps do.
std::string unverified_fact(SweepId sweep) { return fmt::format("unverified/{:015}", sweep); }

/// A store that does not say how it was kept must lose nothing that it holds.
Retention retention_shown_by(Database& database) {
  Retention retention{.keep = std::nullopt};
  retention.max_bytes = std::max(retention.max_bytes, bytes_in_use(database));
  const SweepId first = database.number("SELECT min(id) FROM sweeps WHERE NOT is_merged").value_or(0);
  const std::vector<SweepEntry> detailed = read_sweeps(database, first, kMaxSweeps);
  // The oldest stretches may be waiting to be merged.
  if (detailed.size() > 2 * kStretch &&
      detailed.back().clock - detailed[2 * kStretch].clock > retention.merge_after)
    retention.merge_after = detailed.back().clock - detailed.front().clock;
  return retention;
}

Retention remembered_retention(Database& database) {
  const auto max_bytes = number_fact(database, "max_size");
  if (!max_bytes) return retention_shown_by(database);
  Retention retention{.keep = std::nullopt, .max_bytes = static_cast<std::uint64_t>(*max_bytes)};
  if (const auto keep = number_fact(database, "keep")) retention.keep = Duration(*keep);
  if (const auto age = number_fact(database, "merge_after")) retention.merge_after = Duration(*age);
  return retention;
}

}  // namespace

Retention settle_retention(Database& database, const RetentionChoice& choice,
                           std::vector<std::string>& remarks) {
  const bool is_new = !database.number("SELECT max(id) FROM sweeps");
  const bool remembers = number_fact(database, "max_size").has_value();
  const Retention before = is_new ? Retention{} : remembered_retention(database);
  const Retention now{choice.keep ? choice.keep : before.keep,
                      choice.merge_after.value_or(before.merge_after),
                      choice.max_bytes.value_or(before.max_bytes)};
  const auto size_text = [](const Retention& retention) {
    return readable_bytes(static_cast<double>(retention.max_bytes));
  };
  if (!now.keep && !remembers)
    remarks.push_back(fmt::format(
        "does not say what --keep it was recorded with, so until one is given, sweeps are dropped only to "
        "stay under {}",
        size_text(now)));
  if (remembers && now.keep && before.keep && *now.keep < *before.keep)
    remarks.push_back(
        fmt::format("--keep was {}, and is {} from now on", readable(*before.keep), readable(*now.keep)));
  if (remembers && now.max_bytes < before.max_bytes)
    remarks.push_back(
        fmt::format("--max-size was {}, and is {} from now on", size_text(before), size_text(now)));
  if (now.keep) set_fact(database, "keep", *now.keep);
  set_fact(database, "merge_after", now.merge_after);
  set_fact(database, "max_size", now.max_bytes);
  return now;
}

std::uint64_t bytes_in_use(Database& database) {
  const auto pragma = [&](std::string_view sql) { return database.number(sql).value_or(0); };
  return static_cast<std::uint64_t>((pragma("PRAGMA page_count") - pragma("PRAGMA freelist_count")) *
                                    pragma("PRAGMA page_size"));
}

void note_unverified_time(Database& database, SweepId sweep, Duration amount) {
  if (amount > Duration::zero()) set_fact(database, unverified_fact(sweep), amount);
}

void forget_unverified_time_before(Database& database, SweepId first) {
  database.run("DELETE FROM facts WHERE name >= ? AND name < ?", unverified_fact(0), unverified_fact(first));
}

Duration verified_age(Database& database, const SweepEntry& sweep, const SweepEntry& newest) {
  Duration unverified{};
  Database::Query rows = database.query("SELECT max(value, 0) FROM facts WHERE name > ? AND name <= ?",
                                        unverified_fact(sweep.id), unverified_fact(newest.id));
  while (rows.next()) accumulate(unverified, Duration(rows.number(0)));
  return newest.clock - sweep.clock - unverified;
}

}  // namespace fabscope::store
