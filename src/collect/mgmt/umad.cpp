#include "collect/mgmt/umad.h"

#include <endian.h>
#include <fmt/format.h>
#include <infiniband/umad.h>
#include <poll.h>

#include <filesystem>
#include <map>
#include <set>

#include "base/text/text.h"
#include "model/host.h"
#include "wire/exchange.h"
#include "wire/mad.h"

namespace fabscope::mgmt {
namespace {

constexpr unsigned kActiveState = 4;
constexpr unsigned kLinkUpState = 5;
constexpr std::uint32_t kSubnetManagementDisabled = 0x400;
constexpr int kGeneralQkey = static_cast<int>(0x80010000);
/// An Omni-Path MAD. Joined segments make the buffer grow.
constexpr std::size_t kFirstBufferSize = 2048;
constexpr int kLongestReply = 1 << 30;
constexpr std::string_view kVirtualFunctionHint =
    "; a virtual function, as in a virtual machine, may not manage the subnet, so ask from a physical port";

int whole_milliseconds(Duration duration) {
  return static_cast<int>(
      std::chrono::ceil<std::chrono::milliseconds>(std::min<Duration>(duration, 1h)).count());
}

LocalPort describe(const umad_port_t& port) {
  const std::string_view device = port.ca_name;
  LocalPort::Link link = LocalPort::Link::infiniband;
  std::error_code absent;
  const std::filesystem::path function = fmt::format("{}/{}/device", SYS_INFINIBAND, device);
  const std::filesystem::path driver = std::filesystem::read_symlink(function / "driver", absent);
  if (model::is_omni_path_device(device, driver.filename().string())) link = LocalPort::Link::omni_path;
  if (std::string_view(port.link_layer) == "Ethernet") link = LocalPort::Link::ethernet;
  return {.device = std::string(device),
          .number = static_cast<unsigned>(port.portnum),
          .link = link,
          .has_link = port.phys_state == kLinkUpState,
          .is_active = port.state == kActiveState,
          .takes_smps = (be32toh(port.capmask) & kSubnetManagementDisabled) == 0,
          .guid = {be64toh(port.port_guid)},
          .subnet_prefix = be64toh(port.gid_prefix),
          .lid = {port.base_lid},
          .manager_lid = {port.sm_lid},
          .manager_service_level = static_cast<std::uint8_t>(port.sm_sl),
          .pkeys = {port.pkeys, port.pkeys + port.pkeys_size},
          .is_virtual_function = std::filesystem::exists(function / "physfn", absent)};
}

/// The kernel gives a port of several planes two devices with one GUID. The second has a port for each plane,
/// and carries nothing but subnet management.
void join_planes(std::vector<LocalPort>& ports) {
  std::set<Guid> joined;
  for (LocalPort& port : ports) {
    const auto plane = std::ranges::find_if(ports, [&](const LocalPort& other) {
      return !port.takes_smps && port.guid && other.guid == port.guid && other.takes_smps && other.has_link;
    });
    if (plane == ports.end()) continue;
    port.first_plane = {plane->device, plane->number};
    joined.insert(port.guid);
  }
  std::erase_if(ports, [&](const LocalPort& port) { return port.takes_smps && joined.contains(port.guid); });
}

class Umad final : public Transport {
 public:
  explicit Umad(std::string name) : name_(std::move(name)) {}
  ~Umad() override {
    for (const pollfd& port : ports_) umad_close_port(port.fd);
  }

  /// Subnet management goes through the last port that was opened, and all else through the first.
  Result<> open(const DeviceChoice& port) {
    const int descriptor = umad_open_port(port.name.c_str(), static_cast<int>(port.port.value_or(1)));
    if (descriptor < 0) {
      return fail(
          "cannot open {} for management: {}; it takes the ib_umad module, and root or access to "
          "/dev/infiniband/umad*",
          port.text(), errno_text());
    }
    ports_.push_back({descriptor, POLLIN, 0});
    return {};
  }

