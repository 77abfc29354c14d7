// Requests that the responder refuses for good.
#include "rules/capture/rules.h"

namespace fabscope::rules {
namespace {

using model::FatalNak;

struct Explanation {
  std::string_view cause;
  std::string_view completion;
  std::string_view action;
};

/// `{0}` is the requester and `{1}` the responder.
Explanation explain(FatalNak code) {
  switch (code) {
    case FatalNak::invalid_request:
      return {"invalid-request", "completion status 9",
              "On {1}, check that the posted receive is large enough, that the queue pair's access flags "
              "allow the operation, "
              "and that it takes as many reads at once (max_dest_rd_atomic) as {0} sends."};
    case FatalNak::remote_access:
      return {"access", "completion status 10",
              "The fabric is not at fault. Check that the R_Key, address and length that {0} uses match "
              "memory that {1} has "
              "registered with that access, and has not yet deregistered."};
    case FatalNak::remote_operation:
      return {"operation", "completion status 11",
              "Look on {1} for a failed receive (a bad L_Key or buffer), and in its kernel log for adapter "
              "or IOMMU errors."};
    case FatalNak::other: break;
  }
  return {"unknown", "an error", "Look in the kernel log of {1}."};
}

void find_remote_error(const Capture& capture, const Thresholds& /*thresholds*/, PacketSymptoms& symptoms) {
  for (const Flow& flow : capture.flows) {
    const auto& error = flow.remote_error;
    if (!error) continue;
    PacketSymptom& symptom = add_symptom(symptoms, Kind::remote_error, capture, flow, {1, error->at});
    symptom.cause = explain(error->code).cause;
    symptom.blame = Blame::receiver;
    symptom.severity = Severity::critical;
    symptom.began = symptom.events.first.time;
    symptom.text = fmt::format("PSN {} drew a NAK, {}", error->psn, name_of(error->code));
    symptom.values = {{"psn", error->psn}, {"nak", std::string(name_of(error->code))}};
    if (const auto& target = error->target) {
      symptom.text += fmt::format("; it asked for {} bytes at {:#x} with R_Key {:#x}", target->length,
                                  target->address, target->key);
      symptom.values.insert(symptom.values.end(), {{"address", fmt::format("{:#018x}", target->address)},
                                                   {"r_key", target->key},
                                                   {"length_bytes", target->length}});
    }
  }
}

Wording word_remote_error(const Group& group) {
  const auto& error = group.lead().flow->remote_error;
  const FatalNak code = error ? error->code : FatalNak::other;
  const Explanation explanation = explain(code);
  return {fmt::format("{} refused a request from {} ({}), which ends the connection with {}", group.to(),
                      group.from(), name_of(code), explanation.completion),
          fmt::format(fmt::runtime(explanation.action), group.names->host(group.lead().from),
                      group.names->host(group.host))};
}

}  // namespace

const Rule kRemoteError{Kind::remote_error, find_remote_error, word_remote_error};

}  // namespace fabscope::rules
