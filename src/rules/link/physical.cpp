#include "rules/link/physical.h"

#include "rules/link/wear.h"

namespace fabscope::rules {
namespace {

using Grade = PhysicalSign::Grade;

struct SignAtEnd {
  const PhysicalSign* sign = nullptr;
  const PhysicalEnd* end = nullptr;
};

/// Errors come before a module's alarm of the same grade, since they are what hurts.
std::vector<SignAtEnd> signs_worst_first(std::span<const PhysicalEnd> ends) {
  std::vector<SignAtEnd> all;
  for (const PhysicalEnd& end : ends) {
    for (const PhysicalSign& sign : end.signs) all.push_back({&sign, &end});
  }
  std::ranges::stable_sort(all, std::greater(), [](const SignAtEnd& each) {
    const PhysicalSign& sign = *each.sign;
    return std::tuple(sign.grade, !sign.is_doubtful, sign.kind == Kind::link_errors, sign.weight);
  });
  return all;
}

void observe_sign(Symptom& symptom, const SignAtEnd& seen) {
  model::Observation blank = seen.end->blank;
  const auto& [source, seen_at] = seen.end->read->source_of(seen.sign->part);
  if (!source.empty()) blank.source = source;
  if (seen_at) blank.values.emplace_back("read_at", rfc3339(*seen_at));
  // A store's readings are of many times.
  const std::string when = seen_at && symptom.history != nullptr ? ", as read at " + readable(*seen_at) : "";
  add_observation(symptom, std::move(blank), fmt::format("{} {}{}", seen.end->name, seen.sign->text, when),
                  seen.sign->values);
}

Symptom fault_of(const std::string& link, const SignAtEnd& worst, const Symptom& blank) {
  const PhysicalSign& sign = *worst.sign;
  Symptom symptom = symptom_of(sign.kind, Fault::weak_signal,
                               sign.grade == Grade::critical ? Severity::critical : Severity::warning,
                               sign.is_doubtful ? Certainty::one_of : Certainty::likely, blank);
  // The port may also be in a note about spare ports, or about its rate.
  if (sign.kind == Kind::port_down || sign.kind == Kind::link_degraded) symptom.id += "/status";
  if (sign.kind == Kind::module_alarm && !worst.end->module_key.empty())
    symptom.group = "module-alarm/" + worst.end->module_key;
  symptom.summary = fmt::format("{} {}", link, sign.text);
  symptom.action = sign.action;
  symptom.weight = sign.weight;
  symptom.may_lie_elsewhere = sign.is_doubtful;
  return symptom;
}

/// The symptoms of all links become one note. `of_many` follows their number in its summary.
Symptom shared_note(Kind kind, Fault fault, std::string_view topic, std::string_view of_many,
                    const Symptom& blank) {
  Symptom note = symptom_of(kind, fault, Severity::info, Certainty::likely, blank);
  note.group = fmt::format("{}/{}", name_of(kind), topic);
  note.finish = [of_many](Symptom& all, Symptom::Members members) {
    all.id = all.group;
    if (members.size() == 1) return;
    all.summary = fmt::format("{} {}", counted(members.size(), "link"), of_many);
    all.adapter = nullptr;
    if (std::ranges::any_of(members, [&](const Symptom* member) { return member->host != all.host; }))
      all.host = nullptr;
  };
  return note;
}

Symptom symptom_for(const std::string& link, const SignAtEnd& worst, const Symptom& blank) {
  const Grade grade = worst.sign->grade;
  if (grade >= Grade::warning) return fault_of(link, worst, blank);
  if (grade == Grade::wear) return wear_of(link, worst.sign->weight, blank);
  Symptom note;
  if (grade == Grade::idle) {
    note = shared_note(Kind::module_alarm, Fault::link_detail, "idle",
                       "have modules outside their limits, and are not known to be in use", blank);
    note.action = "Nothing, if the port is spare or its far end is off.";
  } else if (grade == Grade::impossible) {
    note = shared_note(Kind::impossible_reading, Fault::other, "physical-layer",
                       "give readings that cannot be true, which were not judged", blank);
    note.action = "Judge the link by its error counters. A module that reports nonsense may work well.";
  } else {
    note = symptom_of(Kind::link_errors, Fault::link_detail, Severity::info, Certainty::confirmed, blank);
    note.use = Use::evidence;
  }
  note.summary = fmt::format("{} {}", worst.end->name, worst.sign->text);
  return note;
}

/// Empty if anything else is wrong too.
std::vector<HotModule> hot_modules_among(std::span<const SignAtEnd> signs) {
  std::vector<HotModule> modules;
  for (const auto& [sign, end] : signs) {
    if (sign->grade < Grade::warning) continue;
    if (!sign->is_of_heat) return {};
    modules.push_back({end->chassis, end->module_key.empty() ? end->name : end->module_key});
  }
  return modules;
}

}  // namespace

PhysicalSigns signs_of(const PhysicalPort& port, const model::Thresholds& thresholds,
                       model::Coverage& coverage) {
  if (!port.read.module.empty() && port.medium != model::Medium::passive_copper)
    ++coverage.examined["module_readings"];
  if (!port.read.rates.empty()) ++coverage.examined["bit_error_rates"];
  if (!port.read.fec_histogram.empty()) ++coverage.examined["fec_histograms"];
  PhysicalSigns signs;
  using Part = model::PhysicalLayer::Part;
  for (const auto& [rule, part] :
       {std::pair(&judge_error_rates, Part::rates), std::pair(&judge_fec_histogram, Part::fec_histogram),
        std::pair(&judge_link_status, Part::status), std::pair(&judge_module, Part::module)}) {
    const std::size_t before = signs.size();
    rule(port, thresholds, signs);
    for (PhysicalSign& sign : std::span(signs).subspan(before)) sign.part = part;
  }
  return signs;
}

bool is_module_known(const model::PhysicalLayer* read, const model::CableIdentity* cable) {
  return (read != nullptr && !read->module.empty()) ||
         (cable != nullptr && (cable->medium == model::Medium::passive_copper ||
                               (read != nullptr && cable->medium == model::Medium::active_copper)));
}

std::vector<Symptom> physical_symptoms(const std::string& link, std::span<const PhysicalEnd> ends,
                                       const Symptom& blank) {
  const std::vector<SignAtEnd> signs = signs_worst_first(ends);
  const bool has_fault = !signs.empty() && signs.front().sign->grade >= Grade::warning;
  std::vector<Symptom> symptoms;
  std::map<Grade, std::size_t> by_grade;
  for (const SignAtEnd& each : signs) {
    // All else is evidence for a fault, but for what cannot be true.
    const Grade grade =
        has_fault && each.sign->grade != Grade::impossible ? Grade::warning : each.sign->grade;
    const auto [place, is_new] = by_grade.try_emplace(grade, symptoms.size());
    if (is_new) symptoms.push_back(symptom_for(link, each, blank));
    observe_sign(symptoms[place->second], each);
  }
  if (has_fault) symptoms.front().hot_modules = hot_modules_among(signs);
  return symptoms;
}

}  // namespace fabscope::rules
