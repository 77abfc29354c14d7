#include "packets/dissect/dissect.h"

#include "packets/dissect/sflow.h"
#include "packets/dissect/transport.h"

namespace fabscope::packets {
namespace {

/// Tags, tunnels and IPv6 extension headers included. Real packets have fewer than half as many.
constexpr int kMaxHeaders = 32;

/// Walks the layers under the transport. Each step takes one header and names the next.
template <bool Detailed>
class Dissector {
 public:
  /// `sample` is where to go on in an sFlow datagram, or zero.
  Dissector(const Record& record, std::uint16_t sample, Packet& packet, Layers* layers)
      : packet_(packet),
        layers_(layers),
        cursor_(packet, layers, record.data, record.length),
        sample_(sample) {}

  void run(std::uint16_t link_type) {
    Next next = link(link_type);
    // The usual stack, spelled out so that it compiles to a straight line.
    if (next == Next::ethernet) next = ethernet();
    if (next == Next::ipv4) next = ipv4();
    if (next == Next::udp) next = udp();
    for (int headers = 0; next != Next::done; ++headers) {
      if (headers == kMaxHeaders) [[unlikely]] {
        cursor_.malformed("the headers nest more than 32 deep");
        return;
      }
      next = step(next);
    }
  }

 private:
  enum class Next : std::uint8_t {
    done,
    ethernet,
    vlan,
    service_vlan,
    ipv4,
    ipv6,
    ipv6_extension,
    udp,
    tcp,
    gre,
    mac_control,
    roce_v1,
    infiniband,
  };

  Next step(Next next) {
    switch (next) {
      case Next::ethernet: return ethernet();
      case Next::vlan: return vlan(wire::kVlan);
      case Next::service_vlan: return vlan(wire::kServiceVlan);
      case Next::ipv4: return ipv4();
      case Next::ipv6: return ipv6();
      case Next::ipv6_extension: return ipv6_extension();
      case Next::udp: return udp();
      case Next::tcp: return tcp();
      case Next::gre: return gre();
      case Next::mac_control: return mac_control();
      case Next::roce_v1: dissect_global(cursor_); break;
      case Next::infiniband: dissect_infiniband(cursor_); break;
      case Next::done: break;
    }
    return Next::done;
  }

  Next end_with(Content content) {
    packet_.content = content;
    return Next::done;
  }

  Next link(std::uint16_t link_type) {
    if (link_type == wire::link_type::kEthernet) [[likely]] {
      return Next::ethernet;
    }
    switch (link_type) {
      case wire::link_type::kInfiniband: return Next::infiniband;
      case wire::link_type::kErf: return erf();
      case wire::link_type::kLinuxCooked: return linux_cooked();
      case wire::link_type::kLinuxCooked2: return linux_cooked2();
      case wire::link_type::kRawIp:
      case wire::link_type::kIpv4:
      case wire::link_type::kIpv6: return raw_ip();
      case wire::link_type::kIpoib: return end_with(Content::ipoib);
      default: return end_with(Content::other_link);
    }
  }

  /// The record's own time and lengths are finer than those of a pcap file around it.
  Next erf() {
    const Bytes record = cursor_.rest();
    const auto header = cursor_.template take<wire::kErf>();
    if (!header) return Next::done;
    const std::uint8_t type = header->template get<"types.type">();
    if (type != wire::kErfEthernet && type != wire::kErfInfiniband) return end_with(Content::other_link);

    for (bool more = header->template get<"types.ext_header">() != 0; more;) {
      const Bytes extension = cursor_.rest();
      if (!cursor_.skip(wire::kErfExtensionSize, "ERF extension")) return Next::done;
      more = (extension[0] & 0x80) != 0;
    }
    if (type == wire::kErfEthernet && !cursor_.skip(wire::kErfEthernetPadding, "ERF padding"))
      return Next::done;

    packet_.time = wire::erf_time(record);
    packet_.lost_before = header->template get<"lctr">();
    packet_.length = header->template get<"wlen">();
    cursor_.restart(packet_.length);
    packet_.captured = static_cast<std::uint32_t>(cursor_.rest().size());
    cursor_.seen_from(header->template get<"flags.cap">());
    return type == wire::kErfEthernet ? Next::ethernet : Next::infiniband;
  }

  Next linux_cooked() {
    const auto header = cursor_.template take<wire::kLinuxCooked>();
    if (!header) return Next::done;
    cursor_.seen_from(header->template get<"pkttype">());
    return by_ether_type(header->template get<"etype">());
  }

