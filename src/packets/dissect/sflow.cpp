#include "packets/dissect/sflow.h"

#include <algorithm>
#include <functional>

namespace fabscope::packets {
namespace {

void mark_overrun(SflowSample& sample) {
  sample.status = Status::malformed;
  sample.problem = "the lengths in an sFlow sample do not add up";
}

/// Where the item that starts at `start` ends, with its padding.
std::size_t end_of_item(std::size_t start, wire::View<wire::kSflowTag> tag) {
  return start + wire::kSflowTag.size + ((std::size_t{tag.get<"length">()} + 3) / 4 * 4);
}

}  // namespace

std::optional<SflowDatagram> SflowDatagram::of(Bytes captured, std::size_t length) {
  captured = up_to(captured, length);
  const auto header = wire::View<wire::kSflow>::of(captured);
  if (!header || header->get<"version">() != wire::kSflowVersion ||
      header->get<"agent_type">() >= wire::kSflowAgentSizes.size()) {
    return std::nullopt;
  }
  const std::size_t size =
      wire::kSflow.size + wire::kSflowAgentSizes.at(header->get<"agent_type">()) + wire::kSflowContents.size;
  if (captured.size() < size) return std::nullopt;
  return SflowDatagram(captured, length, size);
}

std::uint32_t SflowDatagram::agent() const {
  const Bytes through_sub_agent =
      captured_.first(header_size_ - wire::kSflowContents.size + wire::kSflowContents["sub_agent"].end());
  return static_cast<std::uint32_t>(std::hash<std::string_view>()(as_text(through_sub_agent)));
}

/// Marks the sample as malformed if the header passes `end`, and as cut if the capture lacks it.
template <const wire::Layout& Header>
wire::MaybeView<Header> SflowDatagram::view(SflowSample& sample, std::size_t start, std::size_t end) const {
  if (start + Header.size > end) {
    mark_overrun(sample);
    return std::nullopt;
  }
  const auto header = wire::View<Header>::of(after(captured_, start));
  if (!header) {
    sample.status = Status::cut;
    sample.problem = "sFlow samples";
    sample.end = length_;
  }
  return header;
}

void SflowDatagram::read_header(SflowSample& sample, std::size_t start, std::size_t end) const {
  const auto header = view<wire::kSflowHeader>(sample, start, end);
  if (!header) return;
  const std::size_t data_start = start + wire::kSflowHeader.size;
  const std::uint32_t size = header->get<"header_length">();
  if (size > end - data_start) return mark_overrun(sample);
  const std::uint32_t frame_length = header->get<"frame_length">();
  sample.description = header->bytes();
  sample.protocol = header->get<"header_protocol">();
  sample.length = std::max(size, frame_length - std::min(frame_length, header->get<"stripped">()));
  sample.data = up_to(after(captured_, data_start), size);
}

/// False if the sample is sound and holds no packet header.
template <const wire::Layout& Kind>
bool SflowDatagram::read_flow_sample(SflowSample& sample) const {
  const auto header = view<Kind>(sample, sample.start, sample.end);
  if (!header) return true;
  sample.layer = {&Kind, up_to(after(captured_, sample.start), sample.end - sample.start)};
  sample.source_index = header->template get<"source_index">();
  sample.sampling_rate = std::max(header->template get<"sampling_rate">(), 1U);

  for (std::size_t start = sample.start + Kind.size; start < sample.end;) {
    const auto tag = view<wire::kSflowTag>(sample, start, sample.end);
    if (!tag) return true;
    const std::size_t end = end_of_item(start, *tag);
    if (end > sample.end) {
      mark_overrun(sample);
      return true;
    }
    if (tag->template get<"format">() == wire::sflow_format::kSampledHeader) {
      read_header(sample, start + wire::kSflowTag.size, end);
      return true;
    }
    start = end;
  }
  return false;
}

std::optional<SflowSample> SflowDatagram::sample_from(std::size_t offset) const {
  while (offset + wire::kSflowTag.size <= length_) {
    SflowSample sample{.start = offset, .end = length_};
    const auto tag = view<wire::kSflowTag>(sample, offset, length_);
    if (!tag) return sample;
    offset = end_of_item(offset, *tag);
    if (offset > length_) {
      mark_overrun(sample);
      return sample;
    }
    sample.end = offset;
    const std::uint32_t format = tag->get<"format">();
    if (format == wire::sflow_format::kFlowSample && read_flow_sample<wire::kSflowSample>(sample))
      return sample;
    if (format == wire::sflow_format::kExpandedFlowSample &&
        read_flow_sample<wire::kSflowExpandedSample>(sample))
      return sample;
  }
  return std::nullopt;
}

void blank_sflow_samples(MutableBytes datagram) {
  const auto header = SflowDatagram::of(datagram, datagram.size());
  for (std::size_t offset = header ? header->header_size() : 0; offset < datagram.size();) {
    const MutableBytes rest = datagram.subspan(offset);
    const auto tag = wire::View<wire::kSflowTag>::of(rest);
    const std::size_t size = tag ? std::min(end_of_item(0, *tag), rest.size()) : rest.size();
    const std::uint32_t length = tag ? tag->get<"length">() : 0;
    std::ranges::fill(rest.first(size), 0);
    if (tag) wire::write_number(wire::kSflowTag["length"], std::endian::big, rest, length);
    offset += size;
  }
}

}  // namespace fabscope::packets
