// What `fabscope collect` wrote on any number of hosts, as a launcher brought it together.
#include <fmt/format.h>

#include <set>

#include "base/text/host_list.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "collect/host/snapshot/snapshot.h"
#include "importers/host_history.h"
#include "importers/imported.h"
#include "importers/logs/collector.h"
#include "importers/table.h"
#include "input/lines.h"

namespace fabscope::importers {
namespace {

Match sniff_host_snapshots(const Prefix& prefix) {
  const auto first = std::ranges::find_if(prefix.lines, host::is_snapshot_line);
  return first == prefix.lines.end() ? Match() : static_cast<std::size_t>(first - prefix.lines.begin()) + 1;
}

/// The hosts that a launcher's own line says have failed: "pdsh@login: gpu7: ssh exited with exit code 255".
std::vector<std::string> hosts_that_failed(std::string_view line) {
  for (const std::string_view start : {"pdsh@", "clush: ", "srun: error: "}) {
    if (!line.starts_with(start)) continue;
    line.remove_prefix(start.ends_with(' ') ? start.size() : std::min(line.find(' '), line.size() - 1) + 1);
    const std::size_t end = line.find_first_of(": ");
    if (end == std::string_view::npos || (line[end] == ' ' && !line.substr(end).starts_with(" ("))) return {};
    return expand_host_list(line.substr(0, end)).value_or(std::vector<std::string>());
  }
  return {};
}

/// Nothing if it tells only of a start, at which a driver reports each link as down once.
std::optional<model::Log> kernel_log_of(const model::HostSnapshot& snapshot, logs::Matcher& matcher) {
  if (snapshot.kernel_log.empty()) return std::nullopt;
  const model::Host& host = snapshot.host;
  logs::Collector collector;
  std::uint64_t number = 0;
  for (const std::string& line : snapshot.kernel_log) {
    ++number;
    if (const logs::MatchedLine matched = matcher.match(line); matched.layout->message != nullptr)
      collector.add(matched, number);
  }
  model::Log log = collector.finish(number);
  if (std::ranges::all_of(log.system, [](const model::LogEntry& entry) {
        using enum model::Sign;
        return entry.sign == boot || entry.sign == driver_start || entry.sign == carrier_gained ||
               (entry.sign == carrier_lost && entry.count == 1);
      }))
    return std::nullopt;
  log.runs.clear();
  log.source = fmt::format("the kernel log of {} in {}", host.name.value_or("a host"), host.source);
  log.form = model::LogWriter::kernel;
  log.first_line = {1, snapshot.clock.booted};
  log.last_line = {number, host.at, host.uptime};
  for (model::LogEntry& entry : log.system) entry.host = host.name.value_or("");
  return log;
}

/// An adapter that lacks only the chosen port is not one without ports.
bool has_chosen_part(const model::Host& host, const model::HostAdapter& adapter) {
  return adapter.ports.empty() ? host.is_chosen(adapter.name)
                               : std::ranges::any_of(adapter.ports, [&](const auto& port) {
                                   return host.is_chosen(adapter.name, port.number);
                                 });
}

class SnapshotFile {
 public:
  SnapshotFile(std::string source, Sink& sink) : source_(std::move(source)), sink_(sink) {}

  void read(Lines& lines) {
    host::SnapshotReader reader([this](model::HostSnapshot snapshot) { take(std::move(snapshot)); });
    while (const auto line = lines.next()) {
      if (!host::is_snapshot_line(*line)) {
        take_other(*line, lines.number());
      } else if (const Result<> added = reader.add(*line, lines.number()); !added) {
        damaged_.add(lines.number(), added.error().message);
      }
    }
    if (const auto& error = lines.error())
      note(fmt::format("after line {}: {}", lines.number(), error->message));
    report_losses(reader.losses());
    report_other_lines();
    sink_.add([read = std::move(read_)](Imported& imported) mutable {
      std::ranges::move(read, std::back_inserter(imported.host_snapshots));
    });
  }

 private:
  struct Tally {
    void add(std::uint64_t line, std::string_view text) {
      if (count++ == 0) first = fmt::format("line {} {}", line, text);
    }

