#include "verdict/hot_modules.h"

#include <algorithm>

#include "base/text/units.h"

namespace fabscope::verdict {
namespace {

constexpr std::size_t kMinInChassis = 4;
constexpr std::size_t kMinInFabric = 8;
constexpr std::uint64_t kReadForEachHot = 10;

using ModulesByChassis = std::map<std::string, std::set<std::string>>;

std::size_t count_modules(const ModulesByChassis& hot) {
  std::size_t count = 0;
  for (const auto& [chassis, modules] : hot) count += modules.size();
  return count;
}

/// Keeps those that have a common cause.
void drop_lone_modules(ModulesByChassis& hot, const model::Coverage& coverage) {
  const auto read = coverage.examined.find("module_readings");
  const std::size_t count = count_modules(hot);
  if (count >= kMinInFabric && read != coverage.examined.end() && kReadForEachHot * count >= read->second)
    return;
  std::erase_if(hot, [](const auto& chassis) { return chassis.second.size() < kMinInChassis; });
}

}  // namespace

void join_hot_modules(Symptoms& symptoms, const Context& context) {
  ModulesByChassis hot;
  for (const Symptom& symptom : symptoms) {
    for (const auto& [chassis, name] : symptom.hot_modules) hot[chassis].insert(name);
  }
  drop_lone_modules(hot, context.coverage);
  if (hot.empty()) return;
  const bool is_one = hot.size() == 1;
  const std::string summary =
      fmt::format("{} in {} are past their alarm for heat, so the cooling is at fault",
                  counted(count_modules(hot), "module"),
                  is_one ? hot.begin()->first : grouped(hot.size()) + " switches or hosts");
  const auto finish = [summary, is_one](Symptom& finding, Symptom::Members members) {
    finding.id = finding.group;
    finding.summary = summary;
    finding.action =
        is_one ? "Check its fans, its airflow and the air at its inlet, before replacing any module."
               : "Check the cooling of the room and of their racks, before replacing any module.";
    finding.adapter = nullptr;
    if (std::ranges::any_of(members, [&](const Symptom* member) { return member->host != finding.host; }))
      finding.host = nullptr;
  };
  for (Symptom& symptom : symptoms) {
    if (std::ranges::none_of(symptom.hot_modules,
                             [&](const auto& each) { return hot.contains(each.chassis); }))
      continue;
    symptom.group = "module-alarm/heat";
    symptom.may_lie_elsewhere = true;
    symptom.finish = finish;
  }
}

}  // namespace fabscope::verdict
