// Where the chosen packets go: one file or a series of them, up to the limits.
#pragma once

#include "capture/output/capture_file.h"
#include "capture/output/file_maker.h"

namespace fabscope::capture {

struct OutputPlan {
  FileMaker::Plan files;
  FileFormat format;
  Buffering buffering;

  // Sizes are before compression. A file takes its first packet whatever its size.
  std::optional<std::uint64_t> max_packets;
  std::optional<std::uint64_t> max_bytes;
  /// With `max_bytes`: write the packet that passes the limit, as ibdump does, and stop after it.
  bool pass_max_bytes = false;
  std::optional<std::uint64_t> rotate_bytes;
  std::optional<Duration> rotate_time;
};

/// Counts every packet that it is given into the summary: as written, discarded or dropped.
class PacketOutput {
 public:
  /// `summary` must outlive it. A live source knows its `link_type` before the first packet.
  PacketOutput(OutputPlan plan, FileMaker maker, std::optional<std::uint16_t> link_type,
               model::CaptureSummary& summary);

  /// Begins a file unless one is open. `left_out` counts the packets that passed since the last that
  /// was added.
  void open(std::uint64_t left_out = 0);
  void close();
  /// After the last `close`: replaces the old file, if there is one and the capture `is_whole`. Otherwise the
  /// old file stays, and so does the new one if it has packets that cannot be had again.
  void conclude(bool is_whole, bool is_repeatable);

  void add(const packets::Record& record);
  /// For the open file's own count. Zero makes the place known, to later files too.
  void add_drops(model::DropPlace place, std::uint64_t count);
  void flush();

  /// Whether the limits are sure to let in so many more packets, with so many bytes of data in all.
  [[nodiscard]] bool has_room_for(std::uint64_t packets, std::uint64_t data_bytes) const;

  /// Why it takes no more.
  [[nodiscard]] std::optional<model::CaptureEnd> end() const { return end_; }
  [[nodiscard]] const std::string& file_name() const { return name_; }

 private:
  [[nodiscard]] bool has_failed() const;
  [[nodiscard]] bool is_due_to_rotate(const packets::Record& record) const;
  void make_room(const packets::Record& record);
  void turn_away();
  void fail_with(std::string message);

  OutputPlan plan_;
  FileMaker maker_;
  std::optional<std::uint16_t> link_type_;
  model::CaptureSummary& summary_;
  bool watches_size_;

  std::unique_ptr<CaptureFile> file_;
  std::string name_;
  Time file_start_;
  std::uint64_t bytes_before_ = 0;  ///< in earlier files
  model::Drops known_places_;
  std::optional<model::CaptureEnd> end_;
};

}  // namespace fabscope::capture
