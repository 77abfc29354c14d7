#include "fuzz/host_targets.h"

#include <set>

#include "collect/host/snapshot/snapshot.h"
#include "collect/host/state_file.h"
#include "fuzz/promise.h"
#include "input/memory_source.h"
#include "model/host_memory.h"
#include "support/importing.h"
#include "verdict/alike_findings.h"
#include "verdict/diagnose.h"

namespace fabscope::fuzz {

void expected_ports(Bytes input) {
  std::vector<model::ExpectedPorts> groups;
  if (const Result<> added = add_expected_ports(as_text(input), groups); !added)
    return promise(!added.error().message.empty(), "a refusal has a reason");
  promise(!groups.empty(), "what is accepted expects something");
  std::vector<model::ExpectedPorts> again;
  for (const model::ExpectedPorts& group : groups) {
    promise(group.count > 0 && group.bits_per_second > 0, "a group has ports and a rate");
    promise(add_expected_ports(group.text(), again).has_value(), "a group's text is accepted");
  }
  promise(again == groups, "a group reads back as itself");
}

void host_state(Bytes input) {
  Lines lines(as_text(input));
  auto read = host::read_state(lines);
  if (!read) return promise(!read.error().message.empty(), "a refusal has a reason");
  host::State state = std::move(*read).value_or(host::State{});
  model::Host host{.source = "host", .at = time_from(1'800'000'000, 0)};
  model::HostPort port{
      .number = 1, .state = "ACTIVE", .rate = {4, "NDR"}, .bits_per_second = 400'000'000'000};
  port.counters = {
      {"link_downed", 9}, {"symbol_error", 900}, {"port_rcv_packets", 9000}, {"packet_seq_err", 90}};
  host.adapters.push_back({.name = "mlx5_0", .ports = {port}});
  state.advance_to({host.at, Time(), "boot"});
  learn_ports(state.memory, host);
  learn_counters(state.memory, host);

  const std::string text = state_text(state);
  Lines written(text);
  const auto again = host::read_state(written);
  promise(again && state_text(again->value_or(host::State{})) == text, "a state reads back as itself");
  host.earlier = state.memory;
  const model::Evidence evidence{.hosts = {host}};
  for (const model::Finding& finding : verdict::diagnose(evidence).findings)
    promise(!finding.summary.empty() && !finding.action.empty(),
            "a finding says what is wrong and what to do");
}

void host_tools(Bytes input) {
  importers::Imported imported = importers::import_stream(
      "input", std::make_unique<input::MemorySource>(input), {{importers::Kind::host}});
  for (const model::Problem& problem : imported.evidence.problems)
    promise(problem.source.starts_with("input"), "a problem names its place");
  for (const model::Host& host : imported.evidence.hosts) {
    for (const model::HostAdapter& adapter : host.adapters) {
      std::set<unsigned> numbers;
      for (const model::HostPort& port : adapter.ports)
        promise(numbers.insert(port.number).second, "no port is doubled");
    }
  }
  imported.evidence.name_hosts();
  for (const model::Finding& finding : verdict::diagnose(imported.evidence).findings)
    promise(!finding.summary.empty() && !finding.action.empty(),
            "a finding says what is wrong and what to do");
}

void host_snapshots(Bytes input) {
  host::SnapshotReader reader([](const model::HostSnapshot& snapshot) {
    std::size_t whole = 0;
    host::SnapshotReader again([&](const model::HostSnapshot& /*read*/) { ++whole; });
    for (const std::string& line : host::snapshot_lines(snapshot))
      promise(again.add(line, 1).has_value(), "a line that was written is read");
    promise(whole == 1, "a snapshot that was written is whole");
  });
  Lines lines(as_text(input));
  while (const auto line = lines.next()) {
    if (const Result<> added = reader.add(*line, lines.number()); !added)
      promise(!added.error().message.empty(), "a refusal has a reason");
  }
  const importers::Imported imported = importers::import_stream(
      "input", std::make_unique<input::MemorySource>(input), {{importers::Kind::host}});
  model::Verdict verdict = verdict::diagnose(imported.evidence);
  verdict::join_alike_findings(verdict);
  for (const model::Finding& finding : verdict.findings)
    promise(!finding.summary.empty() && !finding.action.empty(),
            "a finding says what is wrong and what to do");
}

}  // namespace fabscope::fuzz
