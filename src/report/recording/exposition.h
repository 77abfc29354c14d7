// The syntax of Prometheus's text format.
#pragma once

#include <fmt/format.h>

#include <utility>

#include "base/text/text.h"
#include "base/text/text_buffer.h"

namespace fabscope::report {

/// `name="value",...`. Whatever the values hold, they stay values, and are valid UTF-8.
inline std::string labels(std::initializer_list<std::pair<std::string_view, std::string>> pairs) {
  std::string out;
  for (const auto& [name, value] : pairs) {
    out += fmt::format("{}{}=\"", out.empty() ? "" : ",", name);
    for (const char letter : printable_but_quotes(value)) {
      if (letter == '"' || letter == '\\') out += '\\';
      out += letter;
    }
    out += '"';
  }
  return out;
}

/// Its samples must be written together. One with none leaves no trace.
class Family {
 public:
  /// It is a counter if its name ends in "_total", and otherwise a gauge.
  Family(TextBuffer& out, std::string name, std::string help)
      : out_(out), name_(std::move(name)), help_(std::move(help)) {}

  void add(std::string_view label_text, std::uint64_t value) { start(label_text) << value << '\n'; }
  void add(std::string_view label_text, double value) { start(label_text) << fmt::format("{}\n", value); }

 private:
  TextBuffer& start(std::string_view label_text) {
    if (!std::exchange(is_declared_, true))
      out_ << fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help_,
                          name_.ends_with("_total") ? "counter" : "gauge");
    if (label_text.empty()) return out_ << name_ << ' ';
    return out_ << name_ << '{' << label_text << "} ";
  }

  TextBuffer& out_;
  std::string name_;
  std::string help_;
  bool is_declared_ = false;
};

}  // namespace fabscope::report
