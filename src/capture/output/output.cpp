#include "capture/output/output.h"

#include "packets/file/erf_record.h"

namespace fabscope::capture {

using model::CaptureEnd;
using model::DropPlace;

PacketOutput::PacketOutput(OutputPlan plan, FileMaker maker, std::optional<std::uint16_t> link_type,
                           model::CaptureSummary& summary)
    : plan_(std::move(plan)),
      maker_(std::move(maker)),
      link_type_(link_type),
      summary_(summary),
      watches_size_(plan_.max_bytes || plan_.rotate_bytes || plan_.rotate_time) {
  summary_.drops.add(DropPlace::output, 0);
  known_places_.add(DropPlace::output, 0);
}

bool PacketOutput::has_failed() const { return end_ == CaptureEnd::error || end_ == CaptureEnd::closed_pipe; }

void PacketOutput::fail_with(std::string message) {
  end_ = CaptureEnd::error;
  if (!summary_.error) summary_.error = std::move(message);
}

void PacketOutput::open(std::uint64_t left_out) {
  if (file_) return file_->leave_out(left_out);
  if (end_) return;
  auto made = maker_.next();
  if (!made) return fail_with(made.error().message);
  name_ = made->name;
  if (isatty(made->descriptor.get()) != 0)
    return fail_with(name_ + ": it is a terminal; pipe the packets on, or name a file");

  if (summary_.files.size() == plan_.files.keep) {
    summary_.files.erase(summary_.files.begin());
    ++summary_.files_removed;
  }
  file_ = std::make_unique<CaptureFile>(std::move(made->descriptor), plan_.format, plan_.buffering,
                                        summary_.tap, left_out);
  for (const DropPlace place : model::kDropPlaces) {
    if (known_places_.at(place)) file_->add_drops(place, 0);
  }
  if (link_type_) file_->start(*link_type_);
  if (file_->spool().failed()) close();
}

void PacketOutput::close() {
  if (!file_) return;
  file_->close();
  const Spool& spool = file_->spool();
  const std::uint64_t lost = file_->packets() - spool.packets();
  summary_.written -= lost;
  summary_.drops.add(DropPlace::output, lost);
  summary_.files.push_back({name_, spool.packets(), spool.size()});
  if (const auto& error = spool.error()) {
    fail_with(name_ + ": " + error->message);
  } else if (spool.failed() && !end_) {
    end_ = CaptureEnd::closed_pipe;
  }
  bytes_before_ += file_->size();
  file_.reset();
}

void PacketOutput::conclude(bool is_whole, bool is_repeatable) {
  HeldOutput* replacement = maker_.replacement();
  if (replacement == nullptr) return;
  if (is_whole) {
    const Result<> replaced = replacement->publish();
    if (replaced) return;
    summary_.error = replaced.error().message;
  }
  std::string note = name_ + " was left as it was, since this run is not whole";
  if (is_repeatable || summary_.written == 0) {
    summary_.discarded += std::exchange(summary_.written, 0);
    summary_.written_bytes = 0;
    summary_.files.clear();
  } else {
    note = replacement->keep_unfinished();
    summary_.files.back().name = replacement->scratch_path();
  }
  summary_.error = summary_.error ? *summary_.error + "; " + note : note;
}

bool PacketOutput::is_due_to_rotate(const packets::Record& record) const {
  return file_->packets() > 0 && ((plan_.rotate_bytes && file_->size_with(record) > *plan_.rotate_bytes) ||
                                  (plan_.rotate_time && record.time - file_start_ >= *plan_.rotate_time));
}

void PacketOutput::make_room(const packets::Record& record) {
  const bool rotates = is_due_to_rotate(record);
  if (plan_.max_bytes) {
    const std::uint64_t size = plan_.pass_max_bytes ? file_->size() : file_->size_with(record);
    // Another file costs another header and trailer.
    if (bytes_before_ + size + (rotates ? 2 * Spool::kLongestTrailer : 0) > *plan_.max_bytes) {
      end_ = CaptureEnd::size;
      return;
    }
  }
  if (rotates) {
    close();
    open();
  }
  if (file_ && file_->packets() == 0) file_start_ = record.time;
}

bool PacketOutput::has_room_for(std::uint64_t packets, std::uint64_t data_bytes) const {
  if (plan_.max_packets && summary_.written + packets > *plan_.max_packets) return false;
  if (!plan_.max_bytes) return true;
  const std::uint64_t around_each =
      packets::Writer(plan_.format.container).record_size(packets::ErfHeader::kLongest + 1);
  const std::uint64_t records = data_bytes + (packets * around_each);
  // A file is rotated no sooner than when it is half full, or else by a packet that fills half of the next.
  const std::uint64_t files =
      1 + (plan_.rotate_bytes ? std::min(packets, 2 * records / *plan_.rotate_bytes) : 0);
  return bytes_before_ + (file_ ? file_->size() : 0) + records + (files * 2 * Spool::kLongestTrailer) <=
         *plan_.max_bytes;
}

void PacketOutput::turn_away() {
  if (!has_failed()) {
    ++summary_.discarded;
    return;
  }
  summary_.drops.add(DropPlace::output, 1);
  add_drops(DropPlace::output, 1);
}

void PacketOutput::add(const packets::Record& record) {
  if (watches_size_ && !end_) make_room(record);
  if (end_) [[unlikely]] {
    return turn_away();
  }
  if (const Result<> added = file_->add(record); !added) [[unlikely]] {
    fail_with(name_ + ": " + added.error().message);
    return turn_away();
  }
  summary_.written_bytes += record.data.size();
  if (++summary_.written == plan_.max_packets) end_ = CaptureEnd::count;
}

void PacketOutput::add_drops(DropPlace place, std::uint64_t count) {
  known_places_.add(place, 0);
  if (file_) file_->add_drops(place, count);
}

void PacketOutput::flush() {
  if (!file_) return;
  file_->flush();
  if (end_) return;
  const Spool& spool = file_->spool();
  if (spool.failed()) {
    end_ = spool.error() ? CaptureEnd::error : CaptureEnd::closed_pipe;
  } else if (spool.abandoned()) {
    end_ = CaptureEnd::closed_pipe;
  } else if (plan_.pass_max_bytes && file_->size() > plan_.max_bytes) {
    end_ = CaptureEnd::size;
  }
}

}  // namespace fabscope::capture
