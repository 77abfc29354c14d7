// Packets whose checksum is wrong.
#include <algorithm>
#include <utility>

#include "rules/capture/rules.h"

namespace fabscope::rules {
namespace {

/// Damage to an address makes up a path of one bad packet. Either address may be the damaged one, and may
/// have become another host's. So of the paths that share one, it goes to one with damage of its own, else to
/// the busiest.
std::vector<model::Path> with_strays_returned(std::vector<model::Path> paths) {
  const auto claim = [](const model::Path* path) {
    return path == nullptr ? std::pair(false, std::uint64_t{0})
                           : std::pair(path->icrc.bad.count > 0, path->packets);
  };
  std::map<Address, model::Path*> from;
  std::map<Address, model::Path*> to;
  for (model::Path& path : paths) {
    if (path.icrc.good == 0) continue;
    for (model::Path** best : {&from[path.src], &to[path.dst]}) {
      if (claim(&path) > claim(*best)) *best = &path;
    }
  }
  for (model::Path& path : paths) {
    if (path.packets != 1 || !path.icrc.bad) continue;
    model::Path* home = std::ranges::max(from[path.src], to[path.dst], {}, claim);
    if (home == nullptr) continue;
    home->icrc.bad.add(std::exchange(path.icrc, {}).bad);
    home->vcrc.bad.add(std::exchange(path.vcrc, {}).bad);
  }
  return paths;
}

void find_corruption(const Capture& capture, const Thresholds& /*thresholds*/, PacketSymptoms& symptoms) {
  const auto has_damage = [](const model::Path& path) { return path.icrc.bad || path.vcrc.bad; };
  if (std::ranges::none_of(capture.paths, has_damage)) return;

  for (const model::Path& path : with_strays_returned(capture.paths)) {
    if (!has_damage(path)) continue;
    const bool invariant = path.icrc.bad.count >= path.vcrc.bad.count;
    const model::Checksums& checksums = invariant ? path.icrc : path.vcrc;
    symptoms.push_back({
        .kind = Kind::corruption,
        .certainty = checksums.good > 0 ? Certainty::confirmed : Certainty::likely,
        .from = path.src,
        .to = path.dst,
        .capture = &capture,
        .events = checksums.bad,
        .text = fmt::format("{} of {} from {} to {} fail the {}", grouped(checksums.bad.count),
                            counted(checksums.checked(), "packet"), path.src.text(), path.dst.text(),
                            invariant ? "ICRC" : "VCRC"),
        .values = {{"bad_icrc", path.icrc.bad.count},
                   {"bad_vcrc", path.vcrc.bad.count},
                   {"packets_checked", checksums.checked()}},
    });
  }
}

Wording word_corruption(const Group& group) {
  return {fmt::format("{} damaged {}, before the tap", counted(group.events(), "packet"), group.where()),
          fmt::format("Read the CRC, symbol and FEC error counters of {}, and replace the cable or "
                      "transceiver where they increase. If "
                      "none increase, suspect a device that rewrites headers, or a switch's memory.",
                      group.suspect())};
}

}  // namespace

const Rule kCorruption{Kind::corruption, find_corruption, word_corruption};

}  // namespace fabscope::rules
