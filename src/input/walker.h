// Goes through one file: its compression, and if it is an archive, every member of it and of those inside it.
#pragma once

#include "input/directory.h"
#include "input/member.h"
#include "input/member_tree.h"

namespace fabscope::input {

class Visitor {
 public:
  Visitor() = default;
  Visitor(const Visitor&) = delete;
  Visitor& operator=(const Visitor&) = delete;
  virtual ~Visitor() = default;

  /// A file that is no archive.
  virtual void visit(Member& member) = 0;
  /// An empty file, a link or a device in an archive.
  virtual void pass_over(const Origin& origin) = 0;
  /// An archive that was not read to its end, or not all of it.
  virtual void note_loss(const std::string& archive, const Error& why) = 0;
  /// After the last member of an archive, or the last that could be read.
  virtual void end_archive(const MemberTree& members) = 0;
};

/// Members come in the archive's own order. Nothing is written but to `spool`.
void walk(Origin origin, std::unique_ptr<Source> source, Spool& spool, Visitor& visitor);

/// For a file or a stream. An error leaves naming it to the caller.
Result<File> open_entry(const Entry& entry);

}  // namespace fabscope::input