  Next linux_cooked2() {
    const auto header = cursor_.template take<wire::kLinuxCooked2>();
    if (!header) return Next::done;
    cursor_.seen_from(header->template get<"pkttype">());
    cursor_.seen_from(header->template get<"ifindex">());
    return by_ether_type(header->template get<"etype">());
  }

  Next raw_ip() { return !cursor_.rest().empty() && cursor_.rest()[0] >> 4 == 6 ? Next::ipv6 : Next::ipv4; }

  Next ethernet() {
    const auto header = cursor_.template take<wire::kEthernet>();
    if (!header) return Next::done;
    const std::uint16_t type = header->template get<"type">();
    if constexpr (Detailed) {
      if (type <= wire::ether_type::kLongestLength) layers_->back().layout = &wire::kEthernet8023;
    }
    packet_.src_mac = header->template get<"src">();
    packet_.src = Address::mac(packet_.src_mac);
    packet_.dst = Address::mac(header->template get<"dst">());
    packet_.dscp = kNoDscp;
    packet_.vlan_priority = kNoVlanPriority;
    return by_ether_type(type);
  }

  Next vlan([[maybe_unused]] const wire::Layout& layout) {
    const auto tag = cursor_.template take<wire::kVlan>();
    if constexpr (Detailed) layers_->back().layout = &layout;
    if (!tag) return Next::done;
    cursor_.seen_from(tag->template get<"id">());
    packet_.vlan_priority = tag->template get<"priority">();
    return by_ether_type(tag->template get<"etype">());
  }

  Next by_ether_type(std::uint16_t type) {
    if (type == wire::ether_type::kIpv4) [[likely]] {
      return Next::ipv4;
    }
    switch (type) {
      case wire::ether_type::kIpv6: return Next::ipv6;
      case wire::ether_type::kVlan:
      case wire::ether_type::kLegacyQinq: return Next::vlan;
      case wire::ether_type::kServiceVlan: return Next::service_vlan;
      case wire::ether_type::kRoce: return Next::roce_v1;
      case wire::ether_type::kMacControl: return Next::mac_control;
      case wire::ether_type::kBridged: return Next::ethernet;
      case wire::ether_type::kArp: return end_with(Content::arp);
      case wire::ether_type::kLldp: return end_with(Content::lldp);
      default: return end_with(Content::other_ethernet);
    }
  }

  Next mac_control() {
    const Bytes body = cursor_.rest();
    const auto header = wire::View<wire::kPause>::of(body);
    const std::uint16_t opcode = header ? header->template get<"opcode">() : wire::kPauseOpcode;
    if (opcode != wire::kPauseOpcode && opcode != wire::kPriorityPauseOpcode)
      return end_with(Content::other_ethernet);
    const bool whole = opcode == wire::kPauseOpcode
                           ? static_cast<bool>(cursor_.template take<wire::kPause>())
                           : static_cast<bool>(cursor_.template take<wire::kPriorityPause>());
    if (whole) packet_.payload = body;
    return end_with(Content::pause);
  }

  Next ipv4() {
    ip_header_ = cursor_.rest().data();
    framing_ = wire::Framing::roce_ipv4;
    const auto header = cursor_.template take<wire::kIpv4>();
    if (!header) return Next::done;
    const std::size_t header_size = std::size_t{header->template get<"hdr_words">()} * 4;
    if (header->template get<"version">() != 4 || header_size < wire::kIpv4.size) [[unlikely]] {
      cursor_.malformed("not an IPv4 header");
      return Next::done;
    }
    packet_.src = Address::ipv4(header->template get<"src">());
    packet_.dst = Address::ipv4(header->template get<"dst">());
    packet_.congestion_marked |= header->template get<"dsfield.ecn">() == wire::kCongestionExperienced;
    packet_.dscp = header->template get<"dsfield.dscp">();
    cursor_.seen_from(header->template get<"ttl">());
    cursor_.expect_at_least(std::max<std::size_t>(header->template get<"len">(), header_size) -
                            wire::kIpv4.size);
    if (!cursor_.skip(header_size - wire::kIpv4.size, "IPv4 options")) return Next::done;
    // RoCE is never fragmented, but a mirror's copy of it may be, and the first piece has the headers.
    if (header->template get<"frag_offset">() != 0) [[unlikely]] {
      return end_with(Content::other_ip);
    }
    if (header->template get<"flags.mf">() != 0) cursor_.expect_shortened();
    return by_ip_protocol(header->template get<"proto">());
  }

