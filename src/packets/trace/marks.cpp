#include "packets/trace/marks.h"

#include "packets/trace/trace.h"

namespace fabscope::packets {

void MarkKeeper::DownsampledSeries::add(const Mark& mark) {
  const auto are_close = [this](const Mark& one, const Mark& other) {
    return std::chrono::abs(other.at.time - one.at.time) < gap;
  };
  std::vector<Mark>& marks = series.marks;
  ++series.count;
  last = mark;
  // One place stays free for the last.
  while (marks.size() + 1 >= kMaxMarks && !are_close(marks.back(), mark)) {
    gap = std::max(gap + (gap / 2), gap + 1ns);
    marks.erase(std::ranges::unique(marks, are_close).begin(), marks.end());
  }
  if (marks.empty() || !are_close(marks.back(), mark)) marks.push_back(mark);
}

void MarkKeeper::add(const Mark& mark) {
  kinds_.at(static_cast<std::size_t>(mark.kind)).add(mark);
  look_closely(mark);
}

void MarkKeeper::look_closely(const Mark& mark) {
  constexpr std::size_t kBefore = 24;
  constexpr std::size_t kAfter = 48;
  using Kind = model::FlowTrace::Kind;
  if (trouble_is_its_own_ && still_wanted_ == 0U) return;
  recent_.push_back(mark);
  if (recent_.size() > kBefore + 1) recent_.pop_front();

  // A CNP or a pause holds the close-up only until a packet of the flow itself goes wrong.
  const bool is_own = mark.kind >= Kind::resend && mark.kind < Kind::cnp;
  if ((is_own && !trouble_is_its_own_) || (mark.kind >= Kind::cnp && !still_wanted_)) {
    close_up_.assign(recent_.begin(), recent_.end());
    still_wanted_ = kAfter;
    trouble_is_its_own_ = is_own;
  } else if (still_wanted_ && *still_wanted_ > 0) {
    close_up_.push_back(mark);
    --*still_wanted_;
  }
}

void MarkKeeper::finish(model::FlowTrace& trace) {
  for (std::size_t kind = 0; kind < kinds_.size(); ++kind) {
    auto& [series, gap, last] = kinds_.at(kind);
    if (series.count > 0 && series.marks.back().at.frame != last.at.frame) series.marks.push_back(last);
    trace.series.at(kind) = std::move(series);
  }
  trace.close_up = std::move(close_up_);
}

}  // namespace fabscope::packets
