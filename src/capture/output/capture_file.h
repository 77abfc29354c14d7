// One file of a capture: its format, its drop counts, and when its bytes go out.
#pragma once

#include "capture/output/spool.h"
#include "capture/output/spool_thread.h"
#include "model/live_capture.h"
#include "packets/file/writer.h"

namespace fabscope::capture {

struct FileFormat {
  packets::Writer::Format container = packets::Writer::Format::pcapng;
  bool compress = false;
  /// InfiniBand always goes into ERF records; with this, Ethernet does too.
  bool ethernet_as_erf = false;
  std::uint32_t snap_length = packets::kLargestRecord;
};

struct Buffering {
  /// The default stays in a core's own cache, and makes the cost of a system call vanish.
  std::size_t chunk_size = std::size_t{256} << 10;
  /// Write, and compress, on a second thread.
  bool threaded = false;
  /// Write a chunk only when it is full, or at the end.
  bool hold = false;
  /// When the capture is due to end, after which a pipe that is full is not waited for long.
  Spool::Instant stop_at = Spool::Instant::max();
};

class CaptureFile {
 public:
  /// `tap` must outlive the file. `left_out` counts the packets since the previous file.
  CaptureFile(Descriptor file, const FileFormat& format, const Buffering& buffering, const model::Tap& tap,
              std::uint64_t left_out);

  /// Writes the header, so that a reader need not wait for the first packet.
  void start(std::uint16_t link_type, std::uint16_t interface = 0);

  /// Fails if the format cannot hold the packet. A failure to write shows in `spool()`.
  Result<> add(const packets::Record& record);
  /// A count of zero makes the place known.
  void add_drops(model::DropPlace place, std::uint64_t count);
  /// Packets that the flight recorder passed over. To a reader they are gaps, just as drops are.
  void leave_out(std::uint64_t count);

  /// Before compression.
  [[nodiscard]] std::uint64_t size() const { return sent_ + writer_.pending().size(); }
  /// At most what `size` would come to if this were the last packet.
  [[nodiscard]] std::uint64_t size_with(const packets::Record& record) const;
  [[nodiscard]] std::uint64_t packets() const { return packets_; }

  /// Sends off what has been added, with the drop counts if they have grown.
  void flush();
  /// Afterwards `spool()` tells how many packets got there.
  void close();

  [[nodiscard]] const Spool& spool() const { return spool_; }

 private:
  [[nodiscard]] bool goes_into_erf(std::uint16_t link_type) const;
  [[nodiscard]] packets::Writer::Header header(std::uint16_t link_type) const;
  void add_statistics();
  void send();

  FileFormat format_;
  Buffering buffering_;
  const model::Tap& tap_;
  std::uint64_t left_out_;
  bool started_ = false;
  packets::Writer writer_;
  Chunk chunk_;
  std::uint64_t sent_ = 0;
  std::uint64_t packets_ = 0;

  model::Drops drops_;
  std::uint64_t left_out_within_ = 0;
  std::uint64_t drops_unrecorded_ = 0;
  Spool spool_;
  std::optional<SpoolThread> thread_;  ///< after the spool, which it uses
};

}  // namespace fabscope::capture
