#include "importers/ibdiagnet/port_codes.h"

#include "wire/smp.h"

namespace fabscope::importers {
namespace {

/// ibdiagnet has all the speed fields of PortInfo in one number, each a byte above the one before.
model::RateSet rates_in_masks(std::uint64_t widths, std::uint64_t speeds) {
  constexpr auto kMellanoxSpeeds = std::to_array<wire::Code>({{1, "FDR10"}});
  model::RateSet rates;
  const auto add = [&](std::span<const wire::Code> codes, std::uint64_t mask) {
    for (const auto& [bit, name] : codes) {
      if ((mask & bit) != 0) rates.add(model::LinkRate::parse(name));
    }
  };
  add(wire::kLinkWidths, widths);
  add(wire::kLinkSpeeds, speeds);
  add(wire::kExtendedLinkSpeeds, speeds >> 8);
  add(kMellanoxSpeeds, speeds >> 16);
  add(wire::kSecondExtendedLinkSpeeds, speeds >> 24);
  return rates;
}

}  // namespace

PortCodes::PortCodes(const TableHeader& header)
    : state_(header.find("PortState")),
      physical_state_(header.find("PortPhyState")),
      fec_(header.find("FECActv")),
      active_{header.find("LinkWidthActv"), header.find("LinkSpeedActv")},
      supported_{header.find("LinkWidthSup"), header.find("LinkSpeedSup")},
      enabled_{header.find("LinkWidthEn"), header.find("LinkSpeedEn")} {}

void PortCodes::read(const TableRow& row, model::Port& port) const {
  using enum model::PortState;
  constexpr std::array kStates{unknown, down, initializing, armed, active};
  constexpr std::uint64_t kDisabled = 3;
  const auto rates = [&](const RateColumns& columns) {
    const std::pair masks(row.number(columns.widths).value_or(0), row.number(columns.speeds).value_or(0));
    const auto [known, is_new] = known_rates_.try_emplace(masks);
    if (is_new) known->second = rates_in_masks(masks.first, masks.second);
    return known->second;
  };
  const std::uint64_t state = row.number(state_).value_or(0);
  port.state = state < kStates.size() ? kStates.at(state) : unknown;
  if (row.number(physical_state_) == kDisabled) port.state = disabled;
  port.supported = rates(supported_);
  port.enabled = rates(enabled_).common_with(port.supported);
  if (port.state == down || port.state == disabled) return;
  // A switch keeps the bit of QDR beside that of a faster speed.
  port.rate = rates(active_).best().value_or(model::LinkRate{});
  if (const auto fec = row.number(fec_)) port.fec = model::FecMode::of_mad(*fec);
}

}  // namespace fabscope::importers
