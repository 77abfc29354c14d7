// What reads a store, which may have come from anyone.
#pragma once

#include "base/bytes.h"

namespace fabscope::fuzz {

/// The heads of a block before compression, which also serve as its data.
void store_block(Bytes input);
/// A stored topology or host before compression, and an address to listen on.
void store_snapshot(Bytes input);
/// Twelve bytes for each change to a real store: to a value in a table, or to the bytes of the file.
void store_file(Bytes input);

}  // namespace fabscope::fuzz
