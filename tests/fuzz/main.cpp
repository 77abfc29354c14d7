#include <cstddef>
#include <cstdint>
#include <span>

namespace fabscope::fuzz {
void FUZZ_TARGET(std::span<const std::uint8_t> input);
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fabscope::fuzz::FUZZ_TARGET({data, size});
  return 0;
}