    std::uint64_t count = 0;
    std::string first;
  };

  void note(std::string text, bool loses_evidence = true) {
    sink_.problems.push_back({source_, std::move(text), loses_evidence});
  }

  void take(model::HostSnapshot snapshot) {
    model::Host& host = snapshot.host;
    host.source = source_;
    host.chosen = sink_.request.devices;
    std::erase_if(host.adapters, [&](const auto& adapter) { return !has_chosen_part(host, adapter); });
    for (model::HostAdapter& adapter : host.adapters) {
      std::erase_if(adapter.ports,
                    [&](const auto& port) { return !host.is_chosen(adapter.name, port.number); });
      for (model::HostPort& port : adapter.ports) {
        if (port.physical) port.physical->from = {source_, host.at};
        // These say nothing, and would be half of the memory that thousands of hosts take.
        port.counters.erase_if([](const auto& counter) {
          return counter.second == 0 && counter.first.role() == model::Role::none;
        });
        port.counters.shrink_to_fit();
      }
    }
    if (host.name) whole_.insert(plain_host_name(*host.name));
    std::optional<model::Log> log = kernel_log_of(snapshot, matcher_);
    read_.push_back({std::move(host), std::move(snapshot.clock), std::move(log)});
  }

  void take_other(std::string_view line, std::uint64_t number) {
    // `clush -b` and dshbak put the host's name between two rules.
    const bool is_heading = std::exchange(was_rule_, line.starts_with("-----"));
    if (line.empty() || was_rule_ || is_heading) return;
    other_.add(number, fmt::format("is '{:.120}'", logs::without_secrets(std::string(line.substr(0, 1000)))));
    if (failed_.size() < kMaxListedHosts) {
      for (const std::string& host : hosts_that_failed(line)) failed_.insert(plain_host_name(host));
    }
  }

  void report_losses(const std::vector<host::SnapshotReader::Loss>& losses) {
    constexpr std::size_t kMaxSpelledOut = 5;
    std::vector<std::string> others;
    for (std::size_t count = 0; const auto& [host, line, why] : losses) {
      failed_.erase(plain_host_name(host));
      const std::string name = host.empty() ? "a host with no name" : host;
      if (++count <= kMaxSpelledOut) {
        note(fmt::format("line {}: the snapshot of {} is left out: {}", line, name, why));
      } else {
        others.push_back(name);
      }
    }
    if (!others.empty())
      note(fmt::format("{} left out too: {}", counted(others.size(), "more snapshot"), host_list(others)));
    if (damaged_.count > 0)
      note(fmt::format("{}; {} of snapshots passed over", damaged_.first, counted(damaged_.count, "line")));
  }

  void report_other_lines() {
    std::erase_if(failed_, [&](const std::string& host) { return whole_.contains(host); });
    if (!failed_.empty())
      note(fmt::format("the launcher says that collect failed on {}",
                       host_list({failed_.begin(), failed_.end()})));
    if (other_.count > 0)
      note(fmt::format("passed over {} of no snapshot; {}", counted(other_.count, "line"), other_.first),
           false);
  }

  std::string source_;
  Sink& sink_;
  logs::Matcher matcher_;
  std::vector<CollectedHost> read_;
  /// The plain names of the hosts that gave a snapshot, and of those that the launcher complains of.
  std::set<std::string> whole_, failed_;
  Tally damaged_, other_;
  bool was_rule_ = false;
};

void read_host_snapshots(input::Member& member, Sink& sink) {
  Lines lines = input::lines_of(std::move(member.stream));
  SnapshotFile(member.origin.name, sink).read(lines);
}

void join_host_snapshots(Imported& imported) {
  add_collected_hosts(std::exchange(imported.host_snapshots, {}), imported.evidence);
}

}  // namespace

const Importer kHostSnapshots{.name = "hosts' snapshots",
                              .kind = Kind::host,
                              .sniff = sniff_host_snapshots,
                              .read = read_host_snapshots,
                              .finish = join_host_snapshots};

}  // namespace fabscope::importers
