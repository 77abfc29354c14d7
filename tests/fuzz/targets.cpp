#include "fuzz/targets.h"

#include <fstream>
#include <set>

#include "fuzz/promise.h"
#include "input/memory_source.h"
#include "packets/file/reader.h"
#include "packets/trace/trace.h"
#include "packets/view/columns.h"
#include "packets/view/details.h"
#include "packets/view/filter.h"
#include "packets/view/summary.h"
#include "page/page.h"
#include "report/json.h"
#include "report/text.h"
#include "support/recording.h"
#include "support/scratch_file.h"
#include "wire/cm.h"
#include "wire/link.h"
#include "wire/ucx_address.h"

namespace fabscope::fuzz {
namespace {

void show(const packets::Decoded& decoded) {
  TextBuffer line;
  packets::append_summary(line, decoded);
  stays_one_line(line.view());
  const model::DecodedPacket details = packets::details_of(decoded);
  has_no_controls_but("\n", report::fields_text(details, {}));
  stays_one_line(report::packet_json(details));
}

/// The flows that are drawn come from a second reading, which needs a real file.
void draw(const test::Outcome& outcome, Bytes file) {
  static const test::ScratchFile kCopy;
  const std::vector<const model::Flow*> flows = page::flows_to_draw(*outcome.evidence, outcome.verdict);
  std::vector<model::FlowTrace> traces;
  if (!flows.empty()) {
    std::ofstream(kCopy.path()) << as_text(file);
    traces = packets::trace_flows(outcome.capture(), std::array{input::DeferredFile::on_disk(kCopy.path())},
                                  flows);
  }
  for (const model::FlowTrace& trace : traces)
    promise(!trace.obstacle, "a second reading finds what the first did");
  stays_text(page::render({*outcome.evidence, outcome.verdict, traces, {}, "1"}));
}

void check_and_report(const test::Buffer& file) {
  const test::Outcome outcome = test::check({file});
  if (outcome.evidence->captures.empty()) return;
  const model::CaptureStats& stats = outcome.capture().stats;
  std::uint64_t in_flows = 0;
  for (const model::Flow& flow : outcome.capture().flows) {
    in_flows += flow.packets();
    promise(flow.sequence.retransmitted + flow.sequence.duplicates.count <= flow.request_packets,
            "no more is resent than was sent");
    promise(flow.goodput_bytes <= flow.payload_bytes, "goodput is part of the payload");
  }
  promise(in_flows + stats.copies + stats.rdma_unread + stats.strays == stats.rdma,
          "every RDMA packet is accounted for");

  std::set<std::string> ids;
  for (const model::Finding& finding : outcome.verdict.findings)
    promise(ids.insert(finding.id).second, "findings have distinct ids");
  has_no_controls_but("\n", report::verdict_text(outcome.verdict, {.width = 60}));
  has_no_controls_but("\n", report::flows_text(outcome.capture(), {}));
  const auto sink = [](std::string_view text) { has_no_controls_but("\n", text); };
  report::write_verdict_json(outcome.verdict, sink);
  report::write_flows_json(*outcome.evidence, sink);
  draw(outcome, file);
}

/// A packet with most kinds of field, for filters and columns to be tried on.
template <typename Use>
void with_sample(Use use) {
  static const test::Buffer kFrame =
      test::frame_of({.opcode = test::op::kUdSendOnly, .size = 64, .q_key = wire::kUcxQkey});
  packets::Decoder decoder({});
  use(decoder.decode({{}, kFrame, static_cast<std::uint32_t>(kFrame.size()), wire::link_type::kEthernet}));
}

test::Buffer datagram_payload(Bytes bytes, bool management) {
  if (!management) {
    const unsigned endpoint = bytes[7] % 4;
    test::Buffer payload =
        test::header(wire::kUcx, {{"dest_ep", endpoint == 3 ? wire::kUcxNoEndpoint : endpoint},
                                  {"psn", bytes[2]},
                                  {"ack_psn", bytes[3]}});
    payload[3] = bytes[4];
    return test::joined({payload, test::header(wire::kUcxControl, {{"type", bytes[7] / 4 % 4}})});
  }
  test::Buffer mad = test::header(
      wire::kMad, {{"mgmtclass", wire::mad_class::kConnection}, {"attributeid", 0x10 + (bytes[4] % 9)}});
  mad.resize(wire::kMadSize);
  for (const std::size_t offset : {3U, 7U}) mad[wire::kMad.size + offset] = bytes[3] % 2;
  mad[wire::kMad.size + 11] = bytes[2];
  for (const std::size_t offset : {14U, 34U}) mad[wire::kMad.size + offset] = bytes[7] % 3 + 2;
  return mad;
}

}  // namespace

void capture(Bytes input) {
  constexpr std::size_t kMaxShown = 64;
  constexpr std::size_t kMaxTracked = 20'000;  // a compressed input may hold any number
  auto reader = packets::Reader::open(std::make_unique<input::MemorySource>(input), "input");
  if (!reader) return;
  packets::Decoder decoder({});
  std::size_t count = 0;
  while (!reader->peek().empty()) {
    for (const packets::Record& record : reader->next()) {
      promise(record.data.size() <= record.length, "no more is captured than was on the wire");
      if (++count <= kMaxShown) show(decoder.decode(record));
    }
    if (count > kMaxTracked) return;
  }
  check_and_report({input.begin(), input.end()});
}

void packet(Bytes input) {
  using namespace wire::link_type;
  constexpr std::array kLinkTypes{kEthernet, kInfiniband, kErf, kLinuxCooked, kLinuxCooked2, kRawIp};
  if (input.size() < 2) return;
  const Bytes data = input.subspan(2);
  packets::Decoder decoder({.all_rc_is_ucx = true});
  const packets::Record record{{},
                               data,
                               static_cast<std::uint32_t>(data.size() + input[1]),
                               kLinkTypes.at(input[0] % kLinkTypes.size())};
  std::size_t count = 0;
  for (const auto* decoded = &decoder.decode(record); decoded != nullptr;
       decoded = decoder.decode_next(record)) {
    promise(++count <= 1 + (data.size() / 8), "each further packet of a record takes some of its bytes");
    promise(decoded->packet.captured <= decoded->packet.length, "no more is captured than was on the wire");
    show(*decoded);
  }
}

void traffic(Bytes input) {
  using namespace test::op;
  constexpr std::array kOpcodes{
      kSendOnly,       kWriteFirst,   kWriteMiddle,  kWriteLast, kRead, kResponseFirst,
      kResponseMiddle, kResponseLast, kResponseOnly, kAck,       kAck,  kAck,
      kUcSendOnly,     kUdSendOnly,   kUdSendOnly,   kCnp};
  constexpr std::array<std::uint8_t, 8> kSyndromes{0x1f, 0x1f, 0x1f, 0x60, 0x60, 0x2e, 0x61, 0x47};
  constexpr std::array<Duration, 8> kPauses{0us, 0us, 0us, 5us, 1ms, 50ms, 2s, -1s};
  test::Recording recording;
  for (; input.size() >= 8; input = input.subspan(8)) {
    const auto bits = [&](std::size_t byte, unsigned shift, unsigned count) {
      return (unsigned{input[byte]} >> shift) & ((1U << count) - 1);
    };
    test::Roce packet{.src = 1 + bits(0, 0, 1),
                      .dst = 1 + (bits(0, 1, 2) % 3),
                      .opcode = kOpcodes.at(bits(0, 4, 4)),
                      .qp = 1 + bits(1, 0, 2),
                      .psn = input[2] + (bits(1, 2, 3) == 7 ? input[3] * 0x10000U : 0),
                      .size = 256 * bits(4, 0, 2),
                      .ack_request = bits(0, 3, 1) != 0,
                      .syndrome = kSyndromes.at(bits(1, 5, 3)),
                      .msn = input[3],
                      .dma_length = input[4] * 40U,
                      .src_qp = 1 + bits(1, 0, 2),
                      .q_key = wire::kUcxQkey,
                      .port = static_cast<std::uint16_t>(bits(5, 0, 1)),
                      .ecn = static_cast<std::uint8_t>(bits(5, 1, 2))};
    if (packet.opcode == kUdSendOnly) packet.payload = datagram_payload(input, packet.qp == 1);
    test::Buffer frame = test::frame_of(packet);
    if (bits(5, 3, 3) == 7) frame.back() ^= 1;
    recording.wait(kPauses.at(bits(6, 0, 3)))
        .snap(bits(6, 3, 3) == 7 ? 54 + bits(6, 6, 2) : 1500)
        .add_frame(frame, bits(5, 6, 2) == 3 ? 1 : 0);
  }
  check_and_report(recording.file());
}

void filter(Bytes input) {
  const std::string text(as_text(input));
  const auto parsed = packets::Filter::parse(text);
  promise(parsed || !parsed.error().message.empty(), "a refusal has a reason");
  const auto negated = parsed ? packets::Filter::parse("not (" + text + ")") : parsed;
  if (!negated) return;
  with_sample([&](const packets::Decoded& decoded) {
    promise(parsed->matches(decoded) != negated->matches(decoded), "'not' inverts");
  });
}

void fields(Bytes input) {
  const auto columns = packets::Columns::parse({std::string(as_text(input))});
  if (!columns) return;
  TextBuffer line;
  with_sample([&](const packets::Decoded& decoded) { columns->append(line, decoded); });
  has_no_controls_but("\t", line.view());
}

void ucx_address(Bytes input) { stays_one_line(wire::ucx_address_text(input)); }

}  // namespace fabscope::fuzz
