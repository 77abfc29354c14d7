#include "model/flow.h"

namespace fabscope::model {

std::string_view name_of(Transport transport) {
  constexpr std::array<std::string_view, 5> kNames{"", "RC", "UC", "UD", "XRC"};
  return kNames.at(static_cast<std::size_t>(transport));
}

std::string_view name_of(Protocol protocol) {
  constexpr std::array<std::string_view, 3> kNames{"", "mad", "ucx"};
  return kNames.at(static_cast<std::size_t>(protocol));
}

std::string_view name_of(FatalNak code) {
  constexpr std::array<std::string_view, 4> kNames{"invalid request", "remote access error",
                                                   "remote operational error", "unknown NAK code"};
  return kNames.at(static_cast<std::size_t>(code) - 1);
}

}  // namespace fabscope::model
