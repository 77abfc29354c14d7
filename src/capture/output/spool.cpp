#include "capture/output/spool.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zstd.h>

#include "capture/process/signals.h"

namespace fabscope::capture {
namespace {

/// No record is shorter than 16 bytes, so this many reach back further than a trailer is long.
constexpr std::size_t kCutsKept = 64;
constexpr std::size_t kZstdBlockHeaderSize = 3;

/// Ends a zstd frame at any block's end, with no help from the compressor, whose state may lie
/// beyond a cut: a last block, of the raw type (RFC 8878, 3.1.1.2).
std::vector<std::uint8_t> last_zstd_block(Bytes content) {
  std::vector<std::uint8_t> block(sizeof(std::uint32_t) + content.size());
  put_bytes(block.data(), static_cast<std::uint32_t>(content.size() << 3 | 1), std::endian::little);
  std::ranges::copy(content, block.begin() + kZstdBlockHeaderSize);
  block.pop_back();
  return block;
}

}  // namespace

Spool::Spool(Descriptor file, bool compress, Instant stop_at)
    : file_(std::move(file)),
      stop_at_(stop_at),
      compressor_(compress ? ZSTD_createCCtx() : nullptr, ZSTD_freeCCtx) {
  struct stat status{};
  fstat(file_.get(), &status);
  is_regular_ = S_ISREG(status.st_mode);
  is_pipe_ = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
  if (is_pipe_) {
    // So that a reader which has stopped cannot keep a signal from ending the capture.
    original_flags_ = fcntl(file_.get(), F_GETFL);
    fcntl(file_.get(), F_SETFL, original_flags_ | O_NONBLOCK);
  }
  if (compress) ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, 1);
  cuts_.reserve((2 * kCutsKept) + 1);
}

Spool::~Spool() { release_pipe(); }

void Spool::release_pipe() {
  if (is_pipe_ && file_) fcntl(file_.get(), F_SETFL, original_flags_);
}

/// The whole file is one frame, which is all that Wireshark 4.0 reads, and each chunk ends a block.
Bytes Spool::compressed(Bytes plain) {
  packed_.resize(std::max(packed_.size(), ZSTD_compressBound(plain.size()) + ZSTD_CStreamOutSize()));
  ZSTD_inBuffer in{plain.data(), plain.size(), 0};
  ZSTD_outBuffer out{packed_.data(), packed_.size(), 0};
  // With room for the worst case, it can lack only memory.
  if (ZSTD_compressStream2(compressor_.get(), &out, &in, ZSTD_e_flush) != 0) throw std::bad_alloc();
  return {packed_.data(), out.pos};
}

void Spool::note_failure(const std::string& reason) {
  if (!failed_) error_ = Error{"cannot write: " + reason};
}

bool Spool::await_reader() {
  constexpr auto kStep = 100ms;
  const auto should_stop = [&] { return stop_signal() != 0 || std::chrono::steady_clock::now() >= stop_at_; };
  for (Duration waited{}; waited < kPatience; waited += should_stop() ? kStep : 0ms) {
    if (wait_for(file_.get(), POLLOUT, kStep) != 0) return true;
  }
  note_failure("the reader has stopped reading");
  return false;
}

bool Spool::put(Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
    if (count >= 0) {
      size_ += static_cast<std::size_t>(count);
      bytes = bytes.subspan(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      if (!await_reader()) return false;
    } else if (errno != EINTR) {
      if (errno != EPIPE) note_failure(errno_text());
      return false;
    }
  }
  return true;
}

/// Those of the chunk's packets that have been written.
void Spool::remember_cuts(const Chunk& chunk, std::uint64_t start) {
  const std::vector<std::size_t>& ends = chunk.packet_ends;
  const auto whole = static_cast<std::size_t>(std::ranges::upper_bound(ends, size_ - start) - ends.begin());
  for (std::size_t index = whole - std::min(whole, kCutsKept); index < whole; ++index)
    cuts_.push_back({start + ends[index], packets_ + index + 1});
}

void Spool::write(const Chunk& chunk) {
  if (failed_ || chunk.size == 0) return;
  if (cuts_.size() > kCutsKept) cuts_.erase(cuts_.begin(), cuts_.end() - kCutsKept);
  const std::uint64_t start = size_;
  const bool whole = put(compressor_ ? compressed(chunk.bytes()) : chunk.bytes());
  if (!compressor_) remember_cuts(chunk, start);
  if (whole) {
    packets_ += chunk.packet_ends.size();
    if (cuts_.empty() || cuts_.back().size != size_) cuts_.push_back({size_, packets_});
    return;
  }
  cut_back(is_regular_ ? kLongestTrailer + kZstdBlockHeaderSize : 0);
  failed_ = true;
}

void Spool::cut_back(std::size_t room) {
  while (cuts_.size() > 1 && cuts_.back().size + room > size_) cuts_.pop_back();
  const Cut cut = cuts_.empty() ? Cut() : cuts_.back();
  packets_ = cut.packets;
  if (!is_regular_) return;
  // From where we are, since standard output may have had something in it before.
  const off_t end = lseek(file_.get(), -static_cast<off_t>(size_ - cut.size), SEEK_CUR);
  if (end >= 0 && ftruncate(file_.get(), end) == 0) size_ = cut.size;
}

void Spool::finish(Bytes trailer) {
  const bool at_cut = !cuts_.empty() && cuts_.back().size == size_;
  if (at_cut && (is_regular_ || !failed_)) {
    const std::vector<std::uint8_t> block = last_zstd_block(trailer);
    if (!put(compressor_ ? Bytes(block) : trailer)) {
      // A file can do without its trailer, but a compressed one not without its end.
      cut_back(compressor_ && is_regular_ ? kZstdBlockHeaderSize : 0);
      failed_ = true;
      if (compressor_ && is_regular_) put(last_zstd_block({}));
    }
  }
  release_pipe();
  // NFS reports a full disk only here.
  if (close(file_.release()) != 0) note_failure(errno_text());
}

}  // namespace fabscope::capture
