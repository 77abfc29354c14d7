// Switches and adapters that are near the temperature at which they protect themselves.
#include "base/text/units.h"
#include "rules/fabric/rules.h"

namespace fabscope::rules {

void find_hot_chips(Examination& exam) {
  // NVIDIA's switch chips and adapters are rated up to this.
  constexpr double kRatedCelsius = 105;
  constexpr double kMargin = 10;
  // A chip shuts itself down long before.
  constexpr double kImpossibleCelsius = 150;
  for (NodeIndex index = 0; index < exam.fabric.nodes.size(); ++index) {
    const model::Node& node = exam.fabric.nodes[index];
    const double celsius = node.chip.celsius.value_or(0);
    if (celsius < kRatedCelsius - kMargin || node.type == model::NodeType::aggregation) continue;
    const PortRef whole{index, 0};
    const bool is_possible = celsius < kImpossibleCelsius;
    const bool is_fault = is_possible && celsius >= kRatedCelsius;
    Symptom& symptom = exam.add(is_possible ? Kind::overheating : Kind::impossible_reading, Fault::other,
                                is_fault ? Severity::warning : Severity::info, Certainty::likely,
                                is_fault ? exam.key(whole) : "chips");
    exam.blame_port(symptom, symptom.port = whole);
    symptom.weight = celsius;
    exam.observe(symptom, whole, fmt::format("the chip of {} reads {:g} °C", node.name, celsius),
                 {{"temperature_celsius", celsius}});
    symptom.summary = fmt::format("The chip of {} is at {:g} °C, and is rated up to {:g}", node.name, celsius,
                                  kRatedCelsius);
    symptom.action = is_possible
                         ? "Check the fans and the air flow. A chip that gets hotter takes its links down."
                         : "Nothing, unless the device's own log tells of heat.";
    if (is_fault) continue;
    symptom.group = symptom.id;
    symptom.finish = [=, &exam](Symptom& all, Symptom::Members members) {
      const std::string names = listed(names_of(exam, members));
      all.summary = is_possible
                        ? fmt::format("Chips are within {:g} °C of the {:g} that they are rated for: {}",
                                      kMargin, kRatedCelsius, names)
                        : "Chips report a temperature that cannot be true: " + names;
    };
  }
}

}  // namespace fabscope::rules
