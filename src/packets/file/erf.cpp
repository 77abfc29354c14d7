#include "packets/file/container.h"
#include "wire/link.h"

namespace fabscope::packets {
namespace {

/// Bare ERF: records end to end, with no file header. Each goes on whole, as in a pcap file of link
/// type ERF, and the dissector takes the time and lengths from it.
class Erf final : public Container {
 public:
  Progress parse(Bytes window, std::vector<Record>& records) override {
    Bytes rest = window;
    while (const auto header = wire::View<wire::kErf>::of(rest)) {
      const std::size_t consumed = window.size() - rest.size();
      const std::uint16_t size = header->get<"rlen">();
      if (size < wire::kErf.size || !is_known(header->get<"types.type">()))
        return {consumed, 0, "not an ERF record"};
      if (rest.size() < size) return {consumed, size};
      if (header->get<"types.type">() != kPadding) {
        records.push_back({wire::erf_time(rest), rest.first(size), size, wire::link_type::kErf});
      }
      rest = rest.subspan(size);
    }
    return {window.size() - rest.size(), wire::kErf.size};
  }

  /// The format has no magic number, so the header must make sense as a whole.
  [[nodiscard]] Probe probe(Bytes bytes) const override {
    constexpr std::size_t kMaxOverhead = 256;  // header, extensions and padding
    const auto header = wire::View<wire::kErf>::of(bytes);
    if (!header) return {};
    const std::uint8_t type = header->get<"types.type">();
    const std::size_t size = header->get<"rlen">();
    const std::size_t wire_length = header->get<"wlen">();
    const bool fixed_size = (header->get<"flags">() & wire::kErfVariableLength) == 0;
    return {(type == wire::kErfEthernet || type == wire::kErfInfiniband || type == kMetadata) &&
                size > wire::kErf.size && wire_length > 0 &&
                (size <= wire_length + kMaxOverhead || (fixed_size && size % 8 == 0)),
            size};
  }

 private:
  static constexpr std::uint8_t kMetadata = 27;
  static constexpr std::uint8_t kPadding = 48;

  static bool is_known(std::uint8_t type) { return type >= 1 && type <= kPadding; }
};

}  // namespace

std::unique_ptr<Container> recognise_erf(Bytes start) {
  auto erf = std::make_unique<Erf>();
  return erf->probe(start).plausible ? std::move(erf) : nullptr;
}

}  // namespace fabscope::packets
