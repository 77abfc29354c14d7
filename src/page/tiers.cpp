#include "page/tiers.h"

#include "base/text/units.h"
#include "page/plot.h"
#include "page/sections.h"

namespace fabscope::page {
namespace {

class TierPainter {
 public:
  TierPainter(const TopologyDiagram& diagram, const model::Verdict& verdict, double tier_height)
      : diagram_(diagram),
        verdict_(verdict),
        rows_(diagram.rows()),
        points_(diagram.nodes.size()),
        is_blamed_(diagram.nodes.size()) {
    std::erase_if(rows_, [](const auto& row) { return row.empty(); });
    std::ranges::reverse(rows_);
    detail_ = choose_detail();
    // Cables within a tier arch over it.
    const bool arches = std::ranges::any_of(diagram.links, [&](const TopologyDiagram::Link& link) {
      return diagram.nodes[link.ends[0]].tier == diagram.nodes[link.ends[1]].tier;
    });
    double y = arches ? kArch + 28 : 28;
    for (const auto& row : rows_) {
      for (std::size_t index = 0; index < row.size(); ++index)
        points_[row[index]] = {kMargin + (slot_of(row) * (static_cast<double>(index) + 0.5)), y};
      height_ = y + 28;
      y += rows_.size() > kMaxTiersAtFullHeight ? tier_height / 2 : tier_height;
    }
    for (const TopologyDiagram::Link& link : diagram.links) {
      if (link.finding) is_blamed_[link.ends[0]] = is_blamed_[link.ends[1]] = true;
    }
  }

  TierDrawing paint(std::string_view description) && {
    if (detail_ == Detail::as_bands) paint_bands();
    if (detail_ != Detail::as_bands) paint_sound_links();
    for (const TopologyDiagram::Link& link : diagram_.links) {
      if (link.finding) paint_blamed_link(link, *link.finding);
    }
    for (const auto& row : rows_) {
      for (const std::size_t node : row) paint_node(node, slot_of(row));
    }
    return {Html::of(R"(<svg class="tiers" viewBox="0 0 {} {}" role="group" aria-label="{}">{}{}{}</svg>)",
                     kWidth, height_, description, out_, titles_, pins_),
            detail_};
  }

 private:
  struct Point {
    double x = 0, y = 0;
  };

  using Shape = TopologyDiagram::Node::Shape;

  static constexpr double kMargin = 10;
  static constexpr double kArch = 32;
  static constexpr double kBoxHeight = 24;
  static constexpr double kBoldLetterWidth = 7.6;
  /// Such as "leaf03", which is better cramped than cut.
  static constexpr std::size_t kShortLabel = 6;
  static constexpr std::size_t kMaxTiersAtFullHeight = 6;
  // The narrowest slots for a name in a box, for a name on its side, and for a node at all.
  static constexpr double kBoxSlot = 44;
  static constexpr double kUprightSlot = 11;
  static constexpr double kDotSlot = 4;

  static double slot_of(const std::vector<std::size_t>& row) {
    return (kWidth - (2 * kMargin)) / static_cast<double>(row.size());
  }

  [[nodiscard]] Detail choose_detail() const {
    constexpr std::size_t kMaxLinks = 800;
    Detail detail = diagram_.links.size() > kMaxLinks ? Detail::as_bands : Detail::named;
    for (const auto& row : rows_) {
      const bool of_hosts = diagram_.nodes[row.front()].tier == 0;
      if (slot_of(row) < (of_hosts ? kUprightSlot : kBoxSlot)) detail = std::max(detail, Detail::unnamed);
      if (slot_of(row) < kDotSlot) detail = Detail::as_bands;
    }
    return detail;
  }

  /// A point on the link, from 0 at its first end to 1.
  [[nodiscard]] Point along(const TopologyDiagram::Link& link, double part) const {
    const Point from = points_[link.ends[0]];
    const Point to = points_[link.ends[1]];
    const double arch = from.y == to.y ? 4 * kArch * part * (1 - part) : 0;
    return {std::lerp(from.x, to.x, part), std::lerp(from.y, to.y, part) - arch};
  }

