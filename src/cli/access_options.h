// The options that say how to reach a fabric's administrators.
#pragma once

#include "cli/command.h"
#include "collect/mgmt/sa/session.h"

namespace fabscope::cli {

/// `--fe` and its TLS settings.
class ExecutiveOptions {
 public:
  void add_to(std::vector<Option>& options);
  /// Nothing without `--fe`. An error is bad usage.
  [[nodiscard]] Result<std::optional<mgmt::ExecutiveAddress>> address() const;

 private:
  std::optional<mgmt::Endpoint> endpoint_;
  std::optional<std::string> authority_;
  std::optional<std::string> certificate_;
  std::optional<std::string> key_;
  std::optional<std::string> revocations_;
  std::optional<std::string> peer_name_;
};

/// Those, `--device` and `--timeout`.
class AccessOptions {
 public:
  void add_to(std::vector<Option>& options);
  /// An error is bad usage.
  [[nodiscard]] Result<mgmt::Access> access() const;

 private:
  mgmt::Access access_;
  ExecutiveOptions executive_;
};

/// For `into`: a time, or an age counted back from now.
Result<Time> parse_past(std::string_view text);

}  // namespace fabscope::cli
