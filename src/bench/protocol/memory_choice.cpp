#include "bench/protocol/memory_choice.h"

#include "base/text/parse.h"

namespace fabscope::bench {

Result<MemoryChoice> MemoryChoice::parse(std::string_view text) {
  if (text == "host") return MemoryChoice{};
  if (text == kCuda) return MemoryChoice{std::string(kCuda)};
  const auto index = text.starts_with("cuda:") ? whole_number(text.substr(kCuda.size() + 1)) : std::nullopt;
  if (!index || *index > UINT16_MAX) return fail("'{}' is not host, cuda or a GPU such as cuda:0", text);
  return MemoryChoice{std::string(kCuda), static_cast<std::uint32_t>(*index)};
}

Result<model::GpuRegistration> parse_registration(std::string_view text) {
  for (const auto registration : {model::GpuRegistration::dmabuf, model::GpuRegistration::peermem}) {
    if (text == name_of(registration)) return registration;
  }
  return fail("'{}' is not dmabuf or peermem", text);
}

}  // namespace fabscope::bench
