// getopt_long, for the fronts whose callers expect its every habit.
#pragma once

#include <getopt.h>

#include <functional>
#include <string>
#include <vector>

namespace fabscope::cli {

/// The code of a word that is no option.
inline constexpr int kStrayWord = 1;

/// Gives `take` each option's code and value, until it returns false. An unknown option is '?', and one that
/// lacks its value ':' if `letters` begins with that; their value is the option as it was typed. Without that
/// colon, getopt_long itself complains on standard error, under the name `program`.
void scan_long_options(std::string program, std::vector<std::string> arguments, const std::string& letters,
                       std::vector<option> names, const std::function<bool(int, const std::string&)>& take);

}  // namespace fabscope::cli
