// qperf's command line, on which each option holds for the tests that follow it.
#pragma once

#include <span>

#include "bench/protocol/plan.h"
#include "bench/server/allow_list.h"

namespace fabscope::compat {

/// A setting that each end has. Its options are "--NAME" and "-LETTERS", and if it is `sided` also
/// "--loc_NAME",
/// "-lLETTERS", "--rem_NAME" and "-rLETTERS".
struct QperfSetting {
  enum class Value : std::uint8_t { count, size, seconds, text };

  std::string_view name, letters;
  Value value;
  std::uint32_t wire::qperf::Settings::* number;
  std::string wire::qperf::Settings::* text;
  /// In the results. Empty if it is never shown.
  std::string_view shown_as;
  bool sided;
  /// Whether "-LETTERS1" sets it to 1.
  bool is_switch;
  std::string_view help;
};

/// An option of the program's own.
struct QperfControl {
  std::string_view name, letters;
  /// Empty if it takes none.
  std::string_view value_name;
  std::string_view help;
};

std::span<const QperfSetting> qperf_settings();
std::span<const QperfControl> qperf_controls();

class QperfOptions {
 public:
  struct Loop {
    std::string option;
    std::uint64_t first = 0, last = 0, step = 0;
    bool multiplies = false;
  };

  /// The option that replaced this one, or nothing if it is not obsolete.
  static std::optional<std::string_view> renamed(std::string_view option);

  /// Takes the option at the front of `words`, and its value. Errors are in qperf's words.
  Result<> take(std::span<const std::string>& words);

  /// Each end's settings for a test, with the defaults filled in.
  [[nodiscard]] std::array<wire::qperf::Settings, 2> settings_for(const bench::Test& test) const;
  [[nodiscard]] bench::Plan plan_for(const bench::Test& test) const;
  [[nodiscard]] bool uses(const bench::Test& test, const QperfSetting& setting) const;
  [[nodiscard]] bool is_set(const QperfSetting& setting) const;
  /// The options that have been given and that no test so far, this one included, has used.
  std::vector<std::string> unused_after(const bench::Test& test);

  std::string host;
  std::vector<Loop> loops;
  std::optional<std::string> help_topic;
  bool wants_version = false;
  /// Whether any option so far was one that a server does not take.
  bool for_client = false;
  std::uint16_t listen_port = wire::qperf::kPort;
  std::optional<bench::AllowList> allowed;
  std::optional<std::string> user;
  std::uint32_t wait_seconds = 5;
  std::uint32_t precision = 3;
  bool debug = false, bits = false, unify_units = false, unify_nodes = false;
  unsigned statistics = 0, times = 0, parameters = 0;

 private:
  static constexpr std::size_t kSettingCount = 18;

  Result<> set(const QperfSetting& setting, const std::string& option, std::string_view ends,
               const std::string& value);
  Result<> control(std::string_view letters, const std::string& option, const std::string& value);
  Result<> add_loop(const std::string& option, std::string_view text);
  [[nodiscard]] bool given(std::string_view name, std::size_t end) const;

  /// Local, then remote.
  std::array<wire::qperf::Settings, 2> ends_;
  /// The option that set each.
  std::array<std::array<std::string, 2>, kSettingCount> set_by_;
  std::array<bool, kSettingCount> ever_used_{};
};

}  // namespace fabscope::compat
