// A window onto a stream, so that records can be parsed where they lie.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "input/source.h"

namespace fabscope::input {

class Stream {
 public:
  explicit Stream(std::unique_ptr<Source> source) : source_(std::move(source)) {}

  /// The bytes that have been read and not consumed. They stay where they are until the next `fill`.
  [[nodiscard]] Bytes window() const { return Bytes(buffer_).subspan(begin_, end_ - begin_); }
  [[nodiscard]] std::string_view text() const { return as_text(window()); }
  void consume(std::size_t count) {
    begin_ += count;
    offset_ += count;
  }
  /// Of the window's first byte in the stream.
  [[nodiscard]] std::uint64_t offset() const { return offset_; }

  /// Reads until the window holds `count` bytes. False if the stream ends or fails first.
  bool fill(std::size_t count);

  [[nodiscard]] const std::optional<Error>& error() const { return error_; }
  [[nodiscard]] bool was_cut() const { return ended_ && source_->was_cut(); }
  /// Either of those, for a reader to which a cut is a failure too.
  [[nodiscard]] std::optional<Error> failure() const {
    return error_ || !was_cut() ? error_ : Error{"the compressed data is cut short"};
  }

 private:
  std::unique_ptr<Source> source_;
  std::vector<std::uint8_t> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::uint64_t offset_ = 0;
  bool ended_ = false;
  std::optional<Error> error_;
};

}  // namespace fabscope::input
