#include "importers/ibdiagnet/counter_columns.h"

namespace fabscope::importers {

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
    const std::optional<std::uint64_t> narrow = row.number(forms.narrow);
    std::optional<std::uint64_t> wide = row.number(forms.wide);
    const bool is_full = narrow == UINT64_MAX >> (64 - forms.info->bits);
    if (wide >= model::kMinImpossibleCount || narrow >= model::kMinImpossibleCount) {
      refused.push_back(forms.info->counter);
      // The narrow form is then only the same false count, cut to its width.
      if (is_full || narrow >= model::kMinImpossibleCount) continue;
      wide.reset();
    }
    // A ConnectX-7 leaves some wide forms at 0 while the narrow ones count.
    if (narrow || wide)
      totals.set(forms.info->counter, std::max(narrow, wide).value_or(0) * forms.scale,
                 is_full && wide < narrow);
  }
}

void CounterColumns::read_deltas(const TableRow& row, model::PortCounters& totals,
                                 model::PortCounters& earlier) const {
  earlier.reserve(counters_.size());
  for (const Forms& forms : counters_) {
    const model::Counter counter = forms.info->counter;
    const auto possible = [&](Column column) {
      const std::optional<std::uint64_t> delta = row.number(column);
      return delta < model::kMinImpossibleCount ? delta : std::nullopt;
    };
    const std::optional<std::uint64_t> counts = std::max(possible(forms.narrow), possible(forms.wide));
    const std::optional<std::uint64_t> total = totals.get(counter);
    if (!counts || !total) continue;
    const std::uint64_t delta = *counts * forms.scale;
    // The totals may be those from before the pause, when the counters had just been cleared.
    if (delta > *total) totals.set(counter, delta);
    earlier.set(counter, *total - std::min(*total, delta), delta == 0 && totals.is_saturated(counter));
  }
}

}  // namespace fabscope::importers
