#include "input/member_tree.h"

#include <fmt/format.h>

#include <algorithm>

#include "input/budget.h"

namespace fabscope::input {
namespace {

/// Links can make a few members look like very many, so the work of all lookups is limited. A step is one
/// name of a path.
constexpr std::uint64_t kFreeSteps = 1'000'000;
constexpr std::uint64_t kStepsPerNode = 256;
constexpr std::uint64_t kStepsPerListedName = 16;
/// As in Linux.
constexpr unsigned kMaxLinksInPath = 40;
constexpr std::size_t kLongestName = 255;

/// Without "." and empty ones.
std::vector<std::string_view> names_of_path(std::string_view path) {
  std::vector<std::string_view> names;
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    if (!name.empty() && name != ".") names.push_back(name);
    path.remove_prefix(std::min(path.size(), name.size() + 1));
  }
  return names;
}

/// None for a member that could not be unpacked inside a directory, or not be found there.
std::vector<std::string_view> names_of_member(std::string_view member) {
  std::vector<std::string_view> names = names_of_path(member);
  const auto is_refused = [](std::string_view name) { return name == ".." || name.size() > kLongestName; };
  if (names.size() > kMaxDirectoryDepth || std::ranges::any_of(names, is_refused)) names.clear();
  return names;
}

}  // namespace

void MemberTree::add(std::string_view member, Type type, std::string_view content) {
  constexpr std::size_t kBytesPerNode = 160;
  if (memory_ > kMaxMemory) return;
  if (type != Type::link) content = content.substr(0, kKeptBytes);
  content = content.substr(0, content.find('\0'));
  if (type == Type::file_or_link && content.find('\n') != std::string_view::npos) type = Type::file;

  Index at = kTop;
  bool is_new = false;
  for (const std::string_view name : names_of_member(member)) {
    nodes_[at].type = Type::folder;
    const auto added = children_.try_emplace({at, std::string(name)}, static_cast<Index>(nodes_.size()));
    is_new = added.second;
    if (is_new) {
      nodes_.push_back({.parent = at, .name = added.first->first.second});
      memory_ += kBytesPerNode + name.size();
    }
    at = added.first->second;
  }
  // Of two members of one name the later counts, but nothing replaces a folder.
  if (!is_new && nodes_[at].type == Type::folder) return;
  nodes_[at].type = type;
  nodes_[at].content = content;
  memory_ += content.size();
}

void MemberTree::add_hard_link(std::string_view member, std::string_view earlier_member) {
  std::optional<Index> at = kTop;
  for (const std::string_view name : names_of_member(earlier_member)) at = at ? child(*at, name) : at;
  if (!at || nodes_[*at].type == Type::folder) return;
  const Node earlier = nodes_[*at];
  add(member, earlier.type, earlier.content);
}

std::optional<Error> MemberTree::excess() const {
  if (memory_ > kMaxMemory)
    return Error{fmt::format("the list of its members takes more than {} MB", kMaxMemory / 1'000'000)};
  if (is_out_of_steps_) return Error{"its links lead to the same members too many times"};
  return std::nullopt;
}

bool MemberTree::spend(std::uint64_t steps) const {
  steps_ += steps;
  if (steps_ > kFreeSteps + (kStepsPerNode * nodes_.size())) is_out_of_steps_ = true;
  return !is_out_of_steps_;
}

std::optional<MemberTree::Index> MemberTree::child(Index folder, std::string_view name) const {
  if (nodes_[folder].type != Type::folder) return std::nullopt;
  if (name == "..") return folder == kTop ? std::nullopt : std::optional(nodes_[folder].parent);
  const auto found = children_.find({folder, std::string(name)});
  return found == children_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<MemberTree::Index> MemberTree::find(std::string_view path, LastLink last) const {
  if (path.size() <= archive_.size()) return std::nullopt;
  std::vector<std::string_view> waiting;  // the next is at the back
  const auto put_first = [&](std::string_view text) {
    constexpr std::size_t kBytesPerStep = 64;
    const std::vector<std::string_view> names = names_of_path(text);
    waiting.insert(waiting.end(), names.rbegin(), names.rend());
    return spend(names.size() + (text.size() / kBytesPerStep));
  };
  if (!put_first(path.substr(archive_.size() + 1))) return std::nullopt;
  Index at = kTop;
  for (unsigned links = 0; !waiting.empty();) {
    const std::optional<Index> next = child(at, waiting.back());
    waiting.pop_back();
    if (!next) return std::nullopt;
    const Node& node = nodes_[*next];
    const LastLink rule = waiting.empty() ? last : LastLink::follow;
    const bool is_followed = (node.type == Type::link && rule != LastLink::keep) ||
                             (node.type == Type::file_or_link && rule == LastLink::follow);
    if (!is_followed) {
      at = *next;
    } else if (node.content.empty() || ++links > kMaxLinksInPath || !put_first(node.content)) {
      return std::nullopt;
    } else if (node.content.starts_with('/')) {
      at = kTop;
    }
  }
  return at;
}

std::string MemberTree::start_of(std::string_view file) const {
  const std::optional<Index> node = find(file, LastLink::follow_to_file);
  return node && nodes_[*node].type != Type::folder ? nodes_[*node].content : "";
}

std::vector<std::string> MemberTree::names_in(std::string_view folder) const {
  std::vector<std::string> names;
  const std::optional<Index> node = find(folder, LastLink::follow);
  if (!node) return names;
  for (auto entry = children_.lower_bound({*node, ""});
       entry != children_.end() && entry->first.first == *node && spend(kStepsPerListedName); ++entry)
    names.push_back(entry->first.second);
  return names;
}

bool MemberTree::is_folder(std::string_view path) const {
  const std::optional<Index> node = find(path, LastLink::follow);
  return node && nodes_[*node].type == Type::folder;
}

bool MemberTree::has(std::string_view path) const { return find(path, LastLink::keep).has_value(); }

std::string MemberTree::target_of(std::string_view link) const {
  const std::optional<Index> node = find(link, LastLink::keep);
  if (!node) return {};
  const Node& found = nodes_[*node];
  return found.type == Type::link || found.type == Type::file_or_link ? found.content : "";
}

std::string MemberTree::real_path(std::string_view path) const {
  const std::optional<Index> node = find(path, LastLink::follow);
  return node ? path_of(*node) : "";
}

std::string MemberTree::path_of(Index node) const {
  std::vector<std::string_view> names;
  for (; node != kTop; node = nodes_[node].parent) names.push_back(nodes_[node].name);
  if (names.empty()) names.emplace_back(".");
  return fmt::format("{}:{}", archive_, fmt::join(names.rbegin(), names.rend(), "/"));
}

void MemberTree::offer_folders(const std::function<bool(const std::string& folder)>& take) const {
  // A node comes after its parent.
  std::vector<bool> is_taken(nodes_.size());
  for (Index index = kTop; index < nodes_.size() && !is_out_of_steps_; ++index) {
    const Node& node = nodes_[index];
    is_taken[index] = is_taken[node.parent] || (node.type == Type::folder && take(path_of(index)));
  }
}

std::vector<std::string> MemberTree::folders_above(std::string_view path) const {
  std::vector<std::string> folders{path_of(kTop)};
  const std::vector<std::string_view> names = names_of_member(path.substr(archive_.size() + 1));
  std::string folder = archive_ + ':';
  for (std::size_t index = 0; index + 1 < names.size(); ++index) {
    folders.push_back(folder += names[index]);
    folder += '/';
  }
  return folders;
}

}  // namespace fabscope::input
