#include "input/compression.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include "input/archive_reader.h"

namespace fabscope::input {
namespace {

/// The loop that both libraries need around them.
class Decompressor : public Source {
 public:
  explicit Decompressor(Stream input) : input_(std::move(input)) {}

  Result<std::size_t> read(MutableBytes into) final {
    while (!failure_) {
      if (!inside_stream_) skip_padding();
      const Step step = decompress(input_.window(), into);
      input_.consume(step.consumed);
      if (step.consumed > 0 || step.produced > 0) inside_stream_ = !step.stream_ended;
      if (!step.damage.empty()) {
        failure_ = Error{
            fmt::format("the compressed data is damaged near byte {}: {}", input_.offset(), step.damage)};
      }
      if (step.produced > 0) return step.produced;
      if (!failure_ && step.consumed == 0 && !input_.fill(input_.window().size() + 1)) {
        failure_ = input_.error();
        if (!failure_) return 0;
      }
    }
    return fail(*failure_);
  }

  [[nodiscard]] bool was_cut() const final { return inside_stream_ || input_.was_cut(); }

 protected:
  struct Step {
    std::size_t consumed = 0;
    std::size_t produced = 0;
    bool stream_ended = false;
    std::string_view damage;
  };

  virtual Step decompress(Bytes from, MutableBytes into) = 0;

 private:
  /// tar fills the last block that it writes to a pipe or a tape with zeros.
  void skip_padding() {
    while (input_.fill(1) && input_.window().front() == 0) input_.consume(1);
  }

  Stream input_;
  bool inside_stream_ = false;
  std::optional<Error> failure_;
};

class Gzip final : public Decompressor {
 public:
  explicit Gzip(Stream input) : Decompressor(std::move(input)) { start_member(); }

 private:
  void start_member() {
    isal_inflate_init(&state_);
    isal_gzip_header_init(&header_);
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    in_header_ = true;
  }

  Step decompress(Bytes from, MutableBytes into) override {
    state_.next_in = const_cast<std::uint8_t*>(from.data());  // NOLINT(*-const-cast): ISA-L only reads it
    state_.avail_in = static_cast<std::uint32_t>(from.size());
    state_.next_out = into.data();
    state_.avail_out = static_cast<std::uint32_t>(into.size());

    // isal_inflate can read the header itself, but forgets its flags when it arrives in two pieces.
    const int status = in_header_ ? isal_read_gzip_header(&state_, &header_) : isal_inflate(&state_);
    if (status == ISAL_DECOMP_OK) in_header_ = false;

    Step step{from.size() - state_.avail_in, into.size() - state_.avail_out,
              state_.block_state == ISAL_BLOCK_FINISH};
    if (status < 0)
      step.damage = status == ISAL_INCORRECT_CHECKSUM ? "wrong gzip checksum" : "not valid gzip";
    if (step.stream_ended) start_member();
    return step;
  }

  inflate_state state_{};
  isal_gzip_header header_{};
  bool in_header_ = true;
};

class Zstd final : public Decompressor {
 public:
  using Decompressor::Decompressor;

 private:
  Step decompress(Bytes from, MutableBytes into) override {
    ZSTD_inBuffer in{from.data(), from.size(), 0};
    ZSTD_outBuffer out{into.data(), into.size(), 0};
    const std::size_t status = ZSTD_decompressStream(stream_.get(), &out, &in);
    return {in.pos, out.pos, status == 0, ZSTD_isError(status) != 0 ? ZSTD_getErrorName(status) : ""};
  }

  std::unique_ptr<ZSTD_DStream, decltype(&ZSTD_freeDStream)> stream_{ZSTD_createDStream(), ZSTD_freeDStream};
};

std::unique_ptr<Source> through_libarchive(Stream stream, Packing packing) {
  Result<std::unique_ptr<ArchiveReader>> reader = ArchiveReader::open(std::move(stream), packing);
  if (!reader) return failed_source(reader.error());
  if ((*reader)->next()) return std::move(*reader);
  return failed_source((*reader)->damage().value_or(Error{"the file is empty"}));
}

std::optional<Packing> compression_of(Stream& stream) {
  constexpr std::size_t kLongestMagic = 10;
  stream.fill(kLongestMagic);
  return packing_of(stream.text().substr(0, kLongestMagic));
}

}  // namespace

Decompressed decompressed(std::unique_ptr<Source> source, Budget& budget, unsigned layers) {
  for (;; ++layers) {
    Stream stream(budget.meter(std::move(source), layers));
    const std::optional<Packing> packing = compression_of(stream);
    if (packing == Packing::gzip) {
      source = std::make_unique<Gzip>(std::move(stream));
    } else if (packing == Packing::zstd) {
      source = std::make_unique<Zstd>(std::move(stream));
    } else if (packing == Packing::xz || packing == Packing::bzip2 || packing == Packing::lz4) {
      source = through_libarchive(std::move(stream), *packing);
    } else {
      return {std::move(stream), layers};
    }
  }
}

Stream decompressed(std::unique_ptr<Source> source) {
  return decompressed(std::move(source), *std::make_shared<Budget>(), 0).stream;
}

std::string_view without_compression_suffix(std::string_view name) {
  for (const std::string_view suffix : {".gz", ".zst", ".xz", ".bz2", ".lz4"}) {
    if (name.ends_with(suffix)) return name.substr(0, name.size() - suffix.size());
  }
  return name;
}

}  // namespace fabscope::input
