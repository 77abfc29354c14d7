#include "support/fake_subnet.h"

#include <numeric>

namespace fabscope::test {
namespace {

std::uint64_t peek(Bytes bytes, std::size_t offset, std::size_t size) {
  std::uint64_t value = 0;
  for (const std::uint8_t byte : bytes.subspan(offset, size)) value = value << 8 | byte;
  return value;
}

void refuse(Octets& mad) { mad[5] = 0x0c; }

void seal_label(FakeModule& module, std::ptrdiff_t first, std::ptrdiff_t checksum) {
  const auto page = module.upper[0].begin();
  page[checksum - 128] =
      static_cast<std::uint8_t>(std::accumulate(page + (first - 128), page + (checksum - 128), 0));
}

/// The warnings are at the alarms.
void set_limits(FakeModule& module, unsigned page, std::size_t address, unsigned high, unsigned low) {
  module.set(page, address, high)
      .set(page, address + 2, low)
      .set(page, address + 4, high)
      .set(page, address + 6, low);
}

}  // namespace

FakeModule& FakeModule::set(unsigned page, std::size_t address, unsigned word) {
  poke(address < 128 ? lower : upper.try_emplace(page, 128).first->second, address % 128, 2, word);
  return *this;
}

FakeModule FakeModule::sff8636() {
  FakeModule module;
  module.set(0, 128, 0x1100).set(0, 196, 0x5131).set(0, 22, 50 * 256).set(0, 26, 33'000);
  seal_label(module, 128, 191);
  seal_label(module, 192, 223);
  for (std::size_t lane = 0; lane < 4; ++lane)
    module.set(0, 34 + (2 * lane), 10'000).set(0, 42 + (2 * lane), 3500).set(0, 50 + (2 * lane), 10'000);
  set_limits(module, 3, 128, 75 * 256, 0xfb00);
  set_limits(module, 3, 144, 36'000, 30'000);
  set_limits(module, 3, 176, 30'000, 1000);
  set_limits(module, 3, 184, 6000, 1000);
  set_limits(module, 3, 192, 30'000, 2000);
  return module;
}

FakeModule FakeModule::cmis(unsigned lanes) {
  FakeModule module;
  // It measures all three, and counts bias in double steps.
  module.set(0, 128, 0x1900).set(0, 166, 0x4331).set(0, 14, 50 * 256).set(0, 16, 33'000).set(1, 160, 0x0f00);
  seal_label(module, 128, 222);
  for (std::size_t lane = 0; lane < lanes; ++lane)
    module.set(0x11, 154 + (2 * lane), 10'000)
        .set(0x11, 170 + (2 * lane), 1750)
        .set(0x11, 186 + (2 * lane), 10'000);
  set_limits(module, 2, 128, 75 * 256, 0xfb00);
  set_limits(module, 2, 136, 36'000, 30'000);
  set_limits(module, 2, 176, 30'000, 2000);
  set_limits(module, 2, 184, 3000, 500);
  set_limits(module, 2, 192, 30'000, 1000);
  return module;
}

void poke(MutableBytes bytes, std::size_t offset, std::size_t size, std::uint64_t value) {
  for (std::size_t index = size; index-- > 0; value >>= 8)
    bytes[offset + index] = static_cast<std::uint8_t>(value);
}

int FakeSubnet::add(Type type, std::string description, unsigned ports) {
  nodes_.push_back(
      {type, 0x1000 * (nodes_.size() + 1), std::move(description), std::vector<Port>(ports + 1)});
  return static_cast<int>(nodes_.size()) - 1;
}

void FakeSubnet::link(int one, unsigned one_port, int other, unsigned other_port) {
  (*this)[one].ports.at(one_port) = {other, other_port};
  (*this)[other].ports.at(other_port) = {one, one_port};
}

void FakeSubnet::port_info(int node, unsigned number, MutableBytes data) {
  const Port& port = (*this)[node].ports.at(number);
  const bool up = port.peer >= 0 || number == 0;
  poke(data, 16, 2, (4U * static_cast<unsigned>(node)) + number + 1);
  poke(data, 20, 4, (*this)[node].capabilities | ((*this)[node].manager_state != 0 ? 2U : 0U));
  data[31] = 2;
  data[32] = up ? 4 : 1;
  data[33] = up ? 0x50 : 0x20;
  data[35] = 0x40;
  data[62] = 0x40;
  for (const auto& [offset, byte] : port.info) data[offset] = byte;
}

bool FakeSubnet::cable_info(const Node& node, const Port& port, MutableBytes data) {
  const std::size_t address = peek(data, 0, 2);
  const unsigned page = node.ignores_page_number ? 0 : data[2];
  if (!port.module.upper.contains(page)) return false;
  const Bytes half = address < 128 ? port.module.lower : port.module.upper.at(page);
  std::ranges::copy(half.subspan(address % 128, peek(data, 6, 2)), data.begin() + 16);
  return true;
}

bool FakeSubnet::answer_smp(Octets& mad) {
  int at = 0;
  unsigned arrival = 1;
  for (unsigned hop = 1; hop <= mad[7]; ++hop) {
    if (mad[128 + hop] >= (*this)[at].ports.size()) return false;
    const Port& exit = (*this)[at].ports[mad[128 + hop]];
    if (exit.peer < 0 || (hop > 1 && ((*this)[at].type != switch_node || (*this)[at].hung))) return false;
    std::tie(at, arrival) = std::pair(exit.peer, exit.peer_port);
  }
  const Node& node = (*this)[at];
  if (node.hung || peek(mad, 24, 8) != m_key) return false;
  const auto attribute = static_cast<unsigned>(peek(mad, 16, 2));
  const auto modifier = static_cast<unsigned>(peek(mad, 20, 4));
  const MutableBytes data = std::span(mad).subspan(64, 64);
  mad[4] = 0x80;
  if (modifier >= node.ports.size() && attribute != 0x19) {
    refuse(mad);
    return true;
  }
  if (attribute == 0x10) {
    std::ranges::copy(node.description, data.begin());
  } else if (attribute == 0x11) {
    data[2] = node.type;
    poke(data, 3, 1, node.ports.size() - 1);
    poke(data, 12, 8, node.guid);
    poke(data, 20, 8, node.guid + (node.type == switch_node ? 0 : arrival));
    poke(data, 30, 2, node.type == switch_node ? 0xd2f0 : 0x101b);
    poke(data, 36, 4, arrival << 24 | 0x2c9);
  } else if (attribute == 0x15) {
    port_info(at, modifier, data);
  } else if (attribute == 0x20) {
    poke(data, 20, 1, node.manager_state);
  } else if (attribute == 0x32) {
    if (!cable_info(node, node.ports.at(modifier), data)) refuse(mad);
  } else if (attribute != 0x19 && node.ports[modifier].attributes.contains(attribute)) {
    std::ranges::copy(node.ports[modifier].attributes.at(attribute), data.begin());
  } else if (attribute != 0x12 && attribute != 0x19) {
    refuse(mad);
  }
  return true;
}

void FakeSubnet::answer_paths(Octets& mad) {
  constexpr std::size_t kHeaders = 56;
  constexpr std::size_t kRecord = 64;
  mad.resize(kHeaders);
  mad[3] = 0x92;
  poke(mad, 44, 2, kRecord / 8);
  for (std::size_t lid = 1; lid <= 4 * nodes_.size(); ++lid) {
    mad.resize(mad.size() + kRecord);
    poke(mad, mad.size() - kRecord + 40, 2, lid);
    poke(mad, mad.size() - kRecord + 53, 1, nodes_[(lid - 1) / 4].service_level);
  }
}

bool FakeSubnet::answer_counters(const mgmt::Destination& to, Octets& mad) {
  const std::size_t index = (to.lid.value - 1) / 4;
  if (index >= nodes_.size() || nodes_[index].hung || to.service_level != nodes_[index].service_level)
    return false;
  if (to.pkey_index != pkey_index) return false;
  const Node& node = nodes_[index];
  const auto attribute = static_cast<unsigned>(peek(mad, 16, 2));
  const std::uint8_t port = mad[65];
  if (attribute == 1) {
    poke(mad, 66, 2, node.counter_capabilities);
    poke(mad, 68, 4, std::uint64_t{node.second_counter_capabilities} << 5);
  } else if (port < node.ports.size() && node.ports[port].attributes.contains(0x1000 + attribute)) {
    std::ranges::copy(node.ports[port].attributes.at(0x1000 + attribute), mad.begin() + 64);
    mad[65] = port;
  }
  if (node.leaves_port_select_at_zero) mad[65] = 0;
  return true;
}

Result<> FakeSubnet::send(const mgmt::Destination& to, Bytes mad, Duration /*timeout*/) {
  Octets reply = requests.emplace_back(mad.begin(), mad.end());
  const bool is_smp = mad[1] == 0x81;
  reply[3] = 0x81;
  if (mad[1] == 0x03) {
    answer_paths(reply);
  } else if (!(is_smp ? answer_smp(reply) : answer_counters(to, reply))) {
    return {};
  }
  for (auto& [delay, bytes] : network ? network(reply) : std::multimap<Duration, Octets>{{10us, reply}})
    pending_.emplace(now_ + delay, Reply{std::move(bytes), to.lid});

  const auto in_flight = [&](auto is_counted) {
    return static_cast<std::size_t>(std::ranges::count_if(
        pending_, [&](const auto& entry) { return is_counted(entry.second.from.value); }));
  };
  most_smps_in_flight =
      std::max(most_smps_in_flight, in_flight([](std::uint32_t lid) { return lid == 0xffff; }));
  most_others_in_flight =
      std::max(most_others_in_flight, in_flight([](std::uint32_t lid) { return lid != 0xffff; }));
  if (!is_smp)
    most_to_one_lid =
        std::max(most_to_one_lid, in_flight([&](std::uint32_t lid) { return lid == to.lid.value; }));
  return {};
}

Result<mgmt::Arrival> FakeSubnet::receive(Duration wait) {
  if (pending_.empty() || pending_.begin()->first > now_ + wait) {
    now_ += wait;
    return mgmt::Arrival{};
  }
  now_ = std::max(now_, pending_.begin()->first);
  delivered_ = std::move(pending_.extract(pending_.begin()).mapped());
  return mgmt::Arrival{mgmt::Arrival::Kind::mad, delivered_.mad, delivered_.from};
}

}  // namespace fabscope::test
