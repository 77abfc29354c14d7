#include "input/stream.h"

namespace fabscope::packets {
namespace {

/// Small enough that what the kernel has just copied is still in the core's own cache when it is parsed.
constexpr std::size_t kReadSize = std::size_t{128} * 1024;

}  // namespace

bool Input::fill(std::size_t count) {
  if (end_ - begin_ >= count) return true;
  if (ended_) return false;

  // Moving the window is paid for by what was consumed, so that a search that looks far ahead and
  // advances byte by byte stays linear.
  if (begin_ >= end_ - begin_) {
    std::ranges::copy(window(), buffer_.begin());
    end_ -= begin_;
    begin_ = 0;
  }
  buffer_.resize(std::max(buffer_.size(), begin_ + count + kReadSize));

  while (!ended_ && end_ - begin_ < count) {
    const auto got = source_->read(MutableBytes(buffer_).subspan(end_, kReadSize));
    if (!got) error_ = got.error();
    end_ += got.value_or(0);
    ended_ = got.value_or(0) == 0;
  }
  return end_ - begin_ >= count;
}

}  // namespace fabscope::packets
