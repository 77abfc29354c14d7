#include "mgmt/ib/service_levels.h"

#include "wire/exchange.h"
#include "wire/sa_records.h"

namespace fabscope::mgmt {

std::map<Lid, std::uint8_t> service_levels_from(Lid source, Engine& engine, Destination administrator) {
  std::map<Lid, std::uint8_t> levels;
  const auto take = [&](const Answer& answer) {
    if (!answer) return;
    const Result<wire::RecordTable> paths = wire::RecordTable::of(wire::ib::kOnePathEach, answer.mad);
    if (!paths) return;
    for (const auto path : paths->views<wire::ib::kPath>()) {
      if (path.get<"sl">() != 0) levels[Lid{path.get<"destination_lid">()}] = path.get<"sl">();
    }
  };
  engine.submit({.to = administrator,
                 .mad = wire::Request(wire::ib::kOnePathEach).where(wire::By::source_lid, source.value).mad(),
                 .then = take,
                 .timeout = 3s,
                 .retries = 0});
  // A broken transport fails the sweep that follows.
  std::ignore = engine.run();
  return levels;
}

}  // namespace fabscope::mgmt
