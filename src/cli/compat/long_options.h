// getopt_long, for the fronts whose callers expect its every habit.
#pragma once

#include <getopt.h>

#include <functional>
#include <string>
#include <vector>

namespace fabscope::cli {

/// Gives `take` each option's code and value, and '?' for one that is unknown or no option at all,
/// until it returns false. getopt_long complains on standard error, under the name `program`.
inline void scan_long_options(std::string program, std::vector<std::string> arguments, const char* letters,
                              std::vector<option> names,
                              const std::function<bool(int, const std::string&)>& take) {
  std::vector<char*> words{program.data()};
  for (std::string& argument : arguments) words.push_back(argument.data());
  const auto count = static_cast<int>(words.size());
  words.push_back(nullptr);
  names.emplace_back();
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread so far
  for (int code = 0; (code = getopt_long(count, words.data(), letters, names.data(), nullptr)) != -1;) {
    if (!take(code, optarg != nullptr ? optarg : "")) return;
  }
  if (optind < count) take('?', "");
}

}  // namespace fabscope::cli
