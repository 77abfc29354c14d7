#include "compat/commands/opa_options.h"

#include <cstdio>

#include "base/text/text.h"
#include "cli/command.h"
#include "compat/fastfabric/settings.h"
#include "wire/opa/frame.h"

namespace fabscope::cli::vendor {

Result<> read_options(const std::vector<std::string>& arguments, const char* letters,
                      std::vector<option> names,
                      const std::function<Result<>(int, const std::string&)>& take) {
  Result<> taken;
  scan_long_options("", arguments, std::string(":") + letters, std::move(names),
                    [&](int code, const std::string& value) {
                      if (code == '?') {
                        taken = fail("Invalid option {}", value);
                      } else if (code == ':') {
                        taken = fail("Option {} needs a value", value);
                      } else {
                        taken = code == kStrayWord ? fail("Invalid argument {}", value) : take(code, value);
                      }
                      return taken.has_value();
                    });
  return taken;
}

Result<> Route::take(int code, const std::string& value) {
  const auto number = [](std::uint64_t most, std::string_view what) {
    return [=](std::string_view text) { return fastfabric::parse_number(text, most, what); };
  };
  if (code == 'p') return into(port_, number(UINT16_MAX, "Port Number"))(value);
  if (code == kWindowOption) return into(access_.window, count_from(1U, 256U))(value);
  if (code == kTimeoutOption) {
    // The vendor's four tries take as long as our two.
    const Result<std::uint64_t> milliseconds = fastfabric::parse_number(value, INT32_MAX, "timeout value");
    if (!milliseconds) return fail(milliseconds.error());
    if (*milliseconds != 0) access_.timeout = std::chrono::milliseconds(2 * *milliseconds);
    return {};
  }
  if (code == kTlsNameOption) {
    tls_name_ = value;
    return {};
  }
  out_of_band_ = code != 'h';
  if (code == 'h') return into(adapter_, number(UINT8_MAX, "HFI Number"))(value);
  if (code == kExecutiveOption)
    return into(executive_, [](std::string_view text) {
      return mgmt::Endpoint::parse(text, wire::opa::kExecutivePort);
    })(value);
  if (code == 'b') executive_ = {value};
  if (code == 'T') tls_file_ = value;
  return {};
}

Result<> Route::finish() {
  if (!out_of_band_) return {};
  auto tls = fastfabric::read_tls_parameters(tls_file_);
  if (!tls) return fail(tls.error());
  if (executive_.port == 0)
    executive_.port = port_ != 0 ? static_cast<std::uint16_t>(port_) : wire::opa::kExecutivePort;
  mgmt::ExecutiveAddress address{executive_, std::move(*tls)};
  if (address.tls) address.tls->peer_name = tls_name_;
  access_.executive = std::move(address);
  return {};
}

Result<mgmt::Session> Route::open() const {
  if (out_of_band_) return mgmt::Session::open(access_);
  const Result<DeviceChoice> device = fastfabric::choose_device(mgmt::local_ports(), adapter_, port_);
  if (!device) return fail("Failed to open port hfi {}:{}: {}", adapter_, port_, device.error().message);
  mgmt::Access access = access_;
  access.device = *device;
  return mgmt::Session::open(access);
}

void complain(std::string_view tool, std::string_view message) {
  const std::string line = fmt::format("{}: {}\n", tool, printable(message));
  static_cast<void>(std::fputs(line.c_str(), stderr));  // there is nowhere left to report a failure
}

}  // namespace fabscope::cli::vendor
