#include "capture/output/capture_file.h"

#include "packets/file/erf_record.h"

namespace fabscope::capture {

using model::DropPlace;
using packets::ErfHeader;
using Container = packets::Writer::Format;

CaptureFile::CaptureFile(Descriptor file, const FileFormat& format, const Buffering& buffering,
                         const model::Tap& tap, std::uint64_t left_out)
    : format_(format),
      buffering_(buffering),
      tap_(tap),
      left_out_(left_out),
      writer_(format.container),
      spool_(std::move(file), format.compress, buffering.stop_at) {}

bool CaptureFile::goes_into_erf(std::uint16_t link_type) const {
  return link_type == wire::link_type::kInfiniband ||
         (format_.ethernet_as_erf && link_type == wire::link_type::kEthernet);
}

packets::Writer::Header CaptureFile::header(std::uint16_t link_type) const {
  // libpcap cuts what is longer than the header says, and a stream may go on to bring InfiniBand.
  std::size_t longest = format_.snap_length;
  if (goes_into_erf(link_type) ||
      (tap_.method == model::CaptureMethod::stream && format_.container == Container::pcapng))
    longest = std::max(longest, std::min(longest, ErfHeader::kMaxData) + ErfHeader::kLongest);
  return {static_cast<std::uint32_t>(longest), true, tap_.name(), left_out_};
}

void CaptureFile::start(std::uint16_t link_type, std::uint16_t interface) {
  started_ = true;
  writer_ = packets::Writer(format_.container, header(link_type));
  // The first link type is never refused.
  static_cast<void>(
      writer_.describe(goes_into_erf(link_type) ? wire::link_type::kErf : link_type, interface));
  spool_.write({{writer_.pending().begin(), writer_.pending().end()}, writer_.pending().size()});
  sent_ = writer_.pending().size();
  writer_.clear_pending();
  if (buffering_.hold) writer_.reserve(buffering_.chunk_size + packets::kLargestRecord);
}

std::uint64_t CaptureFile::size_with(const packets::Record& record) const {
  const std::size_t header_size = !goes_into_erf(record.link_type)                 ? 0
                                  : record.link_type == wire::link_type::kEthernet ? ErfHeader::kLongest
                                                                                   : wire::kErf.size;
  return size() + writer_.record_size(header_size + record.data.size()) +
         (format_.container == Container::pcapng ? Spool::kLongestTrailer : 0);
}

Result<> CaptureFile::add(const packets::Record& record) {
  if (!started_) [[unlikely]] {
    start(record.link_type, record.interface);
  }
  if (goes_into_erf(record.link_type)) {
    // In pcap this is the only place for drops. What does not fit waits for the next record.
    const std::uint64_t lost =
        format_.container == Container::pcap ? std::min<std::uint64_t>(drops_unrecorded_, UINT16_MAX) : 0;
    drops_unrecorded_ -= lost;
    packets::Record wrapped = record;
    wrapped.data = up_to(record.data, ErfHeader::kMaxData);
    const ErfHeader erf(wrapped, static_cast<std::uint16_t>(lost));
    wrapped.link_type = wire::link_type::kErf;
    if (Result<> added = writer_.add(wrapped, erf.bytes()); !added) return added;
  } else if (Result<> added = writer_.add(record); !added) {
    return added;
  }
  ++packets_;
  chunk_.packet_ends.push_back(writer_.pending().size());
  if (writer_.pending().size() >= buffering_.chunk_size) send();
  return {};
}

void CaptureFile::add_drops(DropPlace place, std::uint64_t count) {
  drops_.add(place, count);
  drops_unrecorded_ += count;
}

void CaptureFile::leave_out(std::uint64_t count) {
  // Before the first packet, they are no gap within the file.
  if (packets_ == 0) return;
  left_out_within_ += count;
  drops_unrecorded_ += count;
}

void CaptureFile::add_statistics() {
  if (format_.container != Container::pcapng) return;
  packets::Writer::Statistics statistics{std::chrono::system_clock::now(), drops_.at(DropPlace::interface)};
  // That our own output lost nothing is no news while the sniffer before it cannot say.
  const std::uint64_t by_system =
      drops_.counted() + left_out_within_ - statistics.dropped_by_interface.value_or(0);
  if (by_system > 0 || drops_.at(DropPlace::kernel) || drops_.at(DropPlace::upstream))
    statistics.dropped_by_system = by_system;
  statistics.comment = "Dropped: " + tap_.drops_by_place(drops_);
  if (left_out_within_ > 0)
    statistics.comment += "; left out by the flight recorder: " + std::to_string(left_out_within_);
  writer_.add_statistics(statistics);
  drops_unrecorded_ = 0;
}

void CaptureFile::send() {
  if (writer_.pending().empty()) return;
  chunk_.size = writer_.pending().size();
  sent_ += chunk_.size;
  writer_.exchange_pending(chunk_.storage);
  if (buffering_.threaded) {
    // Not before now: a thread would keep the capabilities that it was born with.
    if (!thread_) thread_.emplace(spool_);
    thread_->exchange(chunk_);
  } else {
    spool_.write(chunk_);
  }
  writer_.exchange_pending(chunk_.storage);
  chunk_.packet_ends.clear();
}

void CaptureFile::flush() {
  // While the disk is behind, a chunk sent half empty would waste the room that bridges the wait.
  if (buffering_.hold || !started_ || (thread_ && thread_->is_busy())) return;
  if (drops_unrecorded_ > 0) add_statistics();
  send();
}

void CaptureFile::close() {
  if (!started_) start(wire::link_type::kEthernet);
  send();
  if (thread_) thread_->finish();
  drops_.add(DropPlace::output, packets_ - spool_.packets());
  add_statistics();
  spool_.finish(writer_.pending());
}

}  // namespace fabscope::capture
