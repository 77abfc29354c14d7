// One file that the walker has come to: named by the user, or found in a directory or an archive.
#pragma once

#include "input/compression.h"
#include "input/temporary.h"

namespace fabscope::input {

struct Origin {
  /// The directory or archive that holds the file, spelt as in `name`. Files of one folder have the same.
  [[nodiscard]] std::string_view folder() const;

  /// For messages: "dir/file", "archive.tar.gz:dir/file" or "standard input".
  std::string name;
  /// The `name` of the archive that holds it. Empty if there is none.
  std::string archive;
  /// The user named this very file, and not a directory or an archive around it.
  bool is_named = false;
  /// It is a regular file on this machine, and `name` is its path.
  bool is_on_disk = false;
};

/// A file that is read after the walk has gone on, such as a capture, whose parts must first be put in order.
struct DeferredFile {
  /// A regular file, through any compression.
  static DeferredFile on_disk(const std::string& path);

  std::string name;
  OpenStream open;
  /// False for a pipe, which `open` gives only once.
  bool can_be_read_again = true;
};

class Member {
 public:
  Member(Origin from, Decompressed content, Budget& budget, Spool& spool)
      : origin(std::move(from)),
        stream(std::move(content.stream)),
        layers_(content.layers),
        budget_(budget),
        spool_(spool) {}

  /// Whether the file at `origin.name` holds just the bytes of `stream`.
  [[nodiscard]] bool is_plain_file() const { return origin.is_on_disk && layers_ == 0; }

  /// In place of reading `stream` now. Only a member of an archive is copied for that.
  Result<DeferredFile> defer();
  /// The same, but always as a temporary copy, so that even a pipe can be read again.
  Result<DeferredFile> defer_as_copy();

  Origin origin;
  /// Decompressed. It can be read only while the walker is at this member.
  Stream stream;

 private:
  unsigned layers_;
  Budget& budget_;
  Spool& spool_;
};

}  // namespace fabscope::input
