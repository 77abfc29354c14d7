#include "importers/ibdiagnet/runs.h"

#include <fmt/format.h>

#include "base/text/date.h"
#include "base/text/text.h"
#include "importers/imported.h"
#include "importers/table.h"
#include "input/compression.h"
#include "topology/supplement.h"

namespace fabscope::importers {
namespace {

/// "dir/ibdiagnet2" of "dir/ibdiagnet2.pm.xz"
std::string_view stem_of(const IbdiagnetFile& file) {
  const std::string_view name = input::without_compression_suffix(file.origin.name);
  return name.substr(0, name.rfind('.'));
}

/// The files of one folder that one run wrote.
struct IbdiagnetRun {
  [[nodiscard]] std::optional<Time> at() const { return files.front()->run_at; }
  [[nodiscard]] bool has_format(ReadFabricText format) const {
    return format != nullptr && std::ranges::count(files, format, &IbdiagnetFile::format) > 0;
  }
  [[nodiscard]] bool has_stem(std::string_view stem) const {
    return std::ranges::any_of(files, [&](const IbdiagnetFile* file) { return stem_of(*file) == stem; });
  }
  /// Every run writes the database, so that decides which run a folder is of.
  [[nodiscard]] auto precedence() const { return std::pair(has_format(read_ibdiagnet_database), at()); }

