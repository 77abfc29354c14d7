#include "monitor/top/viewer.h"

#include "base/text/text.h"
#include "monitor/top/layout.h"

namespace fabscope::monitor {
namespace {

constexpr std::ptrdiff_t kLeap = 30;

std::size_t moved(std::size_t index, std::ptrdiff_t by, std::size_t count) {
  const auto last = static_cast<std::ptrdiff_t>(std::max<std::size_t>(count, 1)) - 1;
  return static_cast<std::size_t>(
      std::clamp<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(index) + by, 0, last));
}

}  // namespace

Result<> Viewer::refresh() {
  Result<store::Reader> reader = store::Reader::open(place_);
  const auto newest = reader ? reader->sweeps({.until = wanted_, .last = 1}) : fail(reader.error());
  if (!newest) return fail(newest.error());
  if (std::exchange(wanted_, std::nullopt)) held_ = newest->back().id;
  if (sweeps_.empty() || sweeps_.back().id != newest->back().id) {
    auto all = reader->sweeps({});
    if (!all) return fail(all.error());
    sweeps_ = std::move(*all);
  }
  const auto held =
      std::ranges::lower_bound(sweeps_, held_.value_or(store::kMaxSweeps), {}, &store::SweepEntry::id);
  shown_ = moved(0, held - sweeps_.begin(), sweeps_.size());
  const std::span<const store::SweepEntry> until = std::span(sweeps_).first(shown_ + 1);
  if (!ranking_ || ranking_->sweep.id != until.back().id) {
    ranking_ = PortRanking::read(*reader, until);
    ends_.clear();
    resort();
    damage_.clear();
  }
  if (opened_ && ends_.empty() && ranking_ && *opened_ < ranking_->ports.size()) {
    ends_.push_back(EndDetail::read(*reader, until, *opened_));
    if (const auto peer = ranking_->ports[*opened_].peer; peer && *peer < ranking_->ports.size())
      ends_.push_back(EndDetail::read(*reader, until, *peer));
  }
  for (std::string& problem : reader->problems()) damage_ = std::move(problem);
  return {};
}

void Viewer::press(Key key) {
  const auto page = static_cast<std::ptrdiff_t>(page_);
  const auto all = static_cast<std::ptrdiff_t>(sweeps_.size());
  switch (key) {
    case Key::up: return move(-1);
    case Key::down: return move(1);
    case Key::page_up: return move(-page);
    case Key::page_down: return move(page);
    case Key::earlier: return step(-1);
    case Key::later: return step(1);
    case Key::much_earlier: return step(-kLeap);
    case Key::much_later: return step(kLeap);
    case Key::oldest: return step(-all);
    case Key::newest: return step(all);
    case Key::open:
    case Key::close:
      ends_.clear();
      detail_line_ = 0;
      if (key == Key::close || opened_) return opened_.reset();
      if (ranking_ && selected_ < ranking_->rows.size()) opened_ = ranking_->rows[selected_].slot;
      return;
    case Key::by_utilisation:
    case Key::by_errors:
    case Key::by_congestion:
      order_ = static_cast<Order>(static_cast<int>(key) - static_cast<int>(Key::by_utilisation));
      selected_ = 0;
      return resort();
  }
}

void Viewer::step(std::ptrdiff_t sweeps) {
  if (sweeps_.empty()) return;
  shown_ = moved(shown_, sweeps, sweeps_.size());
  held_ = shown_ + 1 == sweeps_.size() ? std::nullopt : std::optional(sweeps_[shown_].id);
}

void Viewer::move(std::ptrdiff_t lines) {
  if (opened_) detail_line_ = moved(detail_line_, lines, PTRDIFF_MAX);
  if (!opened_ && ranking_) selected_ = moved(selected_, lines, ranking_->rows.size());
}

void Viewer::resort() {
  if (!ranking_) return;
  ranking_->sort(order_);
  selected_ = moved(selected_, 0, ranking_->rows.size());
}

std::string Viewer::title() const {
  if (!ranking_) return "fabscope top: waiting for the first sweep";
  const std::string when =
      held_ ? readable(elapsed(Time(ranking_->sweep.clock), Time(sweeps_.back().clock))) + " back" : "newest";
  return fmt::format("{} ({})  {} ports  errors of the last {}", readable(ranking_->sweep.time), when,
                     ranking_->rows.size(), readable(ranking_->error_span));
}

std::vector<ScreenLine> Viewer::frame(std::size_t width, std::size_t height, const std::string& notice) {
  using Style = ScreenLine::Style;
  // The smallest screens give all their lines to the ports.
  const bool has_frame = height >= 5;
  std::vector<ScreenLine> lines;
  if (has_frame || !ranking_) lines.push_back({title(), Style::strong});
  if (ranking_ && opened_) {
    const std::vector<std::string> details = detail_lines(*ranking_, ends_, width);
    page_ = has_frame ? height - 2 : height;
    detail_line_ = std::min(detail_line_, details.size() - std::min(page_, details.size()));
    for (const std::string& line : std::span(details).subspan(detail_line_))
      lines.push_back({line, line.starts_with(' ') ? Style::plain : Style::strong});
  } else if (ranking_) {
    if (has_frame) lines.push_back({table_heading(*ranking_, width, order_), Style::strong});
    page_ = std::max<std::size_t>(has_frame ? height - 3 : height, 1);
    first_line_ = std::clamp(first_line_, selected_ + 1 - std::min(page_, selected_ + 1), selected_);
    for (std::size_t index = first_line_; index < std::min(first_line_ + page_, ranking_->rows.size());
         ++index)
      lines.push_back({table_line(*ranking_, ranking_->rows[index], width, order_),
                       index == selected_ ? Style::bar : Style::plain});
  }
  lines.resize(height);
  if (has_frame) {
    const std::string& trouble = notice.empty() ? damage_ : notice;
    const char* keys = opened_ ? "q quit  Esc back  Left/Right time  </> leap  n newest"
                               : "q quit  u/e/c sort  Enter cable  Left/Right time  </> leap  n newest";
    lines.back() = {trouble.empty() ? keys : printable(trouble), Style::bar};
  }
  for (ScreenLine& line : lines) line.text = fitted(line.text, width);
  return lines;
}

}  // namespace fabscope::monitor
