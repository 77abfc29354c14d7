#include "store/format/compression.h"

#include <zstd.h>

#include <memory>

namespace fabscope::store {

Blob compressed(Bytes bytes, Effort effort) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> kContext(ZSTD_createCCtx(),
                                                                                   ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(kContext.get(), ZSTD_c_compressionLevel, effort == Effort::least ? 1 : 3);
  ZSTD_CCtx_setParameter(kContext.get(), ZSTD_c_checksumFlag, 1);
  Blob frame(ZSTD_compressBound(bytes.size()));
  const std::size_t size =
      ZSTD_compress2(kContext.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  frame.resize(size);
  return frame;
}

Result<Blob> decompressed(Bytes frame, std::size_t most, std::size_t spare) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> kContext(ZSTD_createDCtx(),
                                                                                   ZSTD_freeDCtx);
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > most) return fail("it is not a zstd frame of at most {} bytes", most);
  Blob bytes;
  bytes.reserve(size + spare);
  bytes.resize(size);
  const std::size_t made =
      ZSTD_decompressDCtx(kContext.get(), bytes.data(), bytes.size(), frame.data(), frame.size());
  if (made != size) return fail("{}", ZSTD_isError(made) != 0 ? ZSTD_getErrorName(made) : "it is cut short");
  return bytes;
}

}  // namespace fabscope::store
