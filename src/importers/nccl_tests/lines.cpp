#include "importers/nccl_tests/lines.h"

#include <algorithm>
#include <array>

#include "base/text/host_list.h"
#include "base/text/parse.h"
#include "base/text/text.h"

namespace fabscope::importers::nccl {
namespace {

constexpr std::size_t kLongestQuote = 80;

/// What follows the first place where the words are `phrase`. Empty if there is none.
Words words_after(Words words, std::initializer_list<std::string_view> phrase) {
  return {std::ranges::search(words, phrase).end(), words.end()};
}

/// Some versions of rccl-tests put a colon after each name.
std::string_view value_of(Words words, std::string_view name) {
  const auto found = std::ranges::find_if(words, [&](std::string_view word) {
    return word.starts_with(name) && (word.size() == name.size() || word.substr(name.size()) == ":");
  });
  return found == words.end() || found + 1 == words.end() ? std::string_view() : found[1];
}

void add_untagged(std::string_view word, std::vector<std::string_view>& words) {
  constexpr std::string_view kTagEnd = "]<stdout>:";
  if (const std::size_t open = word.rfind('['); open != std::string_view::npos && word.ends_with(']') &&
                                                whole_number(word.substr(open + 1, word.size() - open - 2)))
    word = word.substr(0, open);
  while (!word.empty()) {
    const std::size_t end = word.find("]<std");
    const std::size_t start = end == std::string_view::npos ? end : word.rfind('[', end);
    if (start != 0) words.push_back(word.substr(0, start));
    if (start == std::string_view::npos) return;
    word.remove_prefix(std::min(end + kTagEnd.size(), word.size()));
  }
}

std::optional<Failure> crash_in(std::string_view line) {
  for (const std::string_view sign :
       {"Segmentation fault", "Bus error", "Out Of Memory", "oom-kill", "oom_kill"}) {
    if (contains(line, sign)) return Failure{Failure::Type::crash, {}, std::string(sign)};
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string_view> words_of(std::string_view line) {
  const auto is_blank = [](char letter) { return letter == ' ' || letter == '\t'; };
  const bool has_tags = contains(line, "]");
  std::vector<std::string_view> words;
  words.reserve(line.size() / 4);
  for (const auto* start = std::ranges::find_if_not(line, is_blank); start != line.end();) {
    const std::string_view word(start, std::find_if(start, line.end(), is_blank));
    if (has_tags && contains(word, "]")) {
      add_untagged(word, words);
    } else {
      words.push_back(word);
    }
    start = std::find_if_not(word.end(), line.end(), is_blank);
  }
  return words;
}

std::optional<std::string_view> collective_in(Words words) {
  const Words rest = words_after(words, {"#", "Collective", "test", "starting:"});
  if (rest.empty()) return std::nullopt;
  return rest.front().substr(0, std::min(rest.front().find("_perf"), kLongestQuote));
}

bool Sweep::ends_at(std::uint64_t bytes) const {
  if (step == 0) return false;
  return is_factor ? bytes > max_bytes / step : step > max_bytes || bytes > max_bytes - step;
}

std::optional<Sweep> sweep_in(Words words) {
  const auto max_bytes = whole_number(value_of(words, "maxBytes"));
  if (!max_bytes || !whole_number(value_of(words, "minBytes"))) return std::nullopt;
  const std::string_view step = value_of(words, "step");
  const auto amount = whole_number(step.substr(0, step.find('(')));
  if (!amount) return std::nullopt;
  return Sweep{*max_bytes, *amount, step.ends_with("(factor)")};
}

std::optional<std::uint64_t> reduced_size_in(Words words) {
  const Words rest = words_after(words, {"Reducing", "maxBytes", "to"});
  return rest.empty() ? std::nullopt : whole_number(rest.front());
}

std::optional<Rank> rank_in(Words words) {
  const Words rest = words_after(words, {"#", "Rank"});
  const Words place = words_after(rest, {"on"});
  if (place.size() < 3 || place[1] != "device" || !whole_number(rest.front()) ||
      place.front().size() > kLongestHostName)
    return std::nullopt;
  Rank rank{place.front(), whole_number(value_of(rest, "Group")).value_or(0)};
  for (const std::string_view word : place.subspan(std::min<std::size_t>(4, place.size()))) {
    if (rank.gpu.size() + word.size() > kLongestQuote) break;
    rank.gpu.append(rank.gpu.empty() ? "" : " ").append(word);
  }
  return rank;
}

std::optional<std::uint64_t> failed_checks_in(Words words) {
  const Words rest = words_after(words, {"Out", "of", "bounds", "values", ":"});
  return rest.empty() ? std::nullopt : whole_number(rest.front());
}

std::optional<Failure> failure_in(std::string_view line) {
  constexpr std::string_view kMark = ": Test ";
  const std::size_t mark = line.find(kMark);
  if (mark == std::string_view::npos) return crash_in(line);
  const std::string_view before = line.substr(0, mark);
  const std::string_view rest = line.substr(mark + kMark.size());
  Failure failure{.host = std::string(before.substr(before.find_last_of(" \t:") + 1, kLongestHostName))};
  if (rest.starts_with("timeout (")) return Failure{Failure::Type::timeout, failure.host, "a time-out"};
  const bool is_of_gpu = rest.starts_with("CUDA failure ") || rest.starts_with("HIP failure ");
  if (!is_of_gpu && !rest.starts_with("NCCL failure ")) return std::nullopt;

  // The library's fixed words for the error come first. What follows them may hold anything.
  std::string_view text = rest.substr(std::min(rest.find('\''), rest.size() - 1) + 1);
  text = trimmed(text.substr(0, std::min({text.find_first_of("'(/"), text.find(" - "), kLongestQuote})));
  failure.text = text.empty() ? "a failure" : '\'' + std::string(text) + '\'';
  if (text.starts_with("remote process exited")) failure.type = Failure::Type::network;
  if (is_of_gpu || text.starts_with("unhandled cuda error")) failure.type = Failure::Type::gpu;
  return failure;
}

std::optional<LaunchError> launch_error_in(std::string_view line) {
  struct Sign {
    std::string_view mark, before_host, text;
  };
  constexpr auto kSigns = std::to_array<Sign>({
      {"ssh: connect to host ", " host ", "ssh could not connect"},
      {"ssh: Could not resolve hostname ", " hostname ", "ssh could not resolve the name"},
      {"RTE was unable to reliably start", {}, "mpirun could not start its daemons"},
      {"srun: error: Task launch for ", " failed on node ", "srun could not launch a task"},
      {"srun: error: Unable to allocate resources", {}, "srun could not allocate the hosts"},
      {"srun: error: Unable to create step", {}, "srun could not create the step"},
  });
  for (const Sign& sign : kSigns) {
    const std::size_t mark = line.find(sign.mark);
    if (mark == std::string_view::npos) continue;
    LaunchError error{.text = std::string(sign.text)};
    const std::size_t before = line.find(sign.before_host, mark);
    if (sign.before_host.empty() || before == std::string_view::npos) return error;
    const std::string_view rest = line.substr(before + sign.before_host.size(), kLongestHostName);
    error.host = rest.substr(0, std::min(rest.find(' '), rest.find(": ")));
    return error;
  }
  return std::nullopt;
}

std::optional<std::string_view> path_error_in(std::string_view line) {
  if (!contains(line, "NCCL WARN") && !contains(line, "Test NCCL failure")) return std::nullopt;
  const auto is_in_line = [&](std::string_view text) { return contains(line, text); };
  constexpr std::array<std::string_view, 3> kRetriesExceeded{"error 12,", "status=12 ",
                                                             "IBV_WC_RETRY_EXC_ERR"};
  if (is_in_line("Got completion") && std::ranges::any_of(kRetriesExceeded, is_in_line))
    return "transport retries exceeded";
  for (const std::string_view text : {"Connection timed out", "No route to host", "Network is unreachable"}) {
    if (is_in_line(text)) return text;
  }
  return std::nullopt;
}

}  // namespace fabscope::importers::nccl
