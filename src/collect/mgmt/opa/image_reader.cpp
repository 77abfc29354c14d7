#include "collect/mgmt/opa/image_reader.h"

#include <map>

#include "base/os/interrupt.h"

namespace fabscope::mgmt {
namespace {

using wire::By;

constexpr std::uint16_t kNoGroup = 0x0b00;

class ImageReader {
 public:
  ImageReader(const Administrator& pa, const Image& image, const PortChoice& choice)
      : pa_(pa), choice_(choice), reading_{image} {}

  Result<std::optional<ImageReading>> read() && {
    Result<> done = list_ports();
    if (done && choice_.with_peers) done = pair_ports();
    if (done && choice_.choose) done = choose_ports();
    if (done) done = read_counters();
    if (gone_) return std::nullopt;
    if (!done) return fail(done.error());
    return std::move(reading_);
  }

 private:
  /// For an image that it no longer has, the PA may serve the merged one on disk that holds it.
  bool check_image(const Reply& reply, const wire::Layout& layout) {
    gone_ |= reply.status == wire::opa::pa_status::kNoImage ||
             (!reply.records.empty() &&
              read_number(layout["image"], layout.order, reply.records[0]) != reading_.image.number);
    return !gone_;
  }

  Result<wire::RecordTable> group_table(const wire::RecordType& type) {
    Reply reply =
        pa_.ask(wire::Request(type).where(By::group, as_bytes(choice_.group)).where({reading_.image.number}));
    if (!check_image(reply, *type.layout)) return fail("the image has gone");
    if (reply.status == kNoGroup) return unknown_group();
    if (reply.failure && reply.status != wire::opa::pa_status::kNoRecords) return fail(*reply.failure);
    return std::move(reply.records);
  }

  [[nodiscard]] tl::unexpected<Error> unknown_group() const {
    const Reply groups = pa_.ask(wire::Request(wire::opa::kGroupList));
    std::string names;
    for (const auto group : groups.records.views<wire::opa::kGroupName>())
      names.append(names.empty() ? "; it has " : ", ").append(padded_text(group.get<"name">()));
    return fail("the PA has no such group as '{}'{}", choice_.group, names);
  }

  Result<> list_ports() {
    const Result<wire::RecordTable> table = group_table(wire::opa::kGroupPorts);
    if (!table) return fail(table.error());
    for (const auto port : table->views<wire::opa::kGroupPort>()) {
      reading_.ports.push_back({{port.get<"node_guid">()},
                                std::string(padded_text(port.get<"description">())),
                                {port.get<"lid">()},
                                port.get<"port">()});
    }
    return {};
  }

  Result<> pair_ports() {
    std::map<std::pair<std::uint32_t, unsigned>, std::size_t> places;
    for (std::size_t index = 0; index < reading_.ports.size(); ++index)
      places[{reading_.ports[index].lid.value, reading_.ports[index].number}] = index;
    const Result<wire::RecordTable> table = group_table(wire::opa::kGroupLinks);
    if (!table) return fail(table.error());
    for (const auto link : table->views<wire::opa::kGroupLink>()) {
      const auto from = places.find({link.get<"from_lid">(), link.get<"from_port">()});
      const auto to = places.find({link.get<"to_lid">(), link.get<"to_port">()});
      if (from == places.end() || to == places.end()) continue;
      reading_.ports[from->second].peer = to->second;
      reading_.ports[to->second].peer = from->second;
    }
    return {};
  }

  Result<> choose_ports() {
    std::vector<ImagePort>& ports = reading_.ports;
    const Result<std::vector<std::size_t>> chosen = choice_.choose(ports);
    if (!chosen) return fail(chosen.error());

    std::map<std::size_t, std::size_t> new_places;
    for (const std::size_t index : *chosen) {
      new_places.emplace(index, 0);
      if (const std::optional<std::size_t> peer = ports.at(index).peer) new_places.emplace(*peer, 0);
    }
    std::vector<ImagePort> kept;
    for (auto& [old_place, new_place] : new_places) {
      new_place = kept.size();
      kept.push_back(std::move(ports[old_place]));
    }
    for (ImagePort& port : kept) {
      const auto peer = port.peer ? new_places.find(*port.peer) : new_places.end();
      port.peer = peer == new_places.end() ? std::nullopt : std::optional(peer->second);
    }
    ports = std::move(kept);
    return {};
  }

  Result<> read_counters() {
    wire::Request request(wire::opa::kPortCounters);
    request.where(By::flags, choice_.deltas ? wire::opa::kDeltaFlag : 0).where({reading_.image.number});
    pa_.ask_each(
        reading_.ports.size(),
        [&](std::size_t index) {
          return request.where(By::lid, reading_.ports[index].lid.value)
              .where(By::port, reading_.ports[index].number);
        },
        [&](std::size_t index, const Reply& reply) { return take(reading_.ports[index], reply); });
    if (interrupted()) return fail("interrupted");
    if (fatal_error_) return fail(*fatal_error_);
    return {};
  }

  bool take(ImagePort& port, const Reply& reply) {
    namespace status = wire::opa::pa_status;
    constexpr unsigned kMaxTimeoutsInARow = 3;
    if (!check_image(reply, wire::opa::kCounters)) return false;
    timeouts_in_a_row_ = reply.arrived ? 0 : timeouts_in_a_row_ + 1;
    if (timeouts_in_a_row_ == kMaxTimeoutsInARow) fatal_error_ = reply.failure;

    if (reply.status == status::kNoPort || reply.status == status::kPortSkipped ||
        reply.status == status::kPortSilent) {
      port.status = reply.status;
    } else if (reply.failure) {
      count_bad(port, reply.failure->message);
    } else if (const auto counters = *wire::View<wire::opa::kCounters>::of(reply.records[0]);
               counters.get<"lid">() != port.lid.value || counters.get<"port">() != port.number) {
      count_bad(port, fmt::format("the PA's reply was about port {} of LID {}", counters.get<"port">(),
                                  counters.get<"lid">()));
    } else {
      port.record.assign(counters.bytes().begin(), counters.bytes().end());
    }
    return !fatal_error_;
  }

  void count_bad(const ImagePort& port, std::string_view why) {
    if (reading_.bad_replies++ == 0)
      reading_.first_bad_reply = {fmt::format("{}[{}]: {}", port.description, port.number, why)};
  }

  const Administrator& pa_;
  const PortChoice& choice_;
  ImageReading reading_;
  bool gone_ = false;
  unsigned timeouts_in_a_row_ = 0;
  std::optional<Error> fatal_error_;
};

}  // namespace

Result<std::optional<ImageReading>> read_image(const Administrator& pa, const Image& image,
                                               const PortChoice& choice) {
  return ImageReader(pa, image, choice).read();
}

}  // namespace fabscope::mgmt
