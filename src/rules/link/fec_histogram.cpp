// How near the codewords that FEC corrects come to the most that it can.
#include "rules/link/physical.h"

namespace fabscope::rules {
namespace {

/// In symbols of one codeword.
struct FecReach {
  unsigned most = 0;
  /// Random errors hardly ever reach the tail, and a burst a little longer than those at the edge is lost.
  unsigned tail = 0;
  unsigned edge = 0;
};

std::optional<FecReach> reach_of(const PhysicalPort& port) {
  using enum model::FecMode::Code;
  constexpr FecReach kLongCode{15, 7, 13};
  constexpr FecReach kShortCode{7, 5, 7};
  if (port.fec.code == none || port.fec.code == fire_code) return std::nullopt;
  const bool is_short = (port.fec.code == rs_528 || port.fec.code == low_latency) &&
                        std::ranges::none_of(port.read.fec_histogram, [&](const model::FecBin& bin) {
                          return bin.codewords > 0 && bin.min_symbols > kShortCode.most;
                        });
  return is_short ? kShortCode : kLongCode;
}

double codewords_from(std::span<const model::FecBin> bins, unsigned symbols) {
  double sum = 0;
  for (const model::FecBin& bin : bins)
    sum += bin.min_symbols >= symbols ? static_cast<double>(bin.codewords) : 0;
  return sum;
}

}  // namespace

void judge_fec_histogram(const PhysicalPort& port, const model::Thresholds& thresholds,
                         PhysicalSigns& signs) {
  // One burst, as when a link trains, fills a few.
  constexpr double kMinCodewords = 100;
  // A day at 400 Gb/s, for a histogram that leaves out the codewords without errors.
  constexpr double kAssumedCodewords = 7e12;
  const std::span<const model::FecBin> bins = port.read.fec_histogram;
  const std::optional<FecReach> reach = bins.empty() || port.is_down() ? std::nullopt : reach_of(port);
  if (!reach) return;
  const bool is_whole = bins.front().min_symbols == 0 && bins.front().codewords > 0;
  const double all = std::max(codewords_from(bins, 0), is_whole ? 0 : kAssumedCodewords);
  const double allowed = std::max(kMinCodewords, thresholds.fec_tail_share * all);
  const double tail = codewords_from(bins, reach->tail);
  if (tail <= allowed) return;

  unsigned worst = 0;
  for (const model::FecBin& bin : bins) worst = std::max(worst, bin.codewords > 0 ? bin.min_symbols : 0);
  const bool is_at_edge = codewords_from(bins, reach->edge) > allowed && !port.fec.retransmits;
  const auto count = static_cast<std::uint64_t>(std::min(tail, 1e19));
  signs.push_back(
      {is_at_edge ? PhysicalSign::Grade::warning : PhysicalSign::Grade::wear,
       fmt::format("had {} with {} or more bad symbols, and as many as {} in one, where FEC corrects {}",
                   counted(count, "codeword"), reach->tail, worst, reach->most),
       {{"fec_tail_codewords", count}, {"fec_worst_symbols", std::uint64_t{worst}}},
       is_at_edge ? 0 : std::min(worst / (reach->most + 1.0), 1.0),
       Kind::link_errors,
       kCleanOrReplace});
}

}  // namespace fabscope::rules
