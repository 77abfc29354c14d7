// The stores among a command's paths. Each is open only while it is read.
#pragma once

#include <map>

#include "input/member.h"
#include "store/recall/recall.h"

namespace fabscope::importers {

struct StoreFile {
  input::DeferredFile file;
  /// SQLite can open it where it lies, by `file.name`.
  bool is_plain = false;
  bool is_named = false;
};

/// Where SQLite can open a store, for as long as this lives.
struct StorePath {
  std::string path;
  /// Null unless the store had to be copied.
  std::unique_ptr<input::TemporaryFolder> copy;
};

/// What one store answers to a question.
struct RecalledStore {
  std::vector<store::HistoryWindow> windows;
  std::vector<model::Problem> problems;
};

struct Stores {
  // These leave naming the file to the caller.
  [[nodiscard]] Result<StorePath> place(const StoreFile& store) const;
  [[nodiscard]] Result<store::Reader> open(const StoreFile& store) const;

  /// One for each of `files`, which are read in parallel. Each is asked `question` under its own name.
  [[nodiscard]] std::vector<RecalledStore> recall(const store::Question& question) const;

  std::vector<StoreFile> files;
  /// Their -wal files, by name less any suffix of a compression.
  std::map<std::string, StoreFile, std::less<>> logs;
};

}  // namespace fabscope::importers
