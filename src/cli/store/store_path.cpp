#include "cli/store/store_path.h"

#include "importers/import.h"

namespace fabscope::cli {

Result<importers::Stores> find_one_store(const std::vector<std::string>& paths) {
  importers::Imported imported = importers::import_paths(paths, {{importers::Kind::store}});
  // What could not be read may have been the store's log, or the store that was meant.
  for (const model::Problem& problem : imported.evidence.problems) {
    if (problem.loses_evidence) return fail("{}: {}", problem.source, problem.text);
  }
  std::vector<std::string> names;
  names.reserve(imported.stores.files.size());
  for (const importers::StoreFile& store : imported.stores.files) names.push_back(store.file.name);
  if (names.size() == 1) return std::move(imported.stores);
  if (names.empty()) return fail("{}: holds no store", input_name(paths.front()));
  return fail("this command reads one store, and was given {}", importers::some_files(names, "store"));
}

}  // namespace fabscope::cli