  Result<> send(const Destination& to, Bytes mad, Duration timeout) override {
    const std::uint8_t mad_class = wire::View<wire::kMad>::of(mad)->get<"mgmtclass">();
    const bool general =
        mad_class != wire::mad_class::kSubnet && mad_class != wire::mad_class::kDirectedSubnet;
    const int descriptor = (general ? ports_.front() : ports_.back()).fd;
    const Result<int> agent = agent_for(descriptor, mad);
    if (!agent) return fail(agent.error());

    outgoing_.assign(umad_size(), 0);
    outgoing_.insert(outgoing_.end(), mad.begin(), mad.end());
    umad_set_addr(outgoing_.data(), static_cast<int>(to.lid.value), general ? 1 : 0, to.service_level,
                  general ? kGeneralQkey : 0);
    umad_set_pkey(outgoing_.data(), to.pkey_index);
    if (umad_send(descriptor, *agent, outgoing_.data(), static_cast<int>(mad.size()),
                  std::max(whole_milliseconds(timeout), 1), 0) >= 0) {
      has_sent_smp_ = has_sent_smp_ || !general;
      return {};
    }
    // An mlx5 virtual function registers like any port, and fails only here.
    const bool is_barred = !general && !has_sent_smp_ && (errno == EINVAL || errno == EPERM);
    return fail("{}: cannot send: {}{}", name_, errno_text(), is_barred ? kVirtualFunctionHint : "");
  }

  Result<Arrival> receive(Duration wait) override {
    // With no time-out umad_recv skips its poll, without which the simulator's read would block.
    const int milliseconds = std::max(whole_milliseconds(wait), 1);
    if (ports_.size() > 1 && ::poll(ports_.data(), ports_.size(), milliseconds) <= 0) return Arrival{};
    const int descriptor = (ports_.back().revents != 0 ? ports_.back() : ports_.front()).fd;
    int length = static_cast<int>(incoming_.size() - umad_size());
    while (umad_recv(descriptor, incoming_.data(), &length, milliseconds) < 0) {
      if (errno == ETIMEDOUT || errno == EINTR || errno == EWOULDBLOCK) return Arrival{};
      if (errno != ENOSPC) return fail("{}: cannot receive: {}", name_, errno_text());
      if (length < 0 || length > kLongestReply) return fail("{}: a reply is longer than 1 GiB", name_);
      // The kernel keeps the reply until it fits.
      incoming_.resize(umad_size() + static_cast<std::size_t>(length));
    }
    Bytes mad = up_to(after(incoming_, umad_size()), static_cast<std::size_t>(length));
    if (const auto header = wire::View<wire::kMad>::of(mad);
        header && header->get<"mgmtclass">() == wire::kPaClass)
      mad =
          mad.first(wire::drop_repeated_pa_headers(MutableBytes(incoming_).subspan(umad_size(), mad.size())));
    if (umad_status(incoming_.data()) != 0) return Arrival{Arrival::Kind::gave_up, mad};
    return Arrival{Arrival::Kind::mad, mad, {be16toh(umad_get_mad_addr(incoming_.data())->lid)}};
  }

 private:
  /// Registers for replies alone, on the first MAD of each class and version.
  Result<int> agent_for(int descriptor, Bytes mad) {
    const auto header = *wire::View<wire::kMad>::of(mad);
    const std::uint8_t mad_class = header.get<"mgmtclass">();
    const std::uint8_t version = header.get<"classversion">();
    if (const auto known = agents_.find({mad_class, version}); known != agents_.end()) return known->second;
    const std::uint8_t rmpp_version = mad_class == wire::mad_class::kAdministration ? 1 : 0;
    const int agent = mad_class == wire::kPaClass
                          ? register_for_pa(descriptor, version)
                          : umad_register(descriptor, mad_class, version, rmpp_version, nullptr);
    if (agent < 0) {
      return fail("{}: cannot register for management class {:#04x}: {}{}", name_, mad_class, errno_text(),
                  kVirtualFunctionHint);
    }
    agents_[{mad_class, version}] = agent;
    return agent;
  }

