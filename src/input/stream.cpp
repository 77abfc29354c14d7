#include "input/stream.h"

#include <algorithm>

namespace fabscope::input {
namespace {

/// Small enough that what the kernel has just copied is still in the core's own cache when it is parsed.
constexpr std::size_t kReadSize = std::size_t{128} * 1024;

}  // namespace

bool Stream::fill(std::size_t count) {
  if (end_ - begin_ >= count) return true;
  if (ended_) return false;

  // Moving the window is paid for by what was consumed, so that a search that looks far ahead and
  // advances byte by byte stays linear.
  if (begin_ >= end_ - begin_) {
    std::ranges::copy(window(), buffer_.begin());
    end_ -= begin_;
    begin_ = 0;
  }
  while (!ended_ && end_ - begin_ < count) {
    // It grows with what has come, so that a small file does not pay for a large `count`.
    buffer_.resize(std::max(buffer_.size(), end_ + kReadSize));
    const auto got = source_->read(MutableBytes(buffer_).subspan(end_, kReadSize));
    if (!got) error_ = got.error();
    end_ += got.value_or(0);
    ended_ = got.value_or(0) == 0;
  }
  return end_ - begin_ >= count;
}

}  // namespace fabscope::input
