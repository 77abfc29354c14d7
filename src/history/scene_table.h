// A scene is stored whole whenever it changes: a fabric as a snapshot, a host as JSON.
#pragma once

#include "history/scene.h"
#include "history/shelves.h"

namespace fabscope::history {

/// How many earlier scenes one question may read. Each is a whole topology.
inline constexpr std::size_t kMostScenes = 32;

void write_scene(Database& database, SweepId sweep, const Scene& scene);

/// The one in force at `sweep`. Reports call it `source`.
Result<Scene> read_scene(Database& database, SweepId sweep, const std::string& source);

/// `text` is as `write_scene` made it, before compression.
Result<Scene> parse_scene(std::string_view text, const std::string& source);

}  // namespace fabscope::history
