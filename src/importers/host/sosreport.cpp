// A sosreport: one host. Its commands' output is read by the importers of those formats.
#include <algorithm>

#include "base/text/text.h"
#include "collect/host/sysfs.h"
#include "importers/archived_sysfs.h"
#include "importers/host/times.h"
#include "importers/host/tool.h"
#include "importers/imported.h"
#include "importers/table.h"

namespace fabscope::importers::host_tools {
namespace {

constexpr auto kPluginFolders =
    std::to_array<std::string_view>({"sos_commands/infiniband", "sos_commands/mellanox_firmware",
                                     "sos_commands/networking", "sos_commands/pci", "sos_commands/kernel"});

bool is_command_of_use(std::string_view file) {
  constexpr auto kCommands = std::to_array<std::string_view>(
      {"ibstat", "ibv_devinfo", "ibdev2netdev", "iblinkinfo", "ibnetdiscover", "ibqueryerrors", "perfquery",
       "mlxlink", "mstlink", "ethtool_-S_", "ethtool_-m_", "ethtool_-i_", "ip_-d_address", "ip_address",
       "lspci_-nn", "lspci_-vv"});
  return file == "dmesg" ||
         std::ranges::any_of(kCommands, [&](std::string_view command) { return file.starts_with(command); });
}

/// sos has moved these files between its plugins. Those at the top are links, which a copy may have lost.
Report read_host_facts(const std::string& top, const host::SysfsFiles& files) {
  const auto text_of = [&](const char* file) { return files.attribute(host::below(top, file)); };
  Report report{.source = host::below(top, "sos_commands/"),
                .tool = "sosreport",
                .scope = Scope::devices,
                .is_in_sosreport = true,
                .is_partial = true};
  for (const char* file : {"sos_commands/host/hostname", "sos_commands/general/hostname", "hostname",
                           "proc/sys/kernel/hostname", "etc/hostname"}) {
    if (const std::string name = text_of(file);
        report.host.empty() && is_host_name(name) && !name.starts_with("localhost"))
      report.host = name;
  }
  for (const char* file : {"sos_commands/date/date_--utc", "sos_commands/systemd/timedatectl",
                           "sos_commands/date/date", "sos_commands/general/date", "date"}) {
    const auto at = timestamp_in(text_of(file));
    if (at && (!report.at || (at->has_zone && !report.at->has_zone))) report.at = at;
  }
  for (const char* file :
       {"proc/uptime", "sos_commands/host/uptime", "sos_commands/general/uptime", "uptime"}) {
    if (!report.uptime) report.uptime = uptime_in(text_of(file));
  }
  return report;
}

/// sos copies only parts of /sys, so what is missing there is no fault.
void add_sysfs(const std::string& top, const host::SysfsFiles& files, Report& report) {
  if (!files.is_folder(host::below(top, "sys/class/infiniband"))) return;
  std::vector<model::Problem> gaps;
  for (model::HostAdapter& adapter :
       host::read_saved_tree(host::below(top, "sys"), gaps, {host::Scope::Depth::adapters}, files).adapters) {
    if (adapter.lacks_driver()) continue;
    std::erase_if(adapter.ports, [](const model::HostPort& port) { return port.state.empty(); });
    adapter.has_unknown_ports = adapter.ports.empty();
    adapter.verbs = model::VerbsAccess::unknown;
    if (!adapter.ports.empty()) report.is_partial = false;
    report.sightings.push_back({std::move(adapter)});
  }
}

void read_sosreport_from(const std::string& top, const host::SysfsFiles& files, Sink& sink) {
  Report report = read_host_facts(top, files);
  add_sysfs(top, files, report);
  report.chosen = sink.request.devices;
  sink.add([report = std::move(report)](Imported& imported) mutable {
    imported.host_reports.push_back(std::move(report));
  });
}

void read_sosreport(const std::string& top, const input::MemberTree* archive, Sink& sink) {
  if (archive != nullptr) return read_sosreport_from(top, ArchivedSysfs(*archive), sink);
  read_sosreport_from(top, host::mounted_files(), sink);
}

}  // namespace
}  // namespace fabscope::importers::host_tools

namespace fabscope::importers {

const Importer kSosreport{.name = "a sosreport",
                          .kind = Kind::host,
                          .directory_mark = "sos_commands",
                          .read_directory = host_tools::read_sosreport,
                          .evidence_folders = host_tools::kPluginFolders,
                          .is_evidence = host_tools::is_command_of_use};

}  // namespace fabscope::importers
