#include "input/directory.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "base/os/interrupt.h"
#include "base/text/units.h"
#include "input/budget.h"

namespace fabscope::input {
namespace {

using FileIdentity = std::pair<dev_t, ino_t>;

FileIdentity identity(const struct stat& status) { return {status.st_dev, status.st_ino}; }

Result<struct stat> status_of_named(const std::string& path) {
  struct stat status{};
  if ((path == "-" ? ::fstat(STDIN_FILENO, &status) : ::stat(path.c_str(), &status)) != 0)
    return fail("cannot open: {}", errno_text());
  return status;
}

class Lister {
 public:
  /// A file that the user named is listed as such, even if an earlier directory holds it too.
  Lister(std::span<const std::string> paths, const std::function<bool(const std::string&)>& is_read_whole)
      : is_read_whole_(is_read_whole) {
    for (std::size_t root = 0; root < paths.size(); ++root) {
      if (const auto status = status_of_named(paths[root])) root_of_.try_emplace(identity(*status), root);
    }
  }

  void add_named(const std::string& path, std::size_t root) {
    root_ = root;
    has_repeated_ = false;
    const Result<struct stat> status = status_of_named(path);
    if (!status) return add(path, Type::unreadable, true, status.error().message);
    if (root_of_.try_emplace(identity(*status), root).first->second != root)
      return add(path, Type::repeated, true);
    if (path == "-" || !S_ISDIR(status->st_mode))
      return add(path, path != "-" && S_ISREG(status->st_mode) ? Type::file : Type::stream, true);
    add_tree(path);
  }

  std::vector<Entry> entries;

 private:
  using Type = Entry::Type;

  struct Found {
    std::string path;
    unsigned depth = 0;
  };

  void add(std::string path, Type type, bool is_named = false, std::string error = {}) {
    entries.push_back({std::move(path), type, is_named, root_, std::move(error)});
  }

  /// Of what another of the user's paths leads to as well, the first is listed as repeated.
  bool take_if_new(const std::string& path, const struct stat& status) {
    const auto [known, is_new] = root_of_.try_emplace(identity(status), root_);
    if (known->second != root_ && !std::exchange(has_repeated_, true)) add(path, Type::repeated);
    return is_new;
  }

  void add_tree(const std::string& top) {
    const auto first = std::ssize(entries);
    members_ = 0;
    for (add_directory({top}); !waiting_.empty() && members_ <= kMaxMembers && !interrupted();) {
      Found found = std::move(waiting_.back());
      waiting_.pop_back();
      add_found(std::move(found));
    }
    // Last, so that a file keeps its own name and not that of a link to it.
    for (std::string& link : std::exchange(links_, {})) add_link(std::move(link));
    std::sort(entries.begin() + first, entries.end(),
              [](const Entry& one, const Entry& other) { return one.path < other.path; });
    waiting_.clear();
    if (members_ <= kMaxMembers && !interrupted()) return;
    entries.erase(entries.begin() + first, entries.end());
    add(top, Type::unreadable, true,
        interrupted() ? "interrupted before it was read"
                      : fmt::format("it has more than {}; name a part of it", counted(kMaxMembers, "file")));
  }

  void list(const Found& directory) {
    if (directory.depth == kMaxDirectoryDepth)
      return add(directory.path, Type::unreadable, false,
                 fmt::format("directories are nested more than {} deep", kMaxDirectoryDepth));
    const auto first = std::ssize(waiting_);
    std::error_code error;
    for (std::filesystem::directory_iterator entry(directory.path, error), end;
         !error && entry != end && ++members_ <= kMaxMembers; entry.increment(error))
      waiting_.push_back({entry->path().string(), directory.depth + 1});
    if (error) add(directory.path, Type::unreadable, false, "cannot read: " + error.message());
    std::sort(waiting_.begin() + first, waiting_.end(),
              [](const Found& one, const Found& other) { return one.path > other.path; });
  }

  void add_found(Found found) {
    struct stat status{};
    if (::lstat(found.path.c_str(), &status) != 0)
      return add(std::move(found.path), Type::unreadable, false, "cannot open: " + errno_text());
    if (S_ISLNK(status.st_mode)) return links_.push_back(std::move(found.path));
    if (!S_ISDIR(status.st_mode)) return add_file(std::move(found.path), status);
    if (!take_if_new(found.path, status)) return;
    add_directory(found);
  }

  /// Files that lie at the top of a directory that is read whole are no part of it.
  void add_directory(const Found& directory) {
    const auto first = std::ssize(waiting_);
    list(directory);
    if (!is_read_whole_(directory.path)) return;
    add(directory.path, Type::whole_directory, directory.depth == 0);
    const auto is_part = [](const Found& found) {
      std::error_code missing;
      return !std::filesystem::is_regular_file(std::filesystem::symlink_status(found.path, missing));
    };
    waiting_.erase(std::remove_if(waiting_.begin() + first, waiting_.end(), is_part), waiting_.end());
  }

  void add_link(std::string path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) return add(std::move(path), Type::no_content);
    add_file(std::move(path), status);
  }

  /// The files of /proc have no size, and a read of one may wait for ever.
  void add_file(std::string path, const struct stat& status) {
    if (!S_ISREG(status.st_mode) || status.st_size == 0) return add(std::move(path), Type::no_content);
    if (take_if_new(path, status)) add(std::move(path), Type::file);
  }

  const std::function<bool(const std::string&)>& is_read_whole_;
  std::map<FileIdentity, std::size_t> root_of_;
  std::size_t root_ = 0;
  bool has_repeated_ = false;
  std::uint64_t members_ = 0;
  std::vector<Found> waiting_;  ///< the next is at the back
  std::vector<std::string> links_;
};

}  // namespace

std::vector<Entry> list_entries(std::span<const std::string> paths,
                                const std::function<bool(const std::string& directory)>& is_read_whole) {
  Lister lister(paths, is_read_whole);
  for (std::size_t root = 0; root < paths.size(); ++root) lister.add_named(paths[root], root);
  return std::move(lister.entries);
}

}  // namespace fabscope::input
