#include "wire/mad.h"

#include "wire/cm.h"
#include "wire/pma.h"
#include "wire/sa.h"
#include "wire/smp.h"

namespace fabscope::wire {
namespace {

constexpr auto kClasses = std::to_array<MadClass>({
    {mad_class::kSubnet, {{{&kSmp, 0}}}, kSmpDataOffset, kSmpAttributes},
    {mad_class::kDirectedSubnet, {{{&kDirectedSmp, 0}}}, kSmpDataOffset, kSmpAttributes},
    {mad_class::kAdministration,
     {{{&kRmpp, kMad.size}, {&kSa, kMad.size + kRmpp.size}}},
     kSaDataOffset,
     kSaAttributes},
    {mad_class::kPerformance, {}, kPmaDataOffset, kPmaAttributes},
    {mad_class::kConnection, {}, kMad.size, kCmAttributes},
});

}  // namespace

const Attribute* MadClass::attribute(std::uint16_t attribute_id) const {
  const auto found = std::ranges::find(attributes, attribute_id, &Attribute::id);
  return found == attributes.end() ? nullptr : &*found;
}

std::span<const MadClass> mad_classes() { return kClasses; }

const MadClass* find_mad_class(std::uint8_t id) {
  const auto* found = std::ranges::find(kClasses, id, &MadClass::id);
  return found == kClasses.end() ? nullptr : found;
}

}  // namespace fabscope::wire
