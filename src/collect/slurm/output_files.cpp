#include "collect/slurm/output_files.h"

#include <sys/stat.h>

#include <filesystem>

#include "base/os/interrupt.h"
#include "base/text/host_list.h"
#include "base/text/units.h"
#include "collect/slurm/file_pattern.h"

namespace fabscope::slurm {
namespace {

namespace fs = std::filesystem;

/// For one pattern.
constexpr std::size_t kMaxEntriesSearched = 1'000'000;
/// Between a file's time and the job's: for the clock of the file server, and for the job's last lines.
constexpr Duration kFileTimeSlack = 5min;

Time modified_at(const struct stat& status) {
  return time_from(static_cast<std::uint64_t>(std::max<time_t>(status.st_mtime, 0)), 0);
}

class OutputSearch {
 public:
  OutputSearch(const JobRecord& job, std::span<const std::string> hosts, std::span<const std::string> given)
      : job_(job), given_(given) {
    for (const std::string& host : hosts) hosts_.insert(plain_host_name(host));
  }

  void add_pattern(const std::string& pattern) {
    // Where scontrol has filled in all of a pattern, a percent sign is part of the name.
    std::error_code missing;
    if (job_.output.source == JobOutput::Source::scontrol && pattern.starts_with('/') &&
        fs::exists(pattern, missing))
      return add_file(pattern);
    const Result<std::vector<NamePattern>> names = expand_file_pattern(pattern, job_);
    if (!names) return lose(pattern, "cannot be found: " + names.error().message);
    fs::path whole = "/";
    for (const NamePattern& name : *names) whole /= name.text();
    if (std::ranges::all_of(*names, &NamePattern::is_literal)) return add_file(whole);
    const Result<std::vector<fs::path>> files = matching_files(*names);
    if (!files) return lose(whole, "cannot be found: " + files.error().message);
    if (files->empty()) return add_missing(whole, "no file from the job's time has such a name");
    for (const fs::path& file : *files) add_file(file);
  }

  OutputFiles found;

 private:
  /// Without those that were last written before the job began, which an earlier job or run has left.
  [[nodiscard]] Result<std::vector<fs::path>> matching_files(std::span<const NamePattern> names) const {
    std::vector<fs::path> paths{"/"};
    std::size_t searched = 0;
    for (const NamePattern& name : names) {
      for (const fs::path& directory : std::exchange(paths, {})) {
        if (name.is_literal()) {
          paths.push_back(directory / name.text());
        } else if (const Result<> listed = list(directory, name, searched, paths); !listed) {
          return fail(listed.error());
        }
      }
    }
    std::erase_if(paths, [&](const fs::path& path) {
      struct stat status{};
      if (::stat(path.c_str(), &status) != 0) return errno == ENOENT || errno == ENOTDIR;
      return modified_at(status) + kFileTimeSlack < job_.start;
    });
    std::ranges::sort(paths);
    return paths;
  }

  Result<> list(const fs::path& directory, const NamePattern& name, std::size_t& searched,
                std::vector<fs::path>& matches) const {
    std::error_code error;
    for (fs::directory_iterator entry(directory, error), end; !error && entry != end;
         entry.increment(error)) {
      if (interrupted()) return fail("the search was interrupted");
      if (++searched > kMaxEntriesSearched)
        return fail("there are more than {} to search", counted(kMaxEntriesSearched, "file"));
      if (name.matches(entry->path().filename().native(), hosts_)) matches.push_back(entry->path());
    }
    if (!error || error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory)
      return {};
    return fail("{}: {}", directory.native(), error.message());
  }

  void add_file(const fs::path& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) return add_missing(path, errno_text());
    if (!seen_.emplace(status.st_dev, status.st_ino).second) return;
    if (path == "/dev/null") return note(path, "the job's output was discarded there");
    if (!S_ISREG(status.st_mode)) return lose(path, "is not a regular file, and is not opened");
    if (status.st_size == 0) return;
    if (job_.end && modified_at(status) > *job_.end + kFileTimeSlack && !names_job(path.native(), job_))
      note(path, "it was written after the job ended, so it may hold another job's output");
    const auto same = std::ranges::find_if(given_, [&](const std::string& own) {
      std::error_code missing;
      return fs::equivalent(own, path, missing);
    });
    found.paths.push_back(same == given_.end() ? path.native() : *same);
  }

  void add_missing(const fs::path& path, const std::string& why) {
    const auto copy = std::ranges::find_if(
        given_, [&](const std::string& own) { return fs::path(own).filename() == path.filename(); });
    if (copy != given_.end()) return found.paths.push_back(*copy);
    if (job_.output.source != JobOutput::Source::guess) return lose(path, "cannot be read: " + why);
    found.wrong_guess = {path,
                         fmt::format("{}. Slurm has not kept the name of the job's output, and this is the "
                                     "default; give the file as a PATH",
                                     why)};
  }

  void lose(const std::string& path, std::string_view what) {
    found.problems.push_back({path, fmt::format("the job's output {}", what)});
  }

  void note(const std::string& path, std::string text) {
    found.problems.push_back({path, std::move(text), false});
  }

  const JobRecord& job_;
  std::span<const std::string> given_;
  std::set<std::string> hosts_;
  std::set<std::pair<dev_t, ino_t>> seen_;
};

}  // namespace

OutputFiles find_output_files(const JobRecord& job, std::span<const std::string> hosts,
                              std::span<const std::string> given) {
  std::vector<std::string> patterns = job.output.patterns;
  std::erase(patterns, "");
  patterns.erase(std::ranges::unique(patterns).begin(), patterns.end());
  OutputSearch search(job, hosts, given);
  for (const std::string& pattern : patterns) search.add_pattern(pattern);
  OutputFiles& found = search.found;
  if (found.paths.empty() && found.problems.empty() && !found.wrong_guess)
    found.problems.push_back({"job " + job.id.text(),
                              patterns.empty() ? "it has no batch script, so Slurm knows of no output file"
                                               : "its output is empty",
                              false});
  return std::move(found);
}

}  // namespace fabscope::slurm
