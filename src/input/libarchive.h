// libarchive, loaded when it is first needed. With libxml2 and ICU, which it links, it would otherwise add
// milliseconds to the start of every command.
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "base/result.h"

namespace fabscope::input {

// clang-format off
#define FABSCOPE_LIBARCHIVE_FUNCTIONS(EACH) \
  EACH(entry_filetype) EACH(entry_hardlink) EACH(entry_pathname) EACH(entry_size) EACH(entry_size_is_set) \
  EACH(entry_symlink) \
  EACH(error_string) EACH(filter_bytes) EACH(read_data_block) EACH(read_free) EACH(read_header_position) \
  EACH(read_new) EACH(read_next_header) EACH(read_open) EACH(read_set_options) \
  EACH(read_support_filter_bzip2) EACH(read_support_filter_lz4) EACH(read_support_filter_xz) \
  EACH(read_support_format_empty) EACH(read_support_format_raw) EACH(read_support_format_tar) \
  EACH(read_support_format_zip_streamable)
// clang-format on

/// Each member is the library's function of that name, after "archive_".
struct Libarchive {
  /// Any thread may call it. The library stays loaded.
  static const Result<Libarchive>& load();

#define FABSCOPE_DECLARE(name) decltype(&archive_##name) name = nullptr;
  FABSCOPE_LIBARCHIVE_FUNCTIONS(FABSCOPE_DECLARE)
#undef FABSCOPE_DECLARE
};

}  // namespace fabscope::input
