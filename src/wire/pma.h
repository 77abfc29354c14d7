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

inline constexpr auto kPmaAttributes = std::to_array<Attribute>({
    {0x01, "ClassPortInfo", {{{&kClassPortInfo}}}},
    {0x10, "PortSamplesControl"},
    {0x11, "PortSamplesResult"},
    {0x12, "PortCounters", {{{&kPortCounters}}}},
    {0x15, "PortRcvErrorDetails"},
    {0x16, "PortXmitDiscardDetails"},
    {0x1d, "PortCountersExtended", {{{&kExtendedCounters}}}},
    {0x1f, "PortExtendedSpeedsCounters"},
});

}  // namespace fabscope::wire
