// What differs from the baseline and is no fault: names, firmware, cables' serial numbers and restarts.
#include "base/text/units.h"
#include "rules/fabric/rules.h"

namespace fabscope::rules {
namespace {

/// One note for each sort of change, made when it is first needed.
class ChangeNote {
 public:
  /// The summary is a count of `noun`, and then `what` happened to them.
  ChangeNote(Examination& exam, const char* topic, const char* noun, const char* what)
      : exam_(exam), topic_(topic), noun_(noun), what_(what) {}

  void add(PortRef port, std::string text) {
    if (note_ == nullptr) {
      note_ = &exam_.add(Kind::changed, Fault::other, Severity::info, Certainty::confirmed, topic_);
      note_->action = "Nothing, if that was meant.";
    }
    exam_.observe(*note_, port, std::move(text));
    note_->summary =
        fmt::format("Since {}, {} {}", exam_.baseline ? exam_.baseline->fabric.subnets.front().source : "",
                    counted(++count_, noun_), what_);
  }

 private:
  Examination& exam_;
  const char* topic_;
  const char* noun_;
  const char* what_;
  Symptom* note_ = nullptr;
  std::uint64_t count_ = 0;
};

bool differ(const std::string& before, const std::string& now) {
  return !before.empty() && !now.empty() && before != now;
}

}  // namespace

void note_changed_devices(Examination& exam) {
  // A store has events for these.
  if (!exam.baseline || !exam.histories.empty()) return;
  const model::Fabric& before = exam.baseline->fabric;
  ChangeNote renamed(exam, "names", "device", "got another name");
  ChangeNote updated(exam, "firmware", "device", "got other firmware");
  ChangeNote restarted(exam, "restarts", "device", "restarted");
  ChangeNote replaced(exam, "cables", "port", "got another cable or module");
  for (NodeIndex index = 0; index < exam.fabric.nodes.size(); ++index) {
    const model::Node& node = exam.fabric.nodes[index];
    const auto was = before.find(node.guid);
    if (!was) continue;
    const model::Node& old = before.nodes[*was];
    if (differ(old.description, node.description))
      renamed.add({index, 0}, fmt::format("{} was {}", node.description, old.description));
    if (differ(old.chip.firmware, node.chip.firmware))
      updated.add({index, 0},
                  fmt::format("{} has {}, and had {}", node.name, node.chip.firmware, old.chip.firmware));
    const auto& now =
        exam.fabric.subnets[node.ports.back().subnet].source_of(model::Subnet::Field::counters).seen_at;
    const auto& then = before.subnets[old.ports.back().subnet].seen_at;
    if (now && then && node.chip.uptime && *node.chip.uptime < elapsed(*then, *now))
      restarted.add({index, 0},
                    fmt::format("{} last started at {}", node.name, readable(*now - *node.chip.uptime)));
    for (unsigned number = 1; number <= std::min(node.port_count(), old.port_count()); ++number) {
      const auto& cable = node.ports[number].cable;
      const auto& old_cable = old.ports[number].cable;
      if (cable && old_cable && differ(old_cable->serial_number, cable->serial_number))
        replaced.add({index, number},
                     fmt::format("{} has the serial number {}, and had {}", exam.name({index, number}),
                                 cable->serial_number, old_cable->serial_number));
    }
  }
}

}  // namespace fabscope::rules
