#include "collect/slurm/file_pattern.h"

#include <climits>
#include <utility>

#include "base/text/parse.h"
#include "base/text/text.h"

namespace fabscope::slurm {
namespace {

using Part = NamePattern::Part;

constexpr std::string_view kDigits = "0123456789";
/// Each multiplies the ways in which a name can match.
constexpr std::size_t kMaxOpenParts = 12;

bool is_step(std::string_view text) { return text == "batch" || text == "extern" || whole_number(text); }

bool fits(Part part, std::string_view text, const std::set<std::string>& hosts) {
  if (part == Part::step_suffix) return text.empty() || (text.starts_with('.') && is_step(text.substr(1)));
  if (part == Part::step) return is_step(text);
  if (part == Part::number) return whole_number(text).has_value();
  const std::string lower = lower_case(text);
  if (part == Part::host) return hosts.contains(lower);
  return !text.empty() &&
         lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string::npos;
}

class PatternExpansion {
 public:
  /// Slurm writes a host's own name for `%N`, which need not be that of its node. So any name is taken, if
  /// the job's number keeps the files of others out.
  PatternExpansion(const JobRecord& job, bool takes_any_host)
      : job_(job), host_part_(takes_any_host ? Part::word : Part::host) {}

  void add_text(std::string_view text) {
    for (std::size_t slash = text.find('/'); slash != std::string_view::npos; slash = text.find('/')) {
      names.back().add(Part::text, text.substr(0, slash));
      names.emplace_back();
      text.remove_prefix(slash + 1);
    }
    names.back().add(Part::text, text);
  }

  void add_pattern(std::string_view pattern) {
    // There, the name has been filled in already.
    const bool may_hold_name =
        job_.output.source == JobOutput::Source::scontrol && job_.name.find('%') != std::string::npos;
    while (!pattern.empty()) {
      const bool is_name = may_hold_name && pattern.starts_with(job_.name);
      const std::size_t letter = pattern.find_first_not_of(kDigits, 1);
      const bool is_symbol = !is_name && pattern.front() == '%' && letter != std::string_view::npos;
      const std::size_t plain_size = is_name ? job_.name.size() : 1;
      const std::string_view next = pattern.substr(0, is_symbol ? letter + 1 : plain_size);
      is_symbol ? add_symbol(next) : add_text(next);
      pattern.remove_prefix(next.size());
    }
  }

  std::vector<NamePattern> names{1};
  std::size_t open_parts = 0;

 private:
  /// A percent sign, perhaps a width, and a letter.
  void add_symbol(std::string_view symbol) {
    constexpr std::uint64_t kMaxWidth = 10;
    // What Slurm has for the element of a job that is no array.
    constexpr std::uint32_t kNoElement = UINT32_MAX - 1;
    const std::uint64_t width =
        std::min(whole_number(symbol.substr(1, symbol.size() - 2)).value_or(0), kMaxWidth);
    const auto add_number = [&](std::uint32_t number) { add_text(fmt::format("{:0>{}}", number, width)); };
    const std::uint32_t element = job_.id.element.value_or(kNoElement);
    switch (symbol.back()) {
      case '%': return add_text("%");
      case 'A': return add_number(job_.id.element ? job_.id.number : job_.own_number);
      case 'a': return add_number(element);
      case 'b': return add_number(element % 10);
      case 'j': return add_number(job_.own_number);
      case 'J': add_number(job_.own_number); return leave_open(Part::step_suffix, "");
      case 'u': return add_text(job_.user);
      case 'x': return add_text(job_.name);
      case 'N': return leave_open(host_part_, symbol);
      case 'S': return leave_open(Part::word, symbol);
      case 's': return leave_open(Part::step, symbol);
      case 'n':
      case 'r':
      case 't': return leave_open(Part::number, symbol);
      default: return add_text(symbol);
    }
  }

  void leave_open(Part part, std::string_view symbol) {
    names.back().add(part, symbol);
    ++open_parts;
  }

  const JobRecord& job_;
  Part host_part_;
};

Result<std::vector<NamePattern>> expand_with(PatternExpansion expansion, std::string_view pattern,
                                             const JobRecord& job) {
  // The working directory is no pattern, even where Slurm has put it in front of one.
  const std::string directory = job.work_directory + '/';
  if (!pattern.starts_with('/') && !job.work_directory.starts_with('/'))
    return fail("Slurm does not say in which directory it is");
  if (pattern.starts_with(directory) || !pattern.starts_with('/')) {
    expansion.add_text(directory);
    if (pattern.starts_with(directory)) pattern.remove_prefix(directory.size());
  }
  if (pattern.find('\\') == std::string_view::npos) {
    expansion.add_pattern(pattern);
  } else {
    // A backslash anywhere turns all symbols off, and is dropped.
    std::string plain(pattern);
    std::erase(plain, '\\');
    expansion.add_text(plain);
  }
  if (expansion.open_parts > kMaxOpenParts) return fail("it has more than {} parts that vary", kMaxOpenParts);
  std::erase_if(expansion.names, [](const NamePattern& name) { return name.text().empty(); });
  return std::move(expansion.names);
}

}  // namespace

void NamePattern::add(Part part, std::string_view text) {
  if (part != Part::text || parts_.empty() || parts_.back().first != Part::text)
    parts_.emplace_back(part, "");
  parts_.back().second += text;
}

bool NamePattern::is_literal() const {
  return std::ranges::all_of(parts_, [](const auto& part) { return part.first == Part::text; });
}

std::string NamePattern::text() const {
  std::string whole;
  for (const auto& [part, piece] : parts_) whole += piece;
  return whole;
}

bool NamePattern::matches(std::string_view name, const std::set<std::string>& hosts) const {
  // Where in the name the parts so far can end.
  std::set<std::size_t> ends{0};
  for (const auto& [part, piece] : parts_) {
    for (const std::size_t start : std::exchange(ends, {})) {
      if (part == Part::text && name.substr(start).starts_with(piece)) ends.insert(start + piece.size());
      for (std::size_t end = start; part != Part::text && end <= name.size(); ++end) {
        if (!ends.contains(end) && fits(part, name.substr(start, end - start), hosts)) ends.insert(end);
      }
    }
  }
  return ends.contains(name.size());
}

Result<std::vector<NamePattern>> expand_file_pattern(std::string_view pattern, const JobRecord& job) {
  if (std::max(pattern.size(), job.name.size()) > PATH_MAX) return fail("its name is too long");
  Result<std::vector<NamePattern>> strict = expand_with({job, false}, pattern, job);
  if (!strict) return strict;
  std::string path;
  for (const NamePattern& name : *strict) path += '/' + name.text();
  return names_job(path, job) ? expand_with({job, true}, pattern, job) : strict;
}

bool names_job(std::string_view path, const JobRecord& job) {
  // The working directory is older than the job, and has its number only by chance.
  if (path.starts_with(job.work_directory + '/')) path.remove_prefix(job.work_directory.size());
  for (std::size_t start = path.find_first_of(kDigits); start != std::string_view::npos;) {
    const std::size_t end = path.find_first_not_of(kDigits, start);
    const std::optional<std::uint32_t> number = job_number(path.substr(start, end - start));
    if (number == job.own_number || number == job.id.number) return true;
    start = path.find_first_of(kDigits, end);
  }
  return false;
}

}  // namespace fabscope::slurm
