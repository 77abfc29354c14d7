#include <fmt/core.h>

#include <charconv>

#include "packets/file/container.h"
#include "packets/file/pcap_format.h"

namespace fabscope::packets {
namespace {

using namespace pcapng;

constexpr std::size_t kLargestBlock = std::size_t{16} << 20;
constexpr std::size_t kMaxInterfaces = 65'536;
constexpr std::uint64_t kNanosecondsPerSecond = 1'000'000'000;

struct Interface {
  [[nodiscard]] Time time(std::uint64_t ticks) const {
    // The two usual resolutions divide by a constant, which is several times quicker.
    if (ticks_per_second == kNanosecondsPerSecond) {
      return time_from((ticks / kNanosecondsPerSecond) + offset_seconds, ticks % kNanosecondsPerSecond);
    }
    if (ticks_per_second == 1'000'000)
      return time_from((ticks / 1'000'000) + offset_seconds, ticks % 1'000'000 * 1000);
    const auto fraction = static_cast<__uint128_t>(ticks % ticks_per_second) * kNanosecondsPerSecond;
    return time_from((ticks / ticks_per_second) + offset_seconds,
                     static_cast<std::uint64_t>(fraction / ticks_per_second));
  }

  std::uint16_t link_type = 0;
  std::uint32_t snap_length = 0;
  std::uint64_t ticks_per_second = 1'000'000;
  std::uint64_t offset_seconds = 0;  ///< signed in the file; adding it wraps to the right sum
  std::optional<std::uint64_t> speed;
  // A writer may report its drops with each packet, as a running total, or both.
  std::optional<std::uint64_t> drops_by_packet;
  std::optional<std::uint64_t> drops_in_total;
};

/// Zero for a resolution too fine for 64 bits.
std::uint64_t ticks_per_second(std::uint8_t resolution) {
  const std::uint64_t base = (resolution & 0x80) != 0 ? 2 : 10;
  std::uint64_t ticks = 1;
  for (unsigned power = resolution & 0x7fU; power > 0; --power) {
    if (__builtin_mul_overflow(ticks, base, &ticks)) return 0;
  }
  return ticks;
}

std::optional<std::endian> section_order(Bytes block) {
  if (load<std::uint32_t>(block.data(), std::endian::little) != kSectionBlock) return std::nullopt;
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    if (load<std::uint32_t>(block.data() + 8, order) == kByteOrderMagic) return order;
  }
  return std::nullopt;
}

class Pcapng final : public Container {
 public:
  Progress parse(Bytes window, std::vector<Record>& records) override {
    Bytes rest = window;
    const auto stop = [&](std::size_t needed, std::string damage = {}) {
      return Progress{window.size() - rest.size(), needed, std::move(damage)};
    };
    while (rest.size() >= kBlockOverhead) {
      order_ = section_order(rest).value_or(order_);
      const std::uint32_t size = word(rest, 4);
      if (size > kLargestBlock) {
        return stop(0, fmt::format("a block claims {} bytes, above the limit of {}", size, kLargestBlock));
      }
      if (size < kBlockOverhead || size % 4 != 0)
        return stop(0, fmt::format("a block claims {} bytes", size));
      if (rest.size() < size) return stop(size);
      if (word(rest, size - 4) != size) return stop(0, "a block's two lengths differ");

      const std::string_view damage =
          read_block(word(rest, 0), rest.subspan(8, size - kBlockOverhead), records);
      if (!damage.empty()) return stop(0, std::string(damage));
      rest = rest.subspan(size);
    }
    return stop(kBlockOverhead);
  }

  [[nodiscard]] Probe probe(Bytes bytes) const override {
    const std::uint32_t type = word(bytes, 0);
    const std::uint32_t size = word(bytes, 4);
    const bool known =
        type == kSectionBlock || type == kInterfaceBlock || type == kSimplePacketBlock ||
        ((type == kPacketBlock || type == kStatisticsBlock) && word(bytes, 8) < interfaces_.size());
    return {known && size >= kProbeSize && size % 4 == 0 && size <= 2 * kLargestRecord, size};
  }

  [[nodiscard]] std::optional<std::uint64_t> dropped() const override {
    std::optional<std::uint64_t> total;
    if (left_out_between_ > 0) total = left_out_between_;
    for (const Interface& interface : interfaces_) {
      if (const auto drops = std::max(interface.drops_by_packet, interface.drops_in_total))
        total = total.value_or(0) + *drops;
    }
    return total;
  }

  [[nodiscard]] std::uint64_t left_out_before() const override { return left_out_before_; }

  [[nodiscard]] std::optional<std::uint64_t> link_speed(std::uint16_t interface) const override {
    return interface < interfaces_.size() ? interfaces_[interface].speed : std::nullopt;
  }

  [[nodiscard]] bool has_one_link_type() const override { return false; }

 private:
  [[nodiscard]] std::uint16_t half(Bytes bytes, std::size_t offset) const {
    return load<std::uint16_t>(bytes.data() + offset, order_);
  }
  [[nodiscard]] std::uint32_t word(Bytes bytes, std::size_t offset) const {
    return load<std::uint32_t>(bytes.data() + offset, order_);
  }

  /// Calls `visit(code, bytes)` for each.
  template <typename Visit>
  void for_each_option(Bytes options, Visit visit) const {
    while (options.size() >= 4 && half(options, 0) != kEndOfOptions) {
      const std::size_t size = half(options, 2);
      if (options.size() < 4 + size) return;
      visit(half(options, 0), options.subspan(4, size));
      options = after(options, 4 + padded(size));
    }
  }

