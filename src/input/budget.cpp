#include "input/budget.h"

#include "base/text/units.h"

namespace fabscope::input {

class Budget::Meter final : public Source {
 public:
  Meter(std::shared_ptr<Budget> budget, std::unique_ptr<Source> source, unsigned layers)
      : budget_(std::move(budget)), source_(std::move(source)), layers_(layers) {}

  Result<std::size_t> read(MutableBytes into) override {
    Budget& budget = *budget_;
    if (budget.excess_) return fail(*budget.excess_);
    Result<std::size_t> count = source_->read(into);
    const std::uint64_t total = budget.bytes_.at(layers_) += count.value_or(0);
    if (budget.is_enforced_ && total > kFreeBytes + (kMaxExpansion * budget.bytes_.front()))
      budget.excess_ = {fmt::format("it unpacks to more than {} times its size, and the rest was not read",
                                    grouped(kMaxExpansion))};
    return count;
  }

  [[nodiscard]] bool was_cut() const override { return source_->was_cut(); }

 private:
  std::shared_ptr<Budget> budget_;
  std::unique_ptr<Source> source_;
  unsigned layers_;
};

std::unique_ptr<Source> Budget::meter(std::unique_ptr<Source> source, unsigned layers) {
  if (layers > kMaxLayers)
    return failed_source({fmt::format("archives and compressions are nested more than {} deep", kMaxLayers)});
  return std::make_unique<Meter>(shared_from_this(), std::move(source), layers);
}

void Budget::count_member() {
  if (++members_ > kMaxMembers)
    excess_ = {fmt::format("it has more than {}, and the rest was not read", counted(kMaxMembers, "member"))};
}

}  // namespace fabscope::input
