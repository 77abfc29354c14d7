// The folders and links of one archive, and the start of each file, kept in memory. It serves formats that
// are a directory of small files, since an archive is read only once, and its members come in any order.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace fabscope::input {

/// Paths that are looked up are spelt as an `Origin`'s name: "archive.tar:dir/file". Links are followed
/// inside the archive only: "/" is its top, and above that is nothing. What is not found is empty. It is for
/// one thread.
class MemberTree {
 public:
  enum class Type : std::uint8_t {
    folder,
    file,
    link,
    /// A zip tells its links from its files only at its end, and until then a link is a file that holds its
    /// target. This is read as a file, and followed as a link.
    file_or_link,
  };

  static constexpr std::size_t kKeptBytes = 256;
  static constexpr std::size_t kMaxMemory = 512'000'000;

  explicit MemberTree(std::string archive) : archive_(std::move(archive)) {}
  MemberTree(const MemberTree&) = delete;
  MemberTree(MemberTree&&) = default;

  /// `member` is the path that the archive gives. `content` is a file's start, or a link's target.
  void add(std::string_view member, Type type, std::string_view content = {});
  void add_hard_link(std::string_view member, std::string_view earlier_member);
  void note_damage() { is_damaged_ = true; }

  [[nodiscard]] const std::string& archive() const { return archive_; }
  /// The limit that was passed: of memory, or of the work of looking up paths.
  [[nodiscard]] std::optional<Error> excess() const;
  /// Every answer so far was what the unpacked archive would have given.
  [[nodiscard]] bool is_whole() const { return !is_damaged_ && !excess(); }

  /// Up to `kKeptBytes`, and up to the first zero byte.
  [[nodiscard]] std::string start_of(std::string_view file) const;
  [[nodiscard]] std::vector<std::string> names_in(std::string_view folder) const;
  [[nodiscard]] bool is_folder(std::string_view path) const;
  /// Also true of a link that leads nowhere.
  [[nodiscard]] bool has(std::string_view path) const;
  [[nodiscard]] std::string target_of(std::string_view link) const;
  /// With no links, "." or ".." in it.
  [[nodiscard]] std::string real_path(std::string_view path) const;

  /// Offers every folder to `take`, but none inside one that it took. The top is "archive.tar:.".
  void offer_folders(const std::function<bool(const std::string& folder)>& take) const;
  /// The folders above a member, the top first, spelt as `offer_folders` does.
  [[nodiscard]] std::vector<std::string> folders_above(std::string_view path) const;

 private:
  using Index = std::uint32_t;
  static constexpr Index kTop = 0;

  struct Node {
    Index parent = kTop;
    Type type = Type::folder;
    std::string_view name;  ///< of its key in `children_`
    std::string content;
  };

  /// What to do with a link that is the last name of a path.
  enum class LastLink : std::uint8_t { keep, follow_to_file, follow };

  [[nodiscard]] std::optional<Index> find(std::string_view path, LastLink last) const;
  [[nodiscard]] std::optional<Index> child(Index folder, std::string_view name) const;
  [[nodiscard]] std::string path_of(Index node) const;
  bool spend(std::uint64_t steps) const;

  std::string archive_;
  std::vector<Node> nodes_ = std::vector<Node>(1);
  std::map<std::pair<Index, std::string>, Index> children_;
  std::size_t memory_ = 0;
  mutable std::uint64_t steps_ = 0;
  mutable bool is_out_of_steps_ = false;
  bool is_damaged_ = false;
};

}  // namespace fabscope::input
