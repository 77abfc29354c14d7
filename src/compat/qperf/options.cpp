#include "compat/qperf/options.h"

#include <cstdlib>

namespace fabscope::compat {

namespace {

using Value = QperfSetting::Value;
using Suffixes = std::initializer_list<std::pair<std::string_view, long double>>;

/// What an option's name stands for.
struct OptionTarget {
  const QperfSetting* setting = nullptr;
  const QperfControl* control = nullptr;
  /// "l", "r" or "lr".
  std::string_view ends;
  bool takes_value = false;
};

std::optional<OptionTarget> meaning_of_option(const std::string& option) {
  for (const QperfControl& control : qperf_controls()) {
    if (option == fmt::format("--{}", control.name) || option == fmt::format("-{}", control.letters))
      return OptionTarget{.control = &control, .takes_value = !control.value_name.empty()};
  }
  for (const auto& [ends, word, letter] :
       {std::tuple("lr", "", ""), {"l", "loc_", "l"}, {"r", "rem_", "r"}}) {
    for (const QperfSetting& setting : qperf_settings()) {
      if (*letter != '\0' && !setting.sided) continue;
      const std::string brief = fmt::format("-{}{}", letter, setting.letters);
      if (option == brief || option == fmt::format("--{}{}", word, setting.name))
        return OptionTarget{&setting, nullptr, ends, true};
      if (setting.is_switch && option == brief + '1') return OptionTarget{&setting, nullptr, ends, false};
    }
  }
  return std::nullopt;
}

Result<std::uint32_t> in_range(long double value, const std::string& option) {
  if (value < 0) return fail("{} requires a non-negative number", option);
  if (!(value < 4'294'967'296.0L)) return fail("{}: value is too large", option);
  return static_cast<std::uint32_t>(value);
}

std::optional<long double> with_suffix(const std::string& text, Suffixes suffixes) {
  char* end = nullptr;
  const long double number = std::strtold(text.c_str(), &end);
  for (const auto& [suffix, scale] : suffixes) {
    if (suffix == end) return number * scale;
  }
  return std::nullopt;
}

Result<std::uint32_t> qperf_number(Value kind, const std::string& text, const std::string& option) {
  std::optional<long double> value;
  if (kind == Value::size) {
    constexpr long double kKi = 1024;
    value = with_suffix(text, {{"", 1},
                               {"k", 1e3},
                               {"kb", 1e3},
                               {"m", 1e6},
                               {"mb", 1e6},
                               {"g", 1e9},
                               {"gb", 1e9},
                               {"K", kKi},
                               {"kib", kKi},
                               {"M", kKi * kKi},
                               {"mib", kKi * kKi},
                               {"G", kKi * kKi * kKi},
                               {"gib", kKi * kKi * kKi}});
    if (!value) return fail("{}: bad size: {}", option, text);
  } else if (kind == Value::seconds) {
    value = with_suffix(text, {{"", 1},
                               {"s", 1},
                               {"S", 1},
                               {"m", 60},
                               {"M", 60},
                               {"h", 3600},
                               {"H", 3600},
                               {"d", 86400},
                               {"D", 86400}});
  } else {
    char* end = nullptr;
    const long long whole = std::strtoll(text.c_str(), &end, 10);
    if (*end == '\0') value = whole;
  }
  if (!value) return fail("bad argument: {}", text);
  return in_range(*value, option);
}

std::size_t index_of(const QperfSetting& setting) {
  return static_cast<std::size_t>(&setting - qperf_settings().data());
}

}  // namespace

Result<> QperfOptions::take(std::span<const std::string>& words) {
  const std::string option(renamed(words[0]).value_or(words[0]));
  const auto meaning = meaning_of_option(option);
  if (!meaning) return fail("{}: bad option; try: qperf --help options", words[0]);
  const std::string_view letters =
      meaning->control != nullptr ? meaning->control->letters : meaning->setting->letters;
  for_client |= letters != "D" && letters != "lp" && letters != "al" && letters != "us" &&
                (letters != "to" || meaning->ends != "l");
  if (letters == "h") help_topic = words.size() > 1 ? words[1] : "main";
  if (meaning->takes_value && words.size() < 2)
    return letters == "oo" ? fail("{}: missing argument", words[0])
                           : fail("missing argument to {}", words[0]);
  const std::string value = meaning->takes_value ? words[1] : "1";
  words = words.subspan(meaning->takes_value ? 2 : 1);
  if (meaning->control != nullptr) return control(letters, option, value);
  return set(*meaning->setting, option, meaning->ends, value);
}

Result<> QperfOptions::set(const QperfSetting& setting, const std::string& option, std::string_view ends,
                           const std::string& value) {
  const bool is_text = setting.value == Value::text;
  if (is_text && value.size() >= wire::qperf::kTextSize) return fail("{}: too long", value);
  const auto number = is_text ? 0 : qperf_number(setting.value, value, option);
  if (!number) return fail(number.error());
  // qperf cuts the time down to zero, which to it means for ever.
  if (setting.name == "time" && *number == 0 && std::strtold(value.c_str(), nullptr) > 0)
    return fail("{}: {} is less than qperf's shortest test, 1 second; 'fabscope bench --time' takes less",
                option, value);
  if (setting.letters == "sl" && *number > 15)
    return fail("service level must be between 0 and 15: {} given", *number);
  for (const char end : ends) {
    const std::size_t index = end == 'l' ? 0 : 1;
    set_by_[index_of(setting)][index] = option;
    if (is_text) {
      ends_[index].*setting.text = value;
    } else {
      ends_[index].*setting.number = *number;
    }
  }
  return {};
}

Result<> QperfOptions::control(std::string_view letters, const std::string& option,
                               const std::string& value) {
  if (letters == "oo") return add_loop(option, value);
  if (letters == "al") return (allowed ? *allowed : allowed.emplace()).add(value);
  if (letters == "us") user = value;
  if (letters == "H") host = value;
  wants_version |= letters == "V";
  debug |= letters == "D";
  bits |= letters == "ub";
  unify_units |= letters == "uu";
  unify_nodes |= letters == "un";
  if (letters.starts_with('v')) {
    const unsigned level = letters.starts_with("vv") ? 2 : 1;
    const std::string_view kind = letters.substr(level);
    for (const auto& [letter, verbosity] : {std::pair("s", &statistics), {"t", &times}, {"u", &parameters}}) {
      if (kind.empty() || kind == letter) *verbosity = kind.empty() ? std::max(*verbosity, level) : level;
    }
  }
  if (letters != "lp" && letters != "e" && letters != "ws") return {};
  const auto number = qperf_number(letters == "ws" ? Value::seconds : Value::count, value, option);
  if (!number) return fail(number.error());
  if (letters == "lp" && *number > UINT16_MAX) return fail("{}: value is too large", option);
  if (letters == "lp") listen_port = static_cast<std::uint16_t>(*number);
  if (letters == "e") precision = std::min(*number, 40U);
  if (letters == "ws") wait_seconds = *number;
  return {};
}

Result<> QperfOptions::add_loop(const std::string& option, std::string_view text) {
  // As in qperf, the last part that is there stands for any that are not.
  std::array<std::string, 4> parts;
  for (std::string& part : parts) {
    part = text.substr(0, text.find(':'));
    if (part.size() < text.size()) text.remove_prefix(part.size() + 1);
  }
  auto& [name, first, last, step] = parts;
  Loop loop{.option = "--" + (name.empty() ? "msg_size" : name), .multiplies = step.starts_with('*')};
  if (!meaning_of_option(loop.option)) loop.option.erase(0, 1);
  const auto meaning = meaning_of_option(loop.option);
  if (!meaning || !meaning->takes_value || loop.option == "--loop" || loop.option == "-oo")
    return fail("{}: {}: no such variable", option, name);
  if (loop.multiplies) step.erase(0, 1);
  if (first.empty()) first = loop.multiplies ? "1" : "0";
  for (const auto& [part, value] :
       {std::pair(&step, &loop.step), {&first, &loop.first}, {&last, &loop.last}}) {
    const auto number = qperf_number(Value::size, *part, option);
    if (!number) return fail(number.error());
    *value = *number;
  }
  if (loop.step == 0) return fail("{}: {}: increment must be positive", option, step);
  if (last.empty()) return fail("{}: must specify limit", option);
  if (loop.multiplies && (loop.first == 0 || loop.step == 1))
    return fail("{}: the loop would never end", option);
  loops.push_back(std::move(loop));
  return {};
}

bool QperfOptions::given(std::string_view name, std::size_t end) const {
  return !set_by_[index_of(*std::ranges::find(qperf_settings(), name, &QperfSetting::name))][end].empty();
}

bool QperfOptions::is_set(const QperfSetting& setting) const {
  return given(setting.name, 0) || given(setting.name, 1);
}

std::array<wire::qperf::Settings, 2> QperfOptions::settings_for(const bench::Test& test) const {
  std::array settings = ends_;
  for (std::size_t end = 0; end < settings.size(); ++end) {
    if (!given("time", end) && !given("no_msgs", end)) settings[end].time = 2;
    if (!given("timeout", end)) settings[end].timeout = 5;
    if (!given("mtu_size", end)) settings[end].mtu_size = 2048;
    if (!given("msg_size", end)) settings[end].msg_size = test.default_size;
  }
  return settings;
}

bench::Plan QperfOptions::plan_for(const bench::Test& test) const {
  const auto [local, remote] = settings_for(test);
  bench::Plan plan = bench::from_request({.test = test.number(), .settings = remote});
  plan.client = bench::side_from(local, test);
  plan.count = remote.no_msgs;
  if (!given("mtu_size", 1)) plan.mtu.reset();
  if (!given("msg_size", 1)) plan.size.reset();
  return plan;
}

std::vector<std::string> QperfOptions::unused_after(const bench::Test& test) {
  std::vector<std::string> options;
  for (const QperfSetting& setting : qperf_settings()) {
    const std::size_t index = index_of(setting);
    ever_used_[index] |= uses(test, setting);
    for (const std::string& option : set_by_[index]) {
      if (!ever_used_[index] && !option.empty() && std::ranges::count(options, option) == 0)
        options.push_back(option);
    }
  }
  return options;
}

}  // namespace fabscope::compat
