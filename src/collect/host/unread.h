// The list of what could not be read of a host.
#pragma once

#include <algorithm>

#include "model/host_setup.h"

namespace fabscope::host {

/// A part is listed once, with the first reason.
inline void note_unread(std::vector<model::Unread>& unread, model::Unread part) {
  if (std::ranges::count(unread, part.part, &model::Unread::part) == 0) unread.push_back(std::move(part));
}

}  // namespace fabscope::host