  std::vector<IbdiagnetFile*> files;
};

/// The runs of two subnets may have begun in the same second.
std::vector<IbdiagnetRun> runs_among(std::span<IbdiagnetFile* const> files) {
  std::map<std::optional<Time>, std::vector<IbdiagnetRun>> by_time;
  for (IbdiagnetFile* file : files) {
    std::vector<IbdiagnetRun>& runs = by_time[file->run_at];
    // Files come in the order of their names.
    if (runs.empty() || runs.back().has_format(file->format)) runs.emplace_back();
    runs.back().files.push_back(file);
  }
  std::vector<IbdiagnetRun> all;
  for (auto& [time, runs] : by_time) std::ranges::move(runs, std::back_inserter(all));
  return all;
}

/// Had `current` written a file of the same format, someone must have kept `run`'s on purpose. The same goes
/// for one that the user names, and has called something else.
bool is_left_over(const IbdiagnetRun& run, const IbdiagnetRun& current) {
  return run.at() && current.at() && run.at() != current.at() && !run.has_format(read_ibdiagnet_database) &&
         std::ranges::none_of(run.files, [&](const IbdiagnetFile* file) {
           return current.has_format(file->format) ||
                  (file->origin.is_named && !current.has_stem(stem_of(*file)));
         });
}

void note_stale_files(const IbdiagnetRun& run, const IbdiagnetRun& current, Imported& imported) {
  const auto when = [](const IbdiagnetRun& of) { return readable(of.at().value_or(Time())); };
  for (const IbdiagnetFile* file : run.files) {
    if (file->format == nullptr) continue;
    imported.evidence.problems.push_back(
        {file->origin.name,
         fmt::format(
             "is stale, and is not used: it is from the run of {}, and the files beside it from that of {}",
             when(run), when(current)),
         false});
  }
}

/// The file whose cables stand for the run. Null if none has any.
IbdiagnetFile* fullest_view(const IbdiagnetRun& run) {
  IbdiagnetFile* best = nullptr;
  const auto rank = [](const IbdiagnetFile& file) {
    const model::Fabric& fabric = file.contents.fabrics.front();
    // A dump of ports has no vendors, and no GUIDs of adapters.
    return std::tuple(file.format == read_ibdiagnet_database, file.problems.empty(),
                      !fabric.nodes.empty() && fabric.nodes.front().vendor_id != 0);
  };
  for (IbdiagnetFile* file : run.files) {
    if (!file->contents.fabrics.empty() && (best == nullptr || rank(*file) > rank(*best))) best = file;
  }
  return best;
}

void add_to_view(model::Fabric& view, const model::Fabric& part) {
  // The list of cables gives light in known units, and the database may not.
  for (const auto& [port, physical] : part.physical) {
    const auto node =
        physical.module.rx_dbm.values.empty() ? std::nullopt : view.find(part.nodes[port.node].guid);
    const auto known = node ? view.physical.find({*node, port.number}) : view.physical.end();
    if (known == view.physical.end()) continue;
    known->second.module = physical.module;
    known->second.merged[model::PhysicalLayer::Part::module] = physical.from;
  }
  topology::supplement(view, part);
}

void add_run(const IbdiagnetRun& run, Imported& imported) {
  IbdiagnetFile* const fullest = fullest_view(run);
  for (IbdiagnetFile* file : run.files) {
    std::ranges::copy(file->problems, std::back_inserter(imported.evidence.problems));
    if (fullest == nullptr || file == fullest) continue;
    for (auto* parts : {&file->contents.fabrics, &file->contents.supplements}) {
      for (const model::Fabric& part : std::exchange(*parts, {}))
        add_to_view(fullest->contents.fabrics.front(), part);
    }
  }
  for (IbdiagnetFile* file : run.files) append(imported.fabric, std::move(file->contents));
  if (std::ranges::all_of(run.files,
                          [](const auto* file) { return file->format == nullptr && file->origin.is_named; }))
    imported.evidence.problems.push_back(
        {run.files.front()->origin.name,
         "is one of ibdiagnet's reports; give its directory, or its .db_csv file"});
}

Match sniff_report(const Prefix& prefix) {
  return !prefix.lines.empty() && written_by_ibdiagnet(prefix.bytes) ? Match(kAsLastResort) : std::nullopt;
}

void note_report(input::Member& member, Sink& sink) {
  const IbdiagnetHeader header = written_by_ibdiagnet(member.stream.text()).value_or(IbdiagnetHeader{});
  add_ibdiagnet_file({.origin = member.origin, .run_at = header.run_at}, sink);
}

}  // namespace

const Importer kIbdiagnetReport{"one of ibdiagnet's reports", Kind::names, sniff_report, note_report};

std::optional<IbdiagnetHeader> written_by_ibdiagnet(std::string_view start) {
  constexpr std::size_t kLongestHeader = 4096;
  std::optional<IbdiagnetHeader> header;
  Lines lines(start.substr(0, kLongestHeader));
  while (const auto text = lines.next()) {
    Scanner line(*text);
    line.take("#");
    if (line.take("This database file was automatically generated by IBDIAG") ||
        (line.take("Running version") && line.rest().find("IBDIAGNET") != std::string_view::npos))
      header = header.value_or(IbdiagnetHeader{});
    if (header && line.take("Running timestamp") && line.take(":")) header->run_at = time_of_run(line.rest());
    if (header && line.take("File created at")) header->has_creation_time = true;
  }
  return header;
}

std::optional<Time> time_of_run(std::string_view text) {
  Scanner words(text);
  const std::string day(words.word());
  const std::string time(words.word());
  // The zone's name, which is ambiguous, comes before its offset.
  words.word();
  const Result<Date> date = parse_date(fmt::format("{} {}{}", day, time, words.word()));
  return date ? std::optional(date->time) : std::nullopt;
}

void add_ibdiagnet_file(IbdiagnetFile file, Sink& sink) {
  for (auto* views : {&file.contents.fabrics, &file.contents.supplements}) {
    for (model::Fabric& view : *views) {
      if (!file.run_at) file.run_at = view.subnets.front().seen_at;
      if (file.run_at) view.subnets.front().seen_at = file.run_at;
      for (auto& [port, physical] : view.physical) physical.from.seen_at = file.run_at;
    }
  }
  sink.add([read = std::move(file)](Imported& imported) mutable {
    imported.ibdiagnet_files.push_back(std::move(read));
  });
}

void add_ibdiagnet_runs(Imported& imported) {
  std::vector<IbdiagnetFile> files = std::exchange(imported.ibdiagnet_files, {});
  std::vector<std::vector<IbdiagnetFile*>> folders;
  std::map<std::string_view, std::size_t> by_name;
  for (IbdiagnetFile& file : files) {
    const std::size_t index = by_name.try_emplace(file.origin.folder(), folders.size()).first->second;
    if (index == folders.size()) folders.emplace_back();
    folders[index].push_back(&file);
  }
  for (const std::vector<IbdiagnetFile*>& folder : folders) {
    const std::vector<IbdiagnetRun> runs = runs_among(folder);
    const IbdiagnetRun& current = *std::ranges::max_element(runs, {}, &IbdiagnetRun::precedence);
    for (const IbdiagnetRun& run : runs)
      is_left_over(run, current) ? note_stale_files(run, current, imported) : add_run(run, imported);
  }
}

}  // namespace fabscope::importers
