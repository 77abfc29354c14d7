#include "cli/collect/mlxlink.h"

#include <algorithm>
#include <future>

#include "base/os/program.h"
#include "base/text/text.h"
#include "base/text_file.h"
#include "collect/host/unread.h"
#include "importers/host/overlay.h"
#include "importers/import.h"
#include "input/memory_source.h"

namespace fabscope::cli {
namespace {

bool is_missing(const Result<ProgramOutput>& output) {
  return !output && output.error().message.ends_with("is not in PATH");
}

/// Every option here only reads.
Result<ProgramOutput> run_mlxlink(const std::string& pci_address, bool with_histogram) {
  for (const char* name : {"mlxlink", "mstlink"}) {
    Program program{.arguments = {name, "-d", pci_address, "--json", "--show_module", "--show_counters"},
                    .time_limit = 20s,
                    .max_bytes = std::size_t{1} << 20};
    if (with_histogram)
      program.arguments.insert(program.arguments.end(), {"--rx_fec_histogram", "--show_histogram"});
    if (Result<ProgramOutput> output = run_program(std::move(program)); !is_missing(output)) return output;
  }
  return fail("neither mlxlink nor mstlink is in PATH");
}

/// Its exit status says little: it fails if any one section is not supported.
bool shows_port(const ProgramOutput& output) { return contains(output.out, "\"Operational Info\""); }

/// Older releases refuse the options for the histogram.
Result<ProgramOutput> ask_mlxlink(const std::string& pci_address) {
  Result<ProgramOutput> output = run_mlxlink(pci_address, true);
  return output && !shows_port(*output) ? run_mlxlink(pci_address, false) : output;
}

/// As text, or as the message in its JSON.
std::string complaint_in(const ProgramOutput& output) {
  Lines lines(output.err + '\n' + output.out);
  while (const auto line = lines.next()) {
    for (const std::string_view mark : {"-E-", "\"message\""}) {
      if (!line->starts_with(mark)) continue;
      const std::size_t start = line->find_first_not_of(" :", mark.size());
      if (start != std::string_view::npos) return std::string(line->substr(start, 200));
    }
  }
  return "it printed nothing about the port";
}

Result<model::HostPort> port_in(const ProgramOutput& output) {
  if (!shows_port(output)) return fail("{}", complaint_in(output));
  importers::Imported imported = importers::import_stream(
      "mlxlink", std::make_unique<input::MemorySource>(as_bytes(output.out)), {{importers::Kind::host}});
  for (model::Host& host : imported.evidence.hosts) {
    for (model::HostAdapter& adapter : host.adapters) {
      for (model::HostPort& port : adapter.ports) {
        // The kernel knows the port's state and counters better.
        if (port.physical)
          return model::HostPort{.fec = port.fec,
                                 .cable = std::move(port.cable),
                                 .physical = std::move(port.physical),
                                 .best_rate = port.best_rate};
      }
    }
  }
  return fail("its JSON is cut short or damaged");
}

bool lacks_module(const model::HostAdapter& adapter) {
  return adapter.is_physical() && !adapter.is_virtual && !adapter.ports.empty() &&
         !adapter.ports.front().physical;
}

}  // namespace

void add_mlxlink(model::HostSnapshot& snapshot) {
  std::vector<std::pair<model::HostAdapter*, std::future<Result<ProgramOutput>>>> runs;
  for (model::HostAdapter& adapter : snapshot.host.adapters) {
    if (adapter.driver == "mlx5_core" && adapter.is_physical() && !adapter.is_virtual &&
        !adapter.pci_address.empty() && !adapter.ports.empty())
      runs.emplace_back(&adapter, std::async(std::launch::async, ask_mlxlink, adapter.pci_address));
  }
  for (auto& [adapter, run] : runs) {
    const Result<ProgramOutput> output = run.get();
    Result<model::HostPort> port = output ? port_in(*output) : fail(output.error());
    // A PCI function has one cable. Any further ports are other functions', or representors.
    if (port) {
      importers::host_tools::overlay(adapter->ports.front(), std::move(*port),
                                     importers::host_tools::Scope::detail);
    } else {
      host::note_unread(snapshot.host.unread,
                        {"mlxlink", fmt::format("{}: {}", adapter->name, port.error().message)});
    }
  }
  if (!runs.empty() && std::ranges::none_of(snapshot.host.adapters, lacks_module))
    std::erase_if(snapshot.host.unread, [](const model::Unread& unread) { return unread.part == "modules"; });
}

}  // namespace fabscope::cli