  Next ipv6() {
    ip_header_ = cursor_.rest().data();
    framing_ = wire::Framing::roce_ipv6;
    const auto header = cursor_.template take<wire::kIpv6>();
    if (!header) return Next::done;
    if (header->template get<"version">() != 6) {
      cursor_.malformed("not an IPv6 header");
      return Next::done;
    }
    packet_.src = Address::gid(header->template get<"src">());
    packet_.dst = Address::gid(header->template get<"dst">());
    packet_.congestion_marked |= header->template get<"tclass.ecn">() == wire::kCongestionExperienced;
    packet_.dscp = header->template get<"tclass.dscp">();
    cursor_.seen_from(header->template get<"hlim">());
    cursor_.expect_at_least(header->template get<"plen">());
    return by_ip_protocol(header->template get<"nxt">());
  }

  /// The next header, then a length in units of eight bytes that leaves out the first eight.
  Next ipv6_extension() {
    const Bytes header = cursor_.rest();
    if (!cursor_.skip(8, "IPv6 extension") || !cursor_.skip(std::size_t{header[1]} * 8, "IPv6 extension"))
      return Next::done;
    return by_ip_protocol(header[0]);
  }

  Next by_ip_protocol(std::uint8_t protocol) {
    if (protocol == wire::ip_protocol::kUdp) [[likely]] {
      return Next::udp;
    }
    switch (protocol) {
      case wire::ip_protocol::kTcp: return Next::tcp;
      case wire::ip_protocol::kIpv4: return Next::ipv4;
      case wire::ip_protocol::kIpv6: return Next::ipv6;
      case wire::ip_protocol::kGre: return Next::gre;
      case wire::ip_protocol::kIcmp:
      case wire::ip_protocol::kIcmpv6: return end_with(Content::icmp);
      case wire::ip_protocol::kHopByHop:
      case wire::ip_protocol::kRouting:
      case wire::ip_protocol::kDestinationOptions:
        return framing_ == wire::Framing::roce_ipv6 ? Next::ipv6_extension : end_with(Content::other_ip);
      default: return end_with(Content::other_ip);
    }
  }

  /// Only the destination port says what a datagram is: RoCE's source port is a hash.
  Next udp() {
    const auto header = cursor_.template take<wire::kUdp>();
    if (!header) return Next::done;
    packet_.src_port = header->template get<"srcport">();
    packet_.dst_port = header->template get<"dstport">();
    if (packet_.dst_port == wire::kVxlanPort) {
      return cursor_.template take<wire::kVxlan>() ? Next::ethernet : Next::done;
    }
    const std::size_t length = header->template get<"length">();
    if (packet_.dst_port != wire::kRocePort) [[unlikely]] {
      if (packet_.dst_port == wire::kGenevePort) return geneve();
      const bool is_sflow = packet_.dst_port == wire::kSflowPort && length > wire::kUdp.size;
      return is_sflow && !packet_.is_sample() ? sflow(length - wire::kUdp.size) : end_with(Content::udp);
    }
    if (length < wire::kUdp.size) [[unlikely]] {
      cursor_.malformed("the UDP length is less than its header");
    } else if (cursor_.limit(length - wire::kUdp.size, "the UDP length exceeds the frame")) {
      dissect_transport(cursor_, framing_, ip_header_);
    }
    return end_with(Content::rdma);
  }

  Next geneve() {
    const auto header = cursor_.template take<wire::kGeneve>();
    if (!header || !cursor_.skip(std::size_t{header->template get<"option_words">()} * 4, "Geneve options"))
      return Next::done;
    return by_ether_type(header->template get<"proto_type">());
  }

  /// Goes on into one of the datagram's samples.
  Next sflow(std::size_t length) {
    const auto datagram = SflowDatagram::of(cursor_.rest(), length);
    if (!datagram) return end_with(Content::udp);
    const auto sample = datagram->sample_from(std::max<std::size_t>(sample_, datagram->header_size()));
    if (!sample) return end_with(Content::udp);
    cursor_.list(wire::kSflow, datagram->captured());
    if (const auto next = datagram->sample_from(sample->end))
      packet_.next_sample = static_cast<std::uint16_t>(next->start);
    packet_.status = sample->status;
    packet_.problem = sample->problem;
    if (sample->status != Status::ok) return end_with(Content::udp);

    cursor_.list(*sample->layer.layout, sample->layer.bytes);
    cursor_.list(wire::kSflowHeader, sample->description);
    cursor_.seen_from(datagram->agent());
    cursor_.seen_from(sample->source_index);
    cursor_.enter(sample->data, sample->length);
    packet_.sampling_rate = sample->sampling_rate;
    packet_.length = sample->length;
    packet_.captured = static_cast<std::uint32_t>(sample->data.size());
    packet_.src_port = packet_.dst_port = 0;
    packet_.congestion_marked = false;
    packet_.vlan_priority = kNoVlanPriority;
    switch (sample->protocol) {
      case wire::sflow_protocol::kEthernet: return Next::ethernet;
      case wire::sflow_protocol::kIpv4: return Next::ipv4;
      case wire::sflow_protocol::kIpv6: return Next::ipv6;
      default: return end_with(Content::other_link);
    }
  }

