// Files that are never written, read as a command would read them.
#pragma once

#include "importers/fabric/formats.h"
#include "importers/import.h"
#include "input/memory_source.h"

namespace fabscope::test {

/// A ustar archive of names and contents, written without libarchive.
inline std::string tar_of(const std::vector<std::pair<std::string, std::string>>& files) {
  constexpr std::size_t kBlock = 512;
  std::string tar;
  for (const auto& [name, content] : files) {
    std::string header(kBlock, '\0');
    const auto put = [&](std::size_t offset, const std::string& text) {
      header.replace(offset, text.size(), text);
    };
    put(0, name);
    put(124, fmt::format("{:011o}", content.size()));
    put(148, "        0");
    put(257, "ustar");
    put(263, "00");
    unsigned checksum = 0;
    for (const char byte : header) checksum += static_cast<unsigned char>(byte);
    put(148, fmt::format("{:07o}", checksum));
    tar.append(header).append(content).append((kBlock - (content.size() % kBlock)) % kBlock, '\0');
  }
  return tar.append(2 * kBlock, '\0');
}

/// Adds one text of any format that describes a fabric.
inline void read_fabric_text(const std::string& name, std::string_view text, topology::Contents& contents,
                             std::vector<model::Problem>& problems) {
  using importers::Kind;
  importers::Imported imported =
      importers::import_stream(name, std::make_unique<input::MemorySource>(as_bytes(text)),
                               {{Kind::topology, Kind::plan, Kind::names}});
  importers::append(contents, std::move(imported.fabric));
  problems.insert(problems.end(), imported.evidence.problems.begin(), imported.evidence.problems.end());
}

}  // namespace fabscope::test