  [[nodiscard]] Html path_of(const TopologyDiagram::Link& link) const {
    const Point from = points_[link.ends[0]];
    const Point to = points_[link.ends[1]];
    if (from.y != to.y) return Html::of("M{} {}L{} {}", from.x, from.y, to.x, to.y);
    return Html::of("M{} {}Q{} {} {} {}", from.x, from.y, (from.x + to.x) / 2, from.y - (2 * kArch), to.x,
                    to.y);
  }

  void paint_sound_links() {
    Html path;
    for (const TopologyDiagram::Link& link : diagram_.links) {
      if (!link.finding) path.add("{}", path_of(link));
    }
    out_.add(R"(<path class="sound" d="{}"/>)", path);
  }

  void paint_bands() {
    std::map<unsigned, std::size_t> cables_below;
    for (const TopologyDiagram::Link& link : diagram_.links) {
      if (!link.is_absent)
        cables_below[std::max(diagram_.nodes[link.ends[0]].tier, diagram_.nodes[link.ends[1]].tier)] +=
            link.cables;
    }
    const double top = points_[rows_.front().front()].y;
    out_.add(R"(<rect class="cabling" x="{}" y="{}" width="{}" height="{}"/>)", kMargin + 3, top,
             kWidth - (2 * kMargin) - 6, points_[rows_.back().front()].y - top);
    for (const auto& row : rows_) {
      const unsigned tier = diagram_.nodes[row.front()].tier;
      const double y = points_[row.front()].y;
      const auto count = static_cast<std::size_t>(
          std::ranges::count_if(row, [&](std::size_t node) { return !diagram_.nodes[node].is_absent; }));
      const std::string title =
          tier == 0 ? counted(count, "adapter")
                    : fmt::format("Tier {}: {} {}, with {} down or across", tier, grouped(count),
                                  count == 1 ? "switch" : "switches", counted(cables_below[tier], "cable"));
      out_.add(R"(<rect class="band" x="{}" y="{}" width="{}" height="14" rx="3"/>)", kMargin, y - 7,
               kWidth - (2 * kMargin));
      titles_.add(R"(<text class="halo" x="{}" y="{}">{}</text>)", kMargin, tier == 0 ? y + 22 : y - 13,
                  title);
    }
  }

  /// At the first of `choices` that is free. A drawing full of faults gets no more.
  void pin(std::size_t finding, std::span<const Point> choices, std::string_view title) {
    constexpr std::size_t kMaxOfOneFinding = 4;
    constexpr std::size_t kMaxPins = 60;
    constexpr double kApart = 22;
    if (pinned_.size() == kMaxPins || pins_of_[finding] == kMaxOfOneFinding) return;
    const auto free = std::ranges::find_if(choices, [&](Point point) {
      return std::ranges::none_of(
          pinned_, [&](Point other) { return std::hypot(point.x - other.x, point.y - other.y) < kApart; });
    });
    if (free == choices.end()) return;
    ++pins_of_[finding];
    pinned_.push_back(*free);
    pins_.add("{}", drawn_badge(verdict_, finding, free->x, free->y, title));
  }

  void paint_blamed_link(const TopologyDiagram::Link& link, std::size_t finding) {
    out_.add(R"(<path class="blamed {}{}" d="{}"><title>{}</title></path>)",
             name_of(verdict_.findings[finding].severity), link.is_absent ? " absent" : "", path_of(link),
             link.name);
    pin(finding, std::array{along(link, 0.5), along(link, 0.72), along(link, 0.28)}, link.name);
    if (detail_ == Detail::named) number_ports(link);
  }