  Next tcp() {
    const Bytes segment = cursor_.rest();
    const auto header = wire::View<wire::kTcp>::of(segment);
    cursor_.list(wire::kTcp, up_to(segment, wire::kTcp.size));
    if (!header) return end_with(Content::tcp);
    packet_.src_port = header->template get<"srcport">();
    packet_.dst_port = header->template get<"dstport">();
    const std::string_view data =
        as_text(after(segment, std::size_t{header->template get<"hdr_words">()} * 4));
    const bool mpa = data.starts_with("MPA ID Req Frame") || data.starts_with("MPA ID Rep Frame");
    return end_with(mpa ? Content::iwarp : Content::tcp);
  }

  Next gre() {
    const auto header = cursor_.template take<wire::kGre>();
    if (!header) return Next::done;
    const std::size_t sequenced = header->template get<"flags.sequence_number">();
    const std::size_t options =
        sequenced + header->template get<"flags.checksum">() + header->template get<"flags.key">();
    if (!cursor_.skip(4 * options, "GRE")) return Next::done;

    // Whatever comes in GRE is taken for a mirror's copy, whose own congestion says nothing of the original.
    cursor_.expect_shortened();
    packet_.congestion_marked = false;
    packet_.vlan_priority = kNoVlanPriority;
    switch (const std::uint16_t type = header->template get<"proto">(); type) {
      case wire::ether_type::kErspan:
        return sequenced != 0 ? erspan2() : Next::ethernet;  // type I has no header
      case wire::ether_type::kErspan3: return erspan3();
      case wire::ether_type::kNvidiaMirror:
        return cursor_.skip(wire::kNvidiaMirrorHeaderSize, "NVIDIA's mirror header") ? Next::ethernet
                                                                                     : Next::done;
      default: return by_ether_type(type);
    }
  }

  Next erspan2() {
    const auto header = cursor_.template take<wire::kErspan2>();
    if (!header) return Next::done;
    cursor_.seen_from(header->template get<"spanid">());
    return Next::ethernet;
  }

  Next erspan3() {
    const auto header = cursor_.template take<wire::kErspan3>();
    if (!header || !cursor_.skip(header->template get<"o">() != 0 ? 8 : 0, "ERSPAN subheader"))
      return Next::done;
    cursor_.seen_from(header->template get<"spanid">());
    cursor_.seen_from(header->template get<"direction">());
    switch (header->template get<"ft">()) {
      case 0: return Next::ethernet;
      case 2: return raw_ip();
      default: return end_with(Content::other_ip);
    }
  }

  Packet& packet_;
  Layers* layers_;
  Cursor<Detailed> cursor_;
  std::uint16_t sample_;
  const std::uint8_t* ip_header_ = nullptr;
  wire::Framing framing_ = wire::Framing::roce_ipv4;
};

template <bool Detailed>
[[gnu::flatten]] void dissect_record(const Record& record, std::uint64_t frame, std::uint16_t sample,
                                     Packet& packet, Layers* layers) {
  // A copy of a constant is a few vector moves; GCC clears a fresh Packet with a slow `rep stos`.
  static constinit Packet blank;  // NOLINT(misc-const-correctness): as a constant it is folded into that too
  packet = blank;
  packet.frame = frame;
  packet.time = record.time;
  packet.length = record.length;
  packet.captured = static_cast<std::uint32_t>(record.data.size());
  packet.interface = record.interface;
  packet.vantage = record.interface;
  Dissector<Detailed>(record, sample, packet, layers).run(record.link_type);
}

}  // namespace

void dissect(const Record& record, std::uint64_t frame, Packet& packet) {
  dissect_record<false>(record, frame, 0, packet, nullptr);
}

void dissect(const Record& record, std::uint64_t frame, Packet& packet, Layers& layers) {
  layers.clear();
  dissect_record<true>(record, frame, 0, packet, &layers);
}

void dissect_next(const Record& record, Packet& packet) {
  dissect_record<false>(record, packet.frame, packet.next_sample, packet, nullptr);
  packet.lost_before = 0;
}

void dissect_next(const Record& record, Packet& packet, Layers& layers) {
  layers.clear();
  dissect_record<true>(record, packet.frame, packet.next_sample, packet, &layers);
  packet.lost_before = 0;
}

}  // namespace fabscope::packets
