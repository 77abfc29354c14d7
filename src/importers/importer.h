// What a format must provide to be read from any file, directory or archive. table.h lists the formats.
#pragma once

#include <atomic>
#include <functional>
#include <set>
#include <span>

#include "base/ids.h"
#include "input/member.h"
#include "input/member_tree.h"
#include "model/host.h"
#include "model/problem.h"

namespace fabscope::importers {

struct Imported;

/// What a format holds. Each command asks for the kinds that it can use.
enum class Kind : std::uint8_t {
  topology,
  /// Cables as they are meant to be. One that was only found is the topology where there is no other.
  plan,
  /// It is no evidence by itself.
  names,
  mesh,
  capture,
  store,
  host,
  log,
};

struct Request {
  [[nodiscard]] bool wants(Kind kind) const { return kinds.empty() || kinds.contains(kind); }

  /// Empty for all.
  std::set<Kind> kinds;
  /// Of each host's adapters. Empty for all.
  std::vector<DeviceChoice> devices;
  /// The files that a job is known to have written. They are logs, unless they are of another format.
  std::vector<std::string> job_outputs;
};

/// The start of a file, decompressed. If no importer knows it, they are asked again with more.
struct Prefix {
  std::string_view bytes;
  /// Trimmed. None while only magic numbers count, and none for a found file that is plainly something else:
  /// binary data, a script, markup or a document with code fences.
  std::span<const std::string> lines;
  /// The user named the file, so it is meant as evidence. One that was only found in a directory or an
  /// archive may be anything, and must be unmistakable.
  bool is_named = true;
  /// No longer prefix will follow.
  bool is_last = false;
  std::string_view name;
};

/// The number of the line that shows the format, or `kByMagicNumber`. The lowest decides, and between equals
/// the order of the table.
using Match = std::optional<std::size_t>;
inline constexpr std::size_t kByMagicNumber = 0;
inline constexpr std::size_t kAsLastResort = SIZE_MAX;

using Addition = std::function<void(Imported& imported)>;

/// Takes what an importer has read from one file. Files are read on several threads, so an importer shares
/// nothing, and says instead how its result is added. The additions run on one thread, in path order.
struct Sink {
  void add(Addition addition) { additions.push_back(std::move(addition)); }

  const Request& request;
  /// Of the forwarding tables of all files so far, which have one limit.
  std::atomic<std::size_t>& table_bytes;
  std::vector<Addition> additions;
  std::vector<model::Problem> problems;
};

struct Importer {
  /// For messages: "a snapshot".
  std::string_view name;
  Kind kind = Kind::topology;
  Match (*sniff)(const Prefix& prefix) = nullptr;
  /// `member.stream` is at its start, and `member.origin` tells the directory or archive that it is from.
  void (*read)(input::Member& member, Sink& sink) = nullptr;

  /// Files whose names are its file's and then one of these belong to it, and are not unknown.
  std::span<const std::string_view> companion_suffixes;
  /// Its file counts only as such a companion.
  bool is_companion = false;

  /// In place of `sniff` and `read`, for a format that is a directory: the directory below it that shows the
  /// format.
  std::string_view directory_mark;
  /// `archive` is null for a directory on this machine.
  void (*read_directory)(const std::string& path, const input::MemberTree* archive, Sink& sink) = nullptr;
  /// For a directory that holds files of other formats too: the folders below it that have them, and whether
  /// a file there is one, by its name. All else in it is passed over in silence.
  std::span<const std::string_view> evidence_folders;
  bool (*is_evidence)(std::string_view file_name) = nullptr;
  /// Sees the start of each file of no known format, which stays unknown unless `finish` finds a use for it.
  /// It may give no addition.
  Addition (*see_unknown)(const input::Origin& origin, std::string_view start) = nullptr;
  /// Runs once, after the additions of all files, for formats whose files must be put together.
  void (*finish)(Imported& imported) = nullptr;
};

using LineTest = bool (*)(std::string_view line);

/// Not blank, and no comment or shell's prompt.
bool has_content(std::string_view line);

/// The `sniff` of a text format. `claims` is whether a line can only be of the format, and `is_usual` whether
/// it is like the lines of such a file. A found file must begin with usual lines, or have few others.
Match sniff_lines(const Prefix& prefix, LineTest claims, LineTest is_usual);

/// Every capture format has several control bytes in its header. Text may have a stray one.
bool is_binary(std::string_view start);

}  // namespace fabscope::importers
