#include "input/compression.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

namespace fabscope::packets {
namespace {

/// The loop that both libraries need around them.
class Decompressor : public Source {
 public:
  explicit Decompressor(Input input) : input_(std::move(input)) {}

  Result<std::size_t> read(MutableBytes into) final {
    while (!failure_) {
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

  [[nodiscard]] bool was_cut() const final { return inside_stream_; }

 protected:
  struct Step {
    std::size_t consumed = 0;
    std::size_t produced = 0;
    bool stream_ended = false;
    std::string_view damage;
  };

  virtual Step decompress(Bytes from, MutableBytes into) = 0;

 private:
  Input input_;
  bool inside_stream_ = false;
  std::optional<Error> failure_;
};

class Gzip final : public Decompressor {
 public:
  explicit Gzip(Input input) : Decompressor(std::move(input)) { start_member(); }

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

}  // namespace

Input decompressed(Input input) {
  if (!input.fill(4)) return input;
  const auto magic = load<std::uint32_t>(input.window().data(), std::endian::little);
  if ((magic & 0xffffff) == 0x088b1f) return Input(std::make_unique<Gzip>(std::move(input)));
  // pzstd starts with a skippable frame.
  if (magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
    return Input(std::make_unique<Zstd>(std::move(input)));
  }
  return input;
}

}  // namespace fabscope::packets
