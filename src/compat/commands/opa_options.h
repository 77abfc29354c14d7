// What the Omni-Path drop-ins' command lines share.
#pragma once

#include <functional>

#include "collect/mgmt/sa/session.h"
#include "compat/commands/long_options.h"

namespace fabscope::cli::vendor {

/// The codes of long options that have no letter.
enum LongOption : std::uint16_t {
  kHelpOption = 256,
  kTimeoutOption,
  kExecutiveOption,
  kTlsNameOption,
  kWindowOption
};

/// Passes each option to `take`, as getopt_long finds them. `names` needs no terminator.
Result<> read_options(const std::vector<std::string>& arguments, const char* letters,
                      std::vector<option> names,
                      const std::function<Result<>(int, const std::string&)>& take);

/// The options that say how to reach the manager: -h, -p, -b, -E, -T, --fe, --tls-name, --timeout and
/// --window.
class Route {
 public:
  Result<> take(int code, const std::string& value);
  /// After the last option. An error is bad usage.
  Result<> finish();
  [[nodiscard]] Result<mgmt::Session> open() const;

 private:
  mgmt::Access access_{.timeout = 2s};
  bool out_of_band_ = false;
  mgmt::Endpoint executive_{"127.0.0.1"};
  std::uint64_t adapter_ = 0;
  std::uint64_t port_ = 0;
  std::optional<std::string> tls_file_;
  std::string tls_name_;
};

/// A line on standard error, under the old tool's name.
void complain(std::string_view tool, std::string_view message);

}  // namespace fabscope::cli::vendor
