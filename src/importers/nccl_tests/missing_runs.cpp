#include "importers/nccl_tests/missing_runs.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text/host_list.h"
#include "base/text/text.h"
#include "base/text_file.h"
#include "importers/nccl_tests/lines.h"
#include "input/compression.h"

namespace fabscope::importers::nccl {
namespace {

constexpr char kAnyNumber = '\1';
constexpr char kAnyHost = '\2';

bool is_in_word(char letter) {
  return letter == kAnyNumber || (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
}

/// A name in lower case, with `kAnyNumber` for each number.
struct Numberless {
  explicit Numberless(std::string_view name) {
    const std::string lower = lower_case(name);
    for (std::size_t at = 0; at < lower.size(); ++at) {
      // Where each rank has a file, only that of rank 0 holds the run.
      const bool is_number = lower[at] >= '0' && lower[at] <= '9' && !text.ends_with("rank") &&
                             !text.ends_with("rank.") && !text.ends_with("rank_") && !text.ends_with("rank-");
      if (is_number && text.ends_with(kAnyNumber)) continue;
      text += is_number ? kAnyNumber : lower[at];
      offsets.push_back(at);
    }
    offsets.push_back(lower.size());
  }

  std::string text;
  /// Where each letter of `text`, and its end, is in the name.
  std::vector<std::size_t> offsets;
};

/// The paths of the logs, less their numbers and hosts.
class LogNames {
 public:
  explicit LogNames(std::span<const model::CollectiveRun> runs) {
    std::map<std::string_view, std::set<std::string>> hosts_by_log;
    std::set<std::string> hosts;
    for (const model::CollectiveRun& run : runs) {
      std::set<std::string>& own = hosts_by_log[run.source];
      for (const std::string& host : run.hosts) own.insert(*hosts.insert(plain_host_name(host)).first);
    }
    for (const std::string& host : hosts)
      longest_host_ = std::max(longest_host_, host_forms_.insert(Numberless(host).text).first->size());
    are_hosts_numbered_ = 2 * host_forms_.size() <= hosts.size();
    for (const auto& [log, own] : hosts_by_log) {
      const Form form = form_of(log);
      // A folder above may be called after some other host.
      std::size_t count = 0;
      while (count < form.hosts.size() && own.contains(lower_case(form.hosts[form.hosts.size() - 1 - count])))
        ++count;
      std::size_t& least = host_counts_.try_emplace(form.text, count).first->second;
      least = std::min(least, count);
    }
  }

  /// The hosts in the path, if it is like that of a log.
  [[nodiscard]] std::optional<std::vector<std::string>> hosts_in(std::string_view path) const {
    Form form = form_of(path);
    if (!host_counts_.contains(form.text) && !are_hosts_numbered_) take_word_for_host(form);
    const auto known = host_counts_.find(form.text);
    if (known == host_counts_.end() || known->second > form.hosts.size()) return std::nullopt;
    return std::vector(form.hosts.end() - static_cast<std::ptrdiff_t>(known->second), form.hosts.end());
  }

 private:
  struct Form {
    /// With `kAnyHost` for each of `hosts`.
    std::string text;
    std::vector<std::string> hosts;
  };

  /// Of the longest name like a host's that `text` begins with, or zero.
  [[nodiscard]] std::size_t host_length(std::string_view text) const {
    for (std::size_t length = std::min(text.size(), longest_host_); length > 0; --length) {
      if ((length == text.size() || !is_in_word(text[length])) &&
          host_forms_.contains(text.substr(0, length)))
        return length;
    }
    return 0;
  }

  [[nodiscard]] Form form_of(std::string_view path) const {
    const Numberless name(input::without_compression_suffix(path));
    Form form;
    for (std::size_t at = 0; at < name.text.size();) {
      const bool starts_word = at == 0 || !is_in_word(name.text[at - 1]);
      const std::size_t length = starts_word ? host_length(std::string_view(name.text).substr(at)) : 0;
      form.text += length == 0 ? name.text[at] : kAnyHost;
      if (length > 0)
        form.hosts.emplace_back(path.substr(name.offsets[at], name.offsets[at + length] - name.offsets[at]));
      at += std::max<std::size_t>(length, 1);
    }
    return form;
  }

  /// Among hosts such as "oak" and "elm", one that never ran is known only by its place beside one that did.
  void take_word_for_host(Form& form) const {
    constexpr std::size_t kMaxFormsTried = 20;
    for (std::size_t tried = 0; const auto& [text, count] : host_counts_) {
      if (++tried > kMaxFormsTried) return;
      const auto start = std::ranges::mismatch(text, form.text).in1;
      if (count < 2 || start == text.end() || *start != kAnyHost || form.text.size() < text.size()) continue;
      const auto at = static_cast<std::size_t>(start - text.begin());
      const std::string word = form.text.substr(at, form.text.size() - text.size() + 1);
      if (!form.text.ends_with(text.substr(at + 1)) ||
          word.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") != std::string::npos)
        continue;
      const std::ptrdiff_t before = std::count(text.begin(), start, kAnyHost);
      form.hosts.insert(form.hosts.begin() + std::min(before, std::ssize(form.hosts)), word);
      form.text = text;
      return;
    }
  }

  std::set<std::string, std::less<>> host_forms_;
  std::size_t longest_host_ = 0;
  bool are_hosts_numbered_ = false;
  /// By form: how many of its hosts, from the end, are those of the log's runs.
  std::map<std::string, std::size_t> host_counts_;
};

}  // namespace

PossibleLog read_possible_log(const std::string& name, bool is_named, std::string_view start) {
  constexpr std::size_t kSearchedBytes = 16 << 10;
  PossibleLog log{{.source = name}, is_named};
  Lines lines(start.substr(0, kSearchedBytes));
  for (auto line = lines.next(); line && log.run.unreachable_host.empty(); line = lines.next()) {
    if (auto error = launch_error_in(*line))
      log.run = {name, lines.number(), std::move(error->text), std::move(error->host)};
  }
  return log;
}

void add_missing_runs(model::Mesh& mesh, std::span<const PossibleLog> possible,
                      std::vector<std::string>& unknown_files) {
  if (mesh.missing_runs.empty() && possible.empty() && unknown_files.empty()) return;
  const LogNames names(mesh.runs);
  for (model::MissingRun& run : mesh.missing_runs)
    run.hosts = names.hosts_in(run.source).value_or(std::vector<std::string>());

  std::map<std::string, PossibleLog> files;
  for (const PossibleLog& log : possible) {
    if (log.is_named) files.emplace(log.run.source, log);
  }
  for (const std::string& name : unknown_files) files.emplace(name, PossibleLog{{.source = name}});
  for (const PossibleLog& log : possible) {
    if (const auto file = files.find(log.run.source); file != files.end()) file->second = log;
  }
  std::set<std::string_view> taken;
  for (auto& [name, log] : files) {
    auto hosts = names.hosts_in(name);
    if (!hosts) continue;
    log.run.hosts = std::move(*hosts);
    mesh.missing_runs.push_back(std::move(log.run));
    taken.insert(name);
  }
  std::erase_if(unknown_files, [&](const std::string& name) { return taken.contains(name); });
}

}  // namespace fabscope::importers::nccl
