#include "compat/commands/long_options.h"

#include <climits>

namespace fabscope::cli {

void scan_long_options(std::string program, std::vector<std::string> arguments, const std::string& letters,
                       std::vector<option> names, const std::function<bool(int, const std::string&)>& take) {
  std::vector<char*> words{program.data()};
  for (std::string& argument : arguments) words.push_back(argument.data());
  const auto count = static_cast<int>(words.size());
  words.push_back(nullptr);
  names.emplace_back();
  const auto word = [&](int index) { return std::string(words.at(static_cast<std::size_t>(index))); };

  optind = 0;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread so far
  const auto next = [&] { return getopt_long(count, words.data(), letters.c_str(), names.data(), nullptr); };
  for (int code = next(); code != -1; code = next()) {
    std::string value = optarg != nullptr ? optarg : "";
    if (code == '?' || code == ':')
      value =
          optopt > 0 && optopt <= CHAR_MAX ? std::string{'-', static_cast<char>(optopt)} : word(optind - 1);
    if (!take(code, value)) return;
  }
  if (optind < count) take(kStrayWord, word(optind));
}

}  // namespace fabscope::cli
