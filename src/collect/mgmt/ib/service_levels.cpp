#include "collect/mgmt/ib/service_levels.h"

#include "wire/exchange.h"
#include "wire/sa_records.h"

namespace fabscope::mgmt {

std::map<Lid, std::uint8_t> service_levels_from(Lid source, const Administrator& administrator) {
  const Reply paths = administrator.asked_once(3s).ask(
      wire::Request(wire::ib::kOnePathEach).where(wire::By::source_lid, source.value));
  std::map<Lid, std::uint8_t> levels;
  for (const auto path : paths.records.views<wire::ib::kPath>()) {
    if (path.get<"sl">() != 0) levels[Lid{path.get<"destination_lid">()}] = path.get<"sl">();
  }
  return levels;
}

}  // namespace fabscope::mgmt
