#include "support/recording.h"

#include "input/memory_source.h"
#include "packets/file/reader.h"
#include "packets/flow/analysis.h"
#include "packets/flow/tracker.h"
#include "verdict/diagnose.h"
#include "wire/link.h"

namespace fabscope::test {

std::vector<std::string> Outcome::findings() const {
  std::vector<std::string> names;
  names.reserve(verdict.findings.size());
  for (const model::Finding& found : verdict.findings)
    names.push_back(fmt::format("{} {}", name_of(found.severity), name_of(found.kind)));
  return names;
}

Outcome check(const std::vector<Buffer>& files) {
  Outcome outcome;
  outcome.evidence = std::make_unique<model::Evidence>();
  for (const Buffer& file : files) {
    auto reader = packets::Reader::open(std::make_unique<input::MemorySource>(file),
                                        fmt::format("tap{}", outcome.evidence->captures.size() + 1));
    if (!reader) continue;
    packets::Tracker tracker;
    packets::track(*reader, tracker);
    outcome.evidence->captures.push_back(tracker.finish());
    std::ranges::copy(reader->problems(), std::back_inserter(outcome.evidence->problems));
  }
  outcome.verdict = verdict::diagnose(*outcome.evidence);
  return outcome;
}

Recording& Recording::add_frame(const Buffer& frame, std::uint16_t interface) {
  now_ += 1us;
  const auto length = static_cast<std::uint32_t>(frame.size());
  const Result<> added =
      writer_.add({now_, up_to(frame, snap_length_), length, wire::link_type::kEthernet, interface});
  if (!added) throw std::logic_error(added.error().message);
  return *this;
}

Recording& Recording::send(std::initializer_list<std::uint32_t> psns) {
  for (const std::uint32_t psn : psns) add({.psn = psn, .size = 100, .ack_request = true});
  return *this;
}

Recording& Recording::reply(std::uint32_t psn, std::uint8_t syndrome) {
  return add(answer_to({.psn = psn}, syndrome));
}

Recording& Recording::exchange(std::uint32_t first_psn, std::uint32_t count) {
  for (std::uint32_t index = 0; index < count; ++index) send({first_psn + index}).reply(first_psn + index);
  return *this;
}

Buffer Recording::file() const { return {writer_.pending().begin(), writer_.pending().end()}; }

Roce answer_to(const Roce& request, std::uint8_t syndrome) {
  return {.src = request.dst,
          .dst = request.src,
          .opcode = op::kAck,
          .qp = request.qp - 0x10,
          .psn = request.psn,
          .syndrome = syndrome,
          .msn = request.psn + 1,
          .port = request.port};
}

}  // namespace fabscope::test
