#include "cli/input_files.h"

#include <algorithm>
#include <cctype>

#include "base/packing.h"
#include "mesh/results_file.h"
#include "packets/file/compression.h"
#include "store/recall/recall.h"

namespace fabscope::cli {
namespace {

packets::Input decompressing(File file) {
  return packets::decompressed(packets::Input(packets::file_source(std::move(file))));
}

/// Every capture format has several control bytes in its header. Text may have a stray one.
bool is_binary(std::string_view start) {
  return std::ranges::count_if(start.substr(0, kPackingProbeSize), [](unsigned char byte) {
           return byte < ' ' && byte != '\x1b' && byte != '\a' && byte != '\b' && std::isspace(byte) == 0;
         }) > 2;
}

void read_text_input(const std::string& path, topology::ReadFormat read, topology::Contents& contents,
                     std::vector<model::Problem>& problems) {
  Result<Lines> lines = open_text(path);
  if (!lines) return problems.push_back({input_name(path), lines.error().message});
  topology::read_text(input_name(path), std::move(*lines), contents, problems, read);
}

void read_last_sweep(const std::string& path, topology::Contents& contents,
                     std::vector<model::Problem>& problems) {
  Result<store::Reader> reader = store::Reader::open({path});
  Result<std::vector<store::HistoryWindow>> found = reader ? recall(*reader, {path}) : fail(reader.error());
  if (!found) return problems.push_back({input_name(path), found.error().message});
  for (std::string& problem : reader->problems()) problems.push_back({path, std::move(problem)});
  auto* fabric = std::get_if<model::Fabric>(&found->front().snapshot);
  if (fabric == nullptr)
    return problems.push_back({path, "is a store of one host's adapters, which has no topology"});
  if (const auto& seen_at = fabric->subnets.front().seen_at)
    problems.push_back(
        {path, "is a store; this is the fabric at its last sweep, of " + readable(*seen_at), false});
  contents.fabrics.push_back(std::move(*fabric));
}

}  // namespace

FileKind kind_of_file(const std::string& path) {
  // A launcher's or a batch system's own lines may come before a mesh's results.
  constexpr std::size_t kLongestPreamble = 4 << 20;
  constexpr std::size_t kShortestText = 4;
  Result<File> file = File::open_to_preview(path);
  if (!file || file->is_terminal()) return FileKind::other;
  if (path != "-" && store::starts_as_store(file->peek(kPackingProbeSize))) return FileKind::store;
  packets::Input input = decompressing(std::move(*file));
  const auto start = [&] { return as_text(input.window()); };
  // A live capture may send its header and then nothing for a long time, so this waits for no more than it
  // needs.
  while (start().size() < kPackingProbeSize && !is_binary(start()) && input.fill(start().size() + 1)) {
  }
  if (store::starts_as_store(start())) return FileKind::streamed_store;
  if (start().starts_with("\xff\xfe") || start().starts_with("\xfe\xff")) return FileKind::text;
  if (start().size() < kShortestText || is_binary(start())) return FileKind::other;
  // In steps, so that a small file does not pay for a large buffer.
  for (std::size_t size = kLongestPreamble / 64; size <= kLongestPreamble && input.fill(size);) size *= 4;
  return mesh::starts_as_results(start().substr(0, std::min(start().find('\0'), kLongestPreamble)))
             ? FileKind::mesh_results
             : FileKind::text;
}

Result<Lines> open_text(const std::string& path) {
  Result<File> file = File::open(path);
  if (!file) return fail(file.error());
  auto input = std::make_shared<packets::Input>(decompressing(std::move(*file)));
  input->fill(kPackingProbeSize);
  return Lines([input](MutableBytes into) -> Result<std::size_t> {
    if (!input->fill(1)) {
      if (const auto& error = input->error()) return fail(*error);
      if (input->was_cut()) return fail("the compressed data is cut short");
    }
    const Bytes bytes = up_to(input->window(), into.size());
    std::copy_n(bytes.data(), bytes.size(), into.data());
    input->consume(bytes.size());
    return bytes.size();
  });
}

void read_fabric_file(const std::string& path, topology::Contents& contents,
                      std::vector<model::Problem>& problems) {
  const FileKind kind = kind_of_file(path);
  if (kind == FileKind::store) return read_last_sweep(path, contents, problems);
  if (kind == FileKind::streamed_store)
    return problems.push_back(
        {input_name(path),
         "is a store, which is read only from an uncompressed file; unpack or save it first"});
  if (kind == FileKind::mesh_results)
    return problems.push_back(
        {input_name(path), "holds mesh results, which have no topology; 'fabscope check' reads them"});
  read_text_input(path, topology::read_any, contents, problems);
}

Result<> read_name_map_files(const std::vector<std::string>& paths, topology::Contents& contents,
                             std::vector<model::Problem>& problems) {
  for (const std::string& path : paths) {
    const std::size_t before = contents.names.size();
    const std::size_t first_problem = problems.size();
    read_text_input(path, topology::read_name_map, contents, problems);
    if (contents.names.size() == before)
      return fail("{}: no node name map can be read: {}", input_name(path), problems.at(first_problem).text);
  }
  return {};
}

}  // namespace fabscope::cli
