#include "collect/host/settings.h"

#include <set>

#include "base/text/text.h"
#include "collect/host/addresses.h"
#include "collect/host/ethtool.h"
#include "collect/host/port_interfaces.h"
#include "collect/host/qos.h"
#include "collect/host/side_by_side.h"
#include "collect/host/unread.h"

namespace fabscope::host {
namespace {

constexpr Duration kSettingsPatience = 2s;

/// What takes a driver's answer.
struct DriverSettings {
  model::Qos qos;
  model::FecMode fec;
  std::vector<model::Unread> unread;
};

/// Some drivers that come with the kernel state a version too, which never changes.
std::string driver_version_of(const SysfsFiles& files, const std::string& folder,
                              const model::HostAdapter& adapter) {
  if (adapter.driver.empty()) return {};
  std::string module = below(folder, adapter.name + "/device/driver/module");
  if (!files.is_folder(module)) module = below(folder, "../../module/" + adapter.driver);
  const std::string taint = below(module, "taint");
  return files.is_listed(taint) && !contains(files.attribute(taint), "O")
             ? ""
             : files.attribute(below(module, "version"));
}

/// From "802.3ad 4".
std::string bond_mode_among(const SysfsFiles& files, const std::string& net_class,
                            const std::vector<std::string>& interfaces) {
  for (const std::string& name : interfaces) {
    if (const std::string mode = files.attribute(below(net_class, name + "/bonding/mode")); !mode.empty())
      return mode.substr(0, mode.find(' '));
  }
  return {};
}

/// Of a bond, that which its working members share.
model::FecMode read_fec(const model::HostAdapter& adapter, const model::HostPort& port,
                        std::vector<model::Unread>& unread) {
  constexpr std::uint64_t kHundredGigabits = 100'000'000'000;
  const std::optional<std::uint64_t> rate = port.link_bits_per_second();
  // Other drivers make up the width of an Ethernet port from its rate, and so does mlx5 at 50 Gb/s.
  const unsigned lanes =
      adapter.driver == "mlx5_core" && !port.is_bond() && rate == kHundredGigabits ? port.rate.lanes : 0;
  std::set<model::FecMode::Code> codes;
  for (const std::string& interface : cabled_interfaces(port)) {
    const auto member = std::ranges::find(port.members, interface, &model::BondMember::interface);
    if (member != port.members.end() && !member->is_up) continue;
    if (const auto bits = active_fec_bits(interface)) {
      codes.insert(fec_code_of(*bits, rate, lanes));
    } else if (!adapter.driver.empty()) {
      note_unread(unread, {"fec", fmt::format("the driver of {} does not report it", interface)});
    }
  }
  return codes.size() == 1 ? model::FecMode{*codes.begin()} : model::FecMode{};
}

std::future<DriverSettings> start_reading(const SysfsFiles& files, const std::string& folder, bool is_live,
                                          const model::HostAdapter& adapter, const model::HostPort& port) {
  auto read = [&files, folder, is_live,
               card = model::HostAdapter{.name = adapter.name, .driver = adapter.driver}, port] {
    DriverSettings settings;
    settings.qos = read_qos(files, folder, is_live, card, port, settings.unread);
    if (is_live && port.is_active()) settings.fec = read_fec(card, port, settings.unread);
    return settings;
  };
  return files.may_block() ? start_detached(std::move(read))
                           : std::async(std::launch::deferred, std::move(read));
}

void add_addresses(model::HostPort& port, const std::vector<std::string>& interfaces,
                   const InterfaceAddresses& addresses) {
  constexpr std::size_t kMaxAddresses = 256;
  for (const std::string& name : interfaces) {
    if (const auto own = addresses.find(name); own != addresses.end())
      port.addresses.insert(port.addresses.end(), own->second.begin(), own->second.end());
  }
  port.addresses.resize(std::min(port.addresses.size(), kMaxAddresses));
}

/// Empty, with the reason in `unread`, if they cannot be had by the deadline.
InterfaceAddresses addresses_by(std::chrono::steady_clock::time_point deadline,
                                std::vector<model::Unread>& unread) {
  auto reading = start_detached(read_addresses);
  const Result<InterfaceAddresses> addresses =
      result_by(reading, deadline)
          .value_or(fail("the kernel did not answer in {}", readable(kSettingsPatience)));
  if (!addresses) note_unread(unread, {"addresses", addresses.error().message});
  return addresses.value_or(InterfaceAddresses{});
}

}  // namespace

void add_settings(const SysfsFiles& files, const std::string& folder, bool is_live, model::Host& host,
                  std::vector<model::Unread>& unread) {
  if (host.adapters.empty()) return;
  const auto deadline = std::chrono::steady_clock::now() + kSettingsPatience;
  // First, since older kernels list addresses under the lock that a hung driver would hold.
  const InterfaceAddresses addresses = is_live ? addresses_by(deadline, unread) : InterfaceAddresses{};
  const std::string net_class = below(folder, "../net");
  std::vector<std::tuple<const model::HostAdapter*, model::HostPort*, std::future<DriverSettings>>> readings;
  for (model::HostAdapter& adapter : host.adapters) {
    if (!adapter.is_physical()) continue;
    adapter.driver_version = driver_version_of(files, folder, adapter);
    for (model::HostPort& port : adapter.ports) {
      const std::vector<std::string> interfaces =
          all_interfaces(files, port, below(folder, adapter.name), net_class);
      port.bond_mode = bond_mode_among(files, net_class, interfaces);
      add_addresses(port, interfaces, addresses);
      if (port.is_ethernet())
        readings.emplace_back(&adapter, &port, start_reading(files, folder, is_live, adapter, port));
    }
  }
  for (auto& [adapter, port, reading] : readings) {
    std::optional<DriverSettings> settings = result_by(reading, deadline);
    if (!settings) {
      const std::string reason =
          fmt::format("the driver of {} did not answer in {}", adapter->name, readable(kSettingsPatience));
      settings = DriverSettings{.unread = {{"qos", reason}, {"fec", reason}}};
    }
    port->qos = std::move(settings->qos);
    port->fec = settings->fec;
    for (model::Unread& part : settings->unread) note_unread(unread, std::move(part));
  }
}

}  // namespace fabscope::host
