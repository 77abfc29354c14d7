// Performance management attributes (IBA chapter 16.1). Data counters count four-byte words.
#pragma once

#include "wire/mad.h"

namespace fabscope::wire {

inline constexpr std::size_t kPmaDataOffset = 64;

inline constexpr std::array kPortCountersFields{
    hex("portselect", 1, 8),
    hex("counterselect", 2, 16),
    dec("symbolerrorcounter", 4, 16),
    dec("linkerrorrecoverycounter", 6, 8),
    dec("linkdownedcounter", 7, 8),
    dec("portrcverrors", 8, 16),
    dec("portrcvremotephysicalerrors", 10, 16),
    dec("portrcvswitchrelayerrors", 12, 16),
    dec("portxmitdiscards", 14, 16),
    dec("portxmitconstrainterrors", 16, 8),
    dec("portrcvconstrainterrors", 17, 8),
    dec("locallinkintegrityerrors", 19, 4),
    dec("excessivebufferoverrunerrors", {19, 4}, 4),
    dec("vl15dropped", 22, 16),
    dec("portxmitdata", 24, 32),
    dec("portrcvdata", 28, 32),
    dec("portxmitpkts", 32, 32),
    dec("portrcvpkts", 36, 32),
    dec("portxmitwait", 40, 32),
};
inline constexpr Layout kPortCounters{"PortCounters", "infiniband.portcounters", 44, kPortCountersFields};

inline constexpr std::array kExtendedCountersFields{
    hex("portselect", 1, 8),
    hex("counterselect", 2, 16),
    dec("portxmitdata", 8, 64),
    dec("portrcvdata", 16, 64),
    dec("portxmitpkts", 24, 64),
    dec("portrcvpkts", 32, 64),
    dec("portunicastxmitpkts", 40, 64),
    dec("portunicastrcvpkts", 48, 64),
    dec("portmulticastxmitpkts", 56, 64),
    dec("portmulticastrcvpkts", 64, 64),
};
inline constexpr Layout kExtendedCounters{"PortCountersExtended", "infiniband.portcounters_ext", 72,
                                          kExtendedCountersFields};

/// The rest of PortCountersExtended, where the second capability mask promises it.
inline constexpr std::array kWideErrorCountersFields{
    dec("symbolerrorcounter", 72, 64),
    dec("linkerrorrecoverycounter", 80, 64),
    dec("linkdownedcounter", 88, 64),
    dec("portrcverrors", 96, 64),
    dec("portrcvremotephysicalerrors", 104, 64),
    dec("portrcvswitchrelayerrors", 112, 64),
    dec("portxmitdiscards", 120, 64),
    dec("portxmitconstrainterrors", 128, 64),
    dec("portrcvconstrainterrors", 136, 64),
    dec("locallinkintegrityerrors", 144, 64),
    dec("excessivebufferoverrunerrors", 152, 64),
    dec("vl15dropped", 160, 64),
    dec("portxmitwait", 168, 64),
};
inline constexpr Layout kWideErrorCounters{"PortCountersExtended errors", "infiniband.portcounters_ext", 176,
                                           kWideErrorCountersFields};

inline constexpr std::array kExtendedSpeedsCountersFields{
    hex("portselect", 1, 8),
    dec("syncheadererrors", 16, 16),
    dec("unknownblocks", 18, 16),
    dec("feccorrectable", 44, 32).repeated(12, 32),
    dec("fecuncorrectable", 92, 32).repeated(12, 32),
    dec("portfeccorrectableblocks", 140, 32),
    dec("portfecuncorrectableblocks", 144, 32),
    dec("portfeccorrectedsymbols", 148, 32),
};
inline constexpr Layout kExtendedSpeedsCounters{"PortExtendedSpeedsCounters",
                                                "infiniband.portextendedspeedscounters", 152,
                                                kExtendedSpeedsCountersFields};

/// The attributes that we ask for.
namespace pma {
inline constexpr std::uint16_t kClassPortInfo = 0x01;
inline constexpr std::uint16_t kPortCounters = 0x12;
inline constexpr std::uint16_t kExtendedCounters = 0x1d;
inline constexpr std::uint16_t kExtendedSpeedsCounters = 0x1f;
}  // namespace pma

inline constexpr auto kPmaAttributes = std::to_array<Attribute>({
    {pma::kClassPortInfo, "ClassPortInfo", {{{&kClassPortInfo}}}},
    {0x10, "PortSamplesControl"},
    {0x11, "PortSamplesResult"},
    {pma::kPortCounters, "PortCounters", {{{&kPortCounters}}}},
    {0x15, "PortRcvErrorDetails"},
    {0x16, "PortXmitDiscardDetails"},
    {pma::kExtendedCounters, "PortCountersExtended", {{{&kExtendedCounters}, {&kWideErrorCounters}}}},
    {pma::kExtendedSpeedsCounters, "PortExtendedSpeedsCounters", {{{&kExtendedSpeedsCounters}}}},
});

}  // namespace fabscope::wire
