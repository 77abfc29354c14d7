#include "importers/ibdiagnet/counter_columns.h"

namespace fabscope::importers {

/// The two forms of one counter in one row. One that is missing or impossible counts as zero.
struct CounterColumns::Reading {
  Reading(const TableRow& row, const Forms& forms)
      : narrow(take(row.number_or_no_value(forms.narrow))), wide(take(row.number_or_no_value(forms.wide))) {}

  std::uint64_t take(std::uint64_t value) {
    const bool is_possible = value < model::kMinImpossibleCount;
    has_value = has_value || is_possible;
    has_impossible_form = has_impossible_form || (!is_possible && value != TableRow::kNoValue);
    return is_possible ? value : 0;
  }

  /// A ConnectX-7 leaves some wide forms at 0 while the narrow ones count.
  [[nodiscard]] std::uint64_t larger() const { return std::max(narrow, wide); }

  bool has_value = false;
  bool has_impossible_form = false;
  std::uint64_t narrow;
  std::uint64_t wide;
};

CounterColumns::CounterColumns(const TableHeader& header) {
  for (const model::CounterInfo& info : model::all_counters()) {
    if (info.title.empty()) continue;
    const std::string title(info.title);
    // The counters of FEC blocks are PortFECCorrectableBlockCounter and so on.
    const std::string of_blocks = "Port" + title.substr(0, title.size() - 1) + "Counter";
    const Forms forms{
        &info, header.find({title, of_blocks}), header.find({title + "Ext", title + "Extended"}),
        info.unit == model::Unit::bytes ? model::data_word_bytes(model::LinkLayer::infiniband) : 1};
    if (forms.narrow || forms.wide) counters_.push_back(forms);
  }
}

void CounterColumns::read_totals(const TableRow& row, model::PortCounters& totals,
                                 std::vector<model::Counter>& refused) const {
  totals.reserve(counters_.size());
  for (const Forms& forms : counters_) {
    const Reading reading(row, forms);
    const bool is_full = reading.narrow == UINT64_MAX >> (64 - forms.info->bits);
    if (reading.has_impossible_form) refused.push_back(forms.info->counter);
    // A full narrow form is then only the same false count, cut to its width.
    if (!reading.has_value || (reading.has_impossible_form && is_full)) continue;
    totals.set(forms.info->counter, reading.larger() * forms.scale, is_full && reading.wide < reading.narrow);
  }
}

void CounterColumns::read_deltas(const TableRow& row, model::PortCounters& totals,
                                 model::PortCounters& earlier) const {
  // A counter that is still zero cannot have increased, and most are.
  constexpr std::size_t kUsualCounted = 8;
  earlier.reserve(kUsualCounted);
  for (const Forms& forms : counters_) {
    const model::Counter counter = forms.info->counter;
    const Reading reading(row, forms);
    const std::uint64_t delta = reading.larger() * forms.scale;
    if (!reading.has_value || (delta == 0 && !totals.may_have_counted(forms.info->role) && !earlier.empty()))
      continue;
    const std::optional<std::uint64_t> total = totals.get(counter);
    if (!total) continue;
    // The totals may be those from before the pause, when the counters had just been cleared.
    if (delta > *total) totals.set(counter, delta);
    earlier.set(counter, *total - std::min(*total, delta), delta == 0 && totals.is_saturated(counter));
  }
}

}  // namespace fabscope::importers
