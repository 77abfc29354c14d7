// A live source of packets, and what it reports to.
#pragma once

#include <memory>

#include "base/result.h"
#include "model/live_capture.h"
#include "packets/file/record.h"

namespace fabscope::capture {

enum class Direction : std::uint8_t { both, received, sent };

/// The longest that a source goes without asking whether to proceed.
inline constexpr std::chrono::milliseconds kTick{100};

class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  /// The record lives only for the call.
  virtual void take(const packets::Record& record) = 0;
  /// Since the last call. Zero says that the place can tell.
  virtual void count_dropped(model::DropPlace place, std::uint64_t count) = 0;
  virtual void count_filtered(std::uint64_t count) = 0;
  virtual void warn(const std::string& message) = 0;

  /// After each batch, and with `idle` after each tick in which nothing came. Once it is false, the
  /// source hands over what it still holds, and ends.
  virtual bool proceed(bool idle) = 0;
};

class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// Also after an error, the sink has had every packet and count that could be had.
  virtual Result<> run(Sink& sink) = 0;

  [[nodiscard]] const model::Tap& tap() const { return tap_; }
  /// A stream does not know it in advance.
  [[nodiscard]] std::optional<std::uint16_t> link_type() const { return link_type_; }
  /// A regular file, which has an end and can be read again.
  [[nodiscard]] virtual bool is_file() const { return false; }
  /// After `run`: the input ended by itself, in the middle of a packet.
  [[nodiscard]] virtual bool was_cut_short() const { return false; }

 protected:
  model::Tap tap_;
  std::optional<std::uint16_t> link_type_;
};

}  // namespace fabscope::capture
