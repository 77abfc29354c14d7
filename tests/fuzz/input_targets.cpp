#include "fuzz/input_targets.h"

#include "fuzz/promise.h"
#include "importers/topologies.h"
#include "input/memory_source.h"
#include "support/importing.h"

namespace fabscope::fuzz {

void any_input(Bytes input) {
  importers::Imported imported =
      importers::import_stream("input", std::make_unique<input::MemorySource>(input));
  promise(!imported.paths.empty() || !imported.evidence.problems.empty(),
          "an input gives evidence or a problem");
  for (const input::DeferredFile& capture : imported.captures)
    promise(capture.open().has_value(), "a capture can be opened after the walk");
  importers::use_found_plans(imported);
  for (const model::Problem& problem : imported.evidence.problems)
    promise(problem.source.starts_with("input"), "a problem names its place");
}

void found_file(Bytes input) { any_input(as_bytes(test::tar_of({{"file", std::string(as_text(input))}}))); }

}  // namespace fabscope::fuzz