  /// Calls `visit(code, value)` for each option that is a number of one or eight bytes.
  template <typename Visit>
  void for_each_number(Bytes options, Visit visit) const {
    for_each_option(options, [&](std::uint16_t code, Bytes value) {
      if (value.size() == 1) visit(code, std::uint64_t{value[0]});
      if (value.size() == 8) visit(code, load<std::uint64_t>(value.data(), order_));
    });
  }

  void read_section(Bytes body) {
    constexpr std::size_t kFieldsSize = 16;
    section_start_ = interfaces_.size();
    for_each_option(after(body, kFieldsSize), [&](std::uint16_t code, Bytes value) {
      const std::string_view text = as_text(value);
      if (code != kComment || !text.starts_with(kLeftOutComment)) return;
      std::uint64_t count = 0;
      std::from_chars(text.data() + kLeftOutComment.size(), text.data() + text.size(), count);
      (interfaces_.empty() ? left_out_before_ : left_out_between_) += count;
    });
  }

  // Each of these gives what is wrong with the block, or nothing.

  std::string_view read_block(std::uint32_t type, Bytes body, std::vector<Record>& records) {
    switch (type) {
      case kPacketBlock:
      case kObsoletePacketBlock: return read_packet(type, body, records);
      case kSimplePacketBlock: return read_simple_packet(body, records);
      case kInterfaceBlock: return read_interface(body);
      case kStatisticsBlock: return read_statistics(body);
      case kSectionBlock: read_section(body); return {};
      default: return {};
    }
  }

  std::string_view read_interface(Bytes body) {
    if (interfaces_.size() == kMaxInterfaces) return "there are more interfaces than the limit of 65536";
    // Even a bad one takes its number, or every later interface would be mistaken for its neighbour.
    Interface& interface = interfaces_.emplace_back();
    if (body.size() < 8) return "an interface block is too short";
    interface.link_type = half(body, 0);
    interface.snap_length = word(body, 4);
    std::string_view damage;
    for_each_number(body.subspan(8), [&](std::uint16_t code, std::uint64_t value) {
      if (code == kTimeOffset) interface.offset_seconds = value;
      if (code == kInterfaceSpeed && value != 0) interface.speed = value;
      if (code != kTimeResolution) return;
      const std::uint64_t ticks = ticks_per_second(static_cast<std::uint8_t>(value));
      if (ticks == 0) damage = "an interface's time resolution is too fine";
      if (ticks != 0) interface.ticks_per_second = ticks;
    });
    return damage;
  }

  std::string_view read_packet(std::uint32_t type, Bytes body, std::vector<Record>& records) {
    if (body.size() < kPacketFieldsSize) return "a packet block is too short";
    const std::size_t index = section_start_ + (type == kPacketBlock ? word(body, 0) : half(body, 0));
    const std::uint32_t captured = word(body, 12);
    if (index >= interfaces_.size()) return "a packet names an interface that is not described";
    if (captured > body.size() - kPacketFieldsSize) return "a packet is longer than its block";
    if (captured > kLargestRecord) return "a packet is above the limit of 262144 bytes";

    Interface& interface = interfaces_[index];
    latest_time_ = interface.time((std::uint64_t{word(body, 4)} << 32) | word(body, 8));
    records.push_back({latest_time_, body.subspan(kPacketFieldsSize, captured),
                       std::max(word(body, 16), captured), interface.link_type,
                       static_cast<std::uint16_t>(index)});
    for_each_number(after(body, kPacketFieldsSize + padded(captured)),
                    [&](std::uint16_t code, std::uint64_t value) {
                      if (code == kPacketDropCount)
                        interface.drops_by_packet = interface.drops_by_packet.value_or(0) + value;
                    });
    return {};
  }

  /// Such a packet has no time of its own, and takes that of the last one that had.
  std::string_view read_simple_packet(Bytes body, std::vector<Record>& records) {
    if (body.size() < 4) return "a packet block is too short";
    if (section_start_ == interfaces_.size()) return "a packet comes before any interface";
    const Interface& interface = interfaces_[section_start_];
    const std::uint32_t length = word(body, 0);
    const std::uint32_t snap_length = interface.snap_length == 0 ? kLargestRecord : interface.snap_length;
    records.push_back({latest_time_, up_to(body.subspan(4), std::min({length, snap_length, kLargestRecord})),
                       length, interface.link_type, static_cast<std::uint16_t>(section_start_)});
    return {};
  }

  std::string_view read_statistics(Bytes body) {
    if (body.size() < 12) return "a statistics block is too short";
    const std::size_t index = section_start_ + word(body, 0);
    if (index >= interfaces_.size()) return "statistics name an interface that is not described";
    std::optional<std::uint64_t> drops;
    for_each_number(body.subspan(12), [&](std::uint16_t code, std::uint64_t value) {
      if ((code == kInterfaceDrops || code == kSystemDrops) && value != UINT64_MAX)
        drops = drops.value_or(0) + value;
    });
    if (drops) interfaces_[index].drops_in_total = drops;
    return {};
  }

  std::endian order_ = std::endian::little;
  std::vector<Interface> interfaces_;  ///< of all sections so far
  std::size_t section_start_ = 0;
  Time latest_time_;
  std::uint64_t left_out_before_ = 0;
  std::uint64_t left_out_between_ = 0;  ///< where `cat` has joined parts
};

}  // namespace

std::unique_ptr<Container> recognise_pcapng(Bytes start) {
  return section_order(start) ? std::make_unique<Pcapng>() : nullptr;
}

}  // namespace fabscope::packets
