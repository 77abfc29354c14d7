// The parts of the page, one a file. A part with nothing to show is empty.
#pragma once

#include <map>

#include "page/html.h"
#include "page/page.h"

namespace fabscope::page {

/// The findings beyond these are only counted.
inline constexpr std::size_t kMaxFindings = 200;

/// The figures that show a finding, by its index in the verdict.
class FigureLinks {
 public:
  void add(std::size_t finding, const std::string& anchor, std::string_view title) {
    links_[finding].try_emplace(anchor, title);
  }
  /// Titles by anchor.
  [[nodiscard]] std::map<std::string, std::string> of(std::size_t finding) const {
    const auto found = links_.find(finding);
    return found == links_.end() ? std::map<std::string, std::string>() : found->second;
  }

 private:
  std::map<std::size_t, std::map<std::string, std::string>> links_;
};

Html fabric_section(const Contents& contents, FigureLinks& links);
Html counters_section(const Contents& contents, FigureLinks& links);
Html mesh_section(const Contents& contents, FigureLinks& links);
Html flows_section(const Contents& contents, FigureLinks& links);
Html findings_section(const Contents& contents, const FigureLinks& links);
Html coverage_section(const Contents& contents);

/// The findings that have a place on the page.
inline std::span<const model::Finding> shown_findings(const model::Verdict& verdict) {
  return std::span(verdict.findings).first(std::min(verdict.findings.size(), kMaxFindings));
}

// A finding's number, in a shape that tells its severity, as a link to it: in text, and in a drawing.
Html badge(const model::Verdict& verdict, std::size_t finding);
Html drawn_badge(const model::Verdict& verdict, std::size_t finding, double x, double y,
                 std::string_view title);

}  // namespace fabscope::page