  /// Only the newer call takes both a vendor's OUI and a class version.
  static int register_for_pa(int descriptor, std::uint8_t version) {
    umad_reg_attr wanted{
        .mgmt_class = wire::kPaClass, .mgmt_class_version = version, .oui = wire::kPaOui, .rmpp_version = 1};
    std::uint32_t agent = 0;
    errno = umad_register2(descriptor, &wanted, &agent);
    return errno == 0 ? static_cast<int>(agent) : -1;
  }

  std::string name_;
  bool has_sent_smp_ = false;
  std::vector<pollfd> ports_;
  std::map<std::pair<std::uint8_t, std::uint8_t>, int> agents_;
  std::vector<std::uint8_t> outgoing_;
  std::vector<std::uint8_t> incoming_ = std::vector<std::uint8_t>(umad_size() + kFirstBufferSize);
};

}  // namespace

std::vector<LocalPort> local_ports() {
  std::vector<LocalPort> ports;
  umad_init();
  const std::unique_ptr<umad_device_node, decltype(&umad_free_ca_device_list)> devices(
      umad_get_ca_device_list(), umad_free_ca_device_list);
  for (const umad_device_node* device = devices.get(); device != nullptr; device = device->next) {
    umad_ca_t adapter{};
    if (umad_get_ca(device->ca_name, &adapter) < 0) continue;
    for (const umad_port_t* port : adapter.ports) {
      if (port != nullptr) ports.push_back(describe(*port));
    }
    umad_release_ca(&adapter);
  }
  std::ranges::sort(ports, {},
                    [](const LocalPort& port) { return std::pair(device_order(port.device), port.number); });
  join_planes(ports);
  return ports;
}

Result<LocalPort> choose_port(const std::vector<LocalPort>& ports, const DeviceChoice& choice) {
  if (ports.empty()) return fail("this machine has no RDMA device");
  const auto merit = [](const LocalPort& port) {
    return std::tuple(port.link != LocalPort::Link::ethernet, port.has_link && !port.is_virtual_function,
                      port.is_active, port.has_link);
  };
  const LocalPort* best = nullptr;
  std::vector<std::string> names;
  for (const LocalPort& port : ports) {
    names.push_back(port.name());
    if ((!choice.name.empty() && port.device != choice.name) ||
        choice.port.value_or(port.number) != port.number)
      continue;
    if (best == nullptr || merit(port) > merit(*best)) best = &port;
  }
  if (best == nullptr)
    return fail("there is no port {}; this machine has {}", choice.text(), fmt::join(names, ", "));
  if (best->link == LocalPort::Link::ethernet)
    return fail("{} is a RoCE port, and RoCE has no subnet to query", best->name());
  if (!best->has_link) return fail("{} has no link", best->name());
  return *best;
}

std::vector<LocalPort> ports_with_subnets(std::vector<LocalPort> ports) {
  std::erase_if(
      ports, [](const LocalPort& port) { return !port.has_link || port.link == LocalPort::Link::ethernet; });
  if (!std::ranges::all_of(ports, &LocalPort::is_virtual_function))
    std::erase_if(ports, [](const LocalPort& port) { return port.is_virtual_function; });
  std::ranges::stable_partition(ports, &LocalPort::is_active);
  return ports;
}

Result<std::unique_ptr<Transport>> open_umad(const LocalPort& port) {
  auto umad = std::make_unique<Umad>(port.name());
  Result<> opened = umad->open({port.device, port.number});
  if (opened && port.first_plane) opened = umad->open(*port.first_plane);
  if (!opened) return fail(opened.error());
  return umad;
}

}  // namespace fabscope::mgmt
