#include "verbs/device.h"

#include <endian.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <fstream>
#include <span>

namespace fabscope::verbs {
namespace {

class DeviceList {
 public:
  [[nodiscard]] std::span<ibv_device*> devices() const {
    return {list_.get(), list_ ? static_cast<std::size_t>(count_) : 0};
  }

 private:
  int count_ = 0;
  std::unique_ptr<ibv_device*, decltype(&ibv_free_device_list)> list_{ibv_get_device_list(&count_),
                                                                      ibv_free_device_list};
};

}  // namespace

std::vector<std::string> device_names() {
  const DeviceList list;
  std::vector<std::string> names;
  for (ibv_device* device : list.devices()) names.emplace_back(ibv_get_device_name(device));
  return names;
}

std::string sysfs_folder_of(const std::string& name) {
  const DeviceList list;
  for (ibv_device* device : list.devices()) {
    if (name == ibv_get_device_name(device)) return device->ibdev_path;
  }
  return {};
}

Result<Device> Device::open(const std::string& name) {
  const DeviceList list;
  if (list.devices().empty()) return fail("this machine has no RDMA device");
  for (ibv_device* candidate : list.devices()) {
    const std::string found = ibv_get_device_name(candidate);
    if (!name.empty() && name != found) continue;
    const std::string action = "open " + found;
    auto context = own(ibv_open_device(candidate), action);
    if (!context) return fail(context.error());
    Result<Device> device = borrow(context->get());
    if (device) device->owned_ = std::move(*context);
    return device;
  }
  return fail("there is no RDMA device '{}'; this machine has {}", name, fmt::join(device_names(), ", "));
}

Result<Device> Device::borrow(ibv_context* context) {
  Device device;
  device.context_ = context;
  const std::string action = "query " + device.name();
  if (auto done = checked(ibv_query_device(context, &device.limits_), action); !done)
    return fail(done.error());
  return device;
}

Result<ibv_port_attr> Device::port(unsigned number) const {
  if (number == 0 || number > limits_.phys_port_cnt)
    return fail("{} has no port {}; its last is {}", name(), number, limits_.phys_port_cnt);
  const std::string action = fmt::format("query {}:{}", name(), number);
  ibv_port_attr state{};
  if (auto done = checked(ibv_query_port(context_, static_cast<std::uint8_t>(number), &state), action); !done)
    return fail(done.error());
  return state;
}

Result<std::vector<ibv_gid_entry>> Device::gids(unsigned port_number) const {
  // Only those in use need room, and one call can carry no more than 64 KiB.
  std::vector<ibv_gid_entry> entries(UINT16_MAX / sizeof(ibv_gid_entry));
  const ssize_t count = ibv_query_gid_table(context_, entries.data(), entries.size(), 0);
  if (count < 0) return fail(checked(static_cast<int>(-count), "read the GIDs of " + name()).error());
  entries.resize(static_cast<std::size_t>(count));
  std::erase_if(entries, [&](const ibv_gid_entry& entry) { return entry.port_num != port_number; });
  return entries;
}

std::vector<std::uint16_t> Device::pkeys(unsigned port_number) const {
  std::vector<std::uint16_t> table;
  const int length = port(port_number).value_or(ibv_port_attr{}).pkey_tbl_len;
  for (int index = 0; index < length; ++index) {
    __be16 pkey = 0;
    if (ibv_query_pkey(context_, static_cast<std::uint8_t>(port_number), index, &pkey) != 0) break;
    table.push_back(be16toh(pkey));
  }
  return table;
}

std::string Device::pci_attribute(std::string_view name) const {
  std::string text;
  std::ifstream(fmt::format("{}/device/{}", context_->device->ibdev_path, name)) >> text;
  return text;
}

std::optional<ibv_mtu> mtu_code(std::uint64_t bytes) {
  for (const ibv_mtu code : {IBV_MTU_256, IBV_MTU_512, IBV_MTU_1024, IBV_MTU_2048, IBV_MTU_4096}) {
    if (mtu_bytes(code) == bytes) return code;
  }
  return std::nullopt;
}

std::optional<std::uint64_t> Device::bits_per_second(unsigned port_number) const {
  const ibv_port_attr state = port(port_number).value_or(ibv_port_attr{});
  // Each code is one bit. The speeds are SDR, DDR, QDR, FDR10, FDR, EDR, HDR and NDR.
  constexpr std::array<std::uint64_t, 5> kLanes{1, 4, 8, 12, 2};
  constexpr std::array<std::uint64_t, 8> kInfiniBandMegabits{2000,  4000,  8000,  10000,
                                                             13636, 25000, 50000, 100000};
  constexpr std::array<std::uint64_t, 8> kEthernetMegabits{2500,  5000,  10000, 10000,
                                                           14000, 25000, 50000, 100000};
  const auto width = static_cast<std::size_t>(std::countr_zero(state.active_width));
  const auto speed = static_cast<std::size_t>(std::countr_zero(state.active_speed));
  if (width >= kLanes.size() || speed >= kEthernetMegabits.size()) return std::nullopt;
  // The field has no room beyond NDR, and says that for XDR too. The kernel's own text is right.
  if (std::uint32_t gigabits = 0;
      speed + 1 == kInfiniBandMegabits.size() &&
      std::ifstream(fmt::format("{}/ports/{}/rate", context_->device->ibdev_path, port_number)) >> gigabits)
    return std::uint64_t{gigabits} * 1'000'000'000;
  const auto& megabits =
      state.link_layer == IBV_LINK_LAYER_ETHERNET ? kEthernetMegabits : kInfiniBandMegabits;
  return kLanes[width] * megabits[speed] * 1'000'000;
}

}  // namespace fabscope::verbs