  /// Beside the cable, where it leaves a switch's box.
  void number_ports(const TopologyDiagram::Link& link) {
    const double delta = std::abs(points_[link.ends[0]].y - points_[link.ends[1]].y);
    const double part = delta == 0 ? 0.2 : kBoxHeight * 0.85 / delta;
    for (const std::size_t end : {0U, 1U}) {
      const std::optional<unsigned>& port = link.ports.at(end);
      if (!port || diagram_.nodes[link.ends.at(end)].tier == 0) continue;
      const Point point = along(link, end == 0 ? part : 1 - part);
      titles_.add(R"(<text class="port halo middle" x="{}" y="{}">{}</text>)", point.x, point.y + 4, *port);
    }
  }

  void paint_node(std::size_t index, double slot) {
    const TopologyDiagram::Node& node = diagram_.nodes[index];
    const auto [x, y] = points_[index];
    const bool stands_out = is_blamed_[index] || !node.findings.empty();
    if (detail_ == Detail::as_bands && !stands_out) return;
    const std::string css_class = fmt::format("node{}{}{}", node.shape == Shape::others ? " others" : "",
                                              stands_out ? " involved" : "", node.is_absent ? " absent" : "");
    out_.add(R"(<g class="{}"><title>{}{}</title>)", css_class, node.name,
             node.is_absent ? " (not there)" : "");
    const bool is_boxed = detail_ != Detail::as_bands && slot >= (node.tier == 0 ? 2 * kBoxSlot : kBoxSlot);
    const double width =
        is_boxed ? std::min(slot - 5,
                            std::max(132.0, kBoldLetterWidth * static_cast<double>(node.label.size() + 2)))
                 : std::clamp(slot - 2, stands_out ? 7.0 : 2.0, 11.0);
    const double height = is_boxed ? kBoxHeight : node.tier == 0 ? width : 14;
    out_.add(R"(<rect x="{}" y="{}" width="{}" height="{}" rx="{}"/>)", x - (width / 2), y - (height / 2),
             width, height, node.tier == 0 ? height / 2 : 2.0);
    if (is_boxed)
      out_.add(R"(<text class="middle" x="{}" y="{}">{}</text>)", x, y + 4,
               shortened(node.label, letters_in((width - 2) * (stands_out && node.label.size() > kShortLabel
                                                                   ? kLetterWidth / kBoldLetterWidth
                                                                   : 1))));
    if (!is_boxed && node.tier == 0 && slot >= kUprightSlot && detail_ != Detail::as_bands)
      name_upright(node, points_[index]);
    out_.add("</g>");
    for (const std::size_t finding : node.findings) {
      const double top = y - (height / 2) - (is_boxed ? 6 : 11);
      const double right = std::min(x + (is_boxed ? width / 2 : 0), kWidth - 12);
      pin(finding, std::array{Point{right, top}, Point{right - 22, top}, Point{right - 44, top}}, node.name);
    }
  }

  void name_upright(const TopologyDiagram::Node& node, Point point) {
    constexpr std::size_t kMaxLetters = 18;

    const std::string name = shortened(node.label, kMaxLetters);
    out_.add(R"svg(<text class="end" transform="translate({} {})rotate(-90)">{}</text>)svg", point.x + 4,
             point.y + 11, name);
    height_ = std::max(
        height_, point.y + 16 + (kBoldLetterWidth * static_cast<double>(std::min(name.size(), kMaxLetters))));
  }

  const TopologyDiagram& diagram_;
  const model::Verdict& verdict_;
  std::vector<std::vector<std::size_t>> rows_;  ///< from the top
  std::vector<Point> points_;
  std::vector<bool> is_blamed_;
  Detail detail_ = Detail::named;
  double height_ = 0;
  std::vector<Point> pinned_;
  std::map<std::size_t, std::size_t> pins_of_;
  /// In the order in which they lie on each other.
  Html out_, titles_, pins_;
};

}  // namespace

TierDrawing draw_tiers(const TopologyDiagram& diagram, const model::Verdict& verdict,
                       std::string_view description, double tier_height) {
  return TierPainter(diagram, verdict, tier_height).paint(description);
}

}  // namespace fabscope::page
