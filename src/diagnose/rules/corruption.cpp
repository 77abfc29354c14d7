// Packets whose checksum is wrong.
#include <algorithm>

#include "diagnose/rules.h"

namespace fabscope::diagnose {
namespace {

void find(const Capture& capture, Symptoms& symptoms) {
  const auto has_damage = [](const evidence::Path& path) { return path.icrc.bad || path.vcrc.bad; };
  // Damage to an address makes up a path of one packet, which is no second culprit.
  const auto is_made_up = [](const evidence::Path& path) { return path.packets == 1; };
  const bool has_real_path = std::ranges::any_of(
      capture.paths, [&](const auto& path) { return has_damage(path) && !is_made_up(path); });

  for (const evidence::Path& path : capture.paths) {
    if (!has_damage(path) || (has_real_path && is_made_up(path))) continue;
    const bool invariant = path.icrc.bad.count >= path.vcrc.bad.count;
    const evidence::Checksums& checksums = invariant ? path.icrc : path.vcrc;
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

Wording word(const Group& group) {
  return {fmt::format("{} damaged {}, before the tap", counted(group.events(), "packet"), group.where()),
          fmt::format("Read the CRC, symbol and FEC error counters of {}, and replace the cable or "
                      "transceiver where they rise. If "
                      "none rise, suspect a device that rewrites headers, or a switch's memory.",
                      group.suspect())};
}

}  // namespace

const Rule kCorruption{Kind::corruption, find, word};

}  // namespace fabscope::diagnose
