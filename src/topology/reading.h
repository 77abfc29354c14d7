// What the readers of text files share.
#pragma once

#include "base/text_file.h"
#include "model/fabric.h"
#include "model/problem.h"
#include "topology/contents.h"

namespace fabscope::topology {

/// One file being read. A bad line is counted, and does not stop the rest.
class Reading {
 public:
  Reading(std::string source, Lines lines) : source_(std::move(source)), lines_(std::move(lines)) {}

  /// The next line that is not blank. A comment that `gap_comment` wrote is noted, and passed over.
  std::optional<std::string_view> next();
  /// Skips the line that `next` last gave.
  void reject(std::string_view why);
  /// Skips an earlier line.
  void reject(std::uint64_t line, std::string_view why);
  /// Reads no further.
  void give_up(std::string why);
  /// A problem of the file as a whole.
  void note(std::string text, bool loses_evidence = true);
  /// The file shows only part of its fabric, as `text` says.
  void note_part(std::string text);
  /// The file says that part of the fabric was missing when it was written, and why.
  void note_gap(std::string_view why);
  /// The file has the records of `seen` of its `nodes`, which is a lower bound unless `is_exact`.
  void note_cut(std::size_t seen, std::size_t nodes, bool is_exact);
  /// The file ends at the line that `next` last gave, which is `where` it should not.
  void note_cut_at_line(std::string_view where);
  /// The problems of a file that this one includes.
  void adopt(Reading& included) { included.report_to(problems_); }
  /// Once, at the end.
  void report_to(std::vector<model::Problem>& problems);

  [[nodiscard]] const std::string& source() const { return source_; }
  /// Whether there has been a gap or a cut.
  [[nodiscard]] bool is_partial() const { return gaps_ > 0; }
  [[nodiscard]] bool has_given_up() const { return stopped_; }
  [[nodiscard]] bool has_rejected() const { return rejected_ > 0; }
  /// Whether the last line that was not blank is the comment with which ibdiagnet ends a file.
  [[nodiscard]] bool was_closed() const { return was_closed_; }
  Lines& lines() { return lines_; }

  /// It is a member of an archive, so the paths that it names are not this machine's.
  bool is_in_archive = false;
  /// For a reader whose `lines` run ahead on another thread: the line that its messages are about.
  std::optional<std::uint64_t> line_in_hand;

 private:
  [[nodiscard]] std::uint64_t line_number() const { return line_in_hand ? *line_in_hand : lines_.number(); }

  std::string source_;
  Lines lines_;
  std::vector<model::Problem> problems_;
  std::uint64_t rejected_ = 0;
  std::uint64_t gaps_ = 0;
  bool stopped_ = false;
  bool was_closed_ = false;
};

/// Counts `bytes` more of forwarding tables. False, having given up the file, past 2 GB: 40,000 full tables.
bool has_room_for_table(Reading& reading, Contents& contents, std::size_t bytes);

/// A line that says, in any format with `#` comments, why part of the fabric is missing from the file.
std::string gap_comment(std::string_view why);

/// A shell's prompt or a code fence, which come along when text is copied.
bool is_prompt_or_fence(std::string_view line);

/// Takes one line apart from left to right. Blanks between the parts are optional.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  /// Takes `word` if it comes next, in either case.
  bool take(std::string_view word);
  std::optional<std::uint64_t> decimal(std::uint64_t max);
  /// With or without "0x".
  std::optional<std::uint64_t> hex();
  /// Up to the next blank.
  std::string_view word();
  /// What lies between `open`, if it comes next, and the first `close`.
  std::optional<std::string_view> between(char open, char close);
  /// What lies between `quote`, if it comes next, and the last one on the line: descriptions are not escaped.
  std::optional<std::string_view> widely_quoted(char quote);
  std::string_view rest();

 private:
  std::string_view take_while_in(std::string_view letters);

  std::string_view rest_;
};

/// Keeps a fabric read from a file within the stated limits.
class Builder {
 public:
  explicit Builder(Reading& reading);

  /// Nothing, having given up the file, past a limit.
  std::optional<model::NodeIndex> add(model::Node node);
  /// Nodes are known by their GUIDs, so one that repeats another's is reported and goes without.
  void identify(model::NodeIndex node, Guid guid);
  /// Gives the node ports up to that one. False, having given up the file, past a limit.
  bool reach(model::PortRef port);
  /// A port that already has another cable is recorded as a duplicate GUID.
  void connect(model::PortRef from, model::PortRef to);

  model::Fabric fabric;

 private:
  Reading& reading_;
  std::size_t ports_ = 0;
};

}  // namespace fabscope::topology
