// The options that say which subnets to ask, and with what windows and time-outs.
#pragma once

#include "cli/access_options.h"
#include "cli/key_option.h"

namespace fabscope::cli {

struct LiveOptions {
  void add_to(std::vector<Option>& options);

  std::vector<DeviceChoice> devices;
  mgmt::Limits limits;
  /// The same options for Omni-Path's administrators, which have defaults of their own.
  mgmt::Access administrators;
  KeyOption m_key{kMKey};
  ExecutiveOptions executive;
  /// To a terminal, for someone who is waiting.
  bool tells_progress = true;
};

}  // namespace fabscope::cli
