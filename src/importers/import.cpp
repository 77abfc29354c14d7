#include "importers/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <unordered_set>

#include "base/os/interrupt.h"
#include "base/os/parallel.h"
#include "base/packing.h"
#include "base/text/units.h"
#include "importers/recognise.h"
#include "importers/table.h"
#include "input/walker.h"

namespace fabscope::importers {
namespace {

using input::Entry;

/// What became of one file.
struct Outcome {
  std::string name;
  bool is_named = false;
  /// Null for a file of no known format, and for one that could not be read at all.
  const Importer* importer = nullptr;
  std::vector<Addition> additions;
  std::vector<model::Problem> problems;
  /// Of a file of no known format: what importers saw in it.
  std::vector<Addition> sightings;
};

/// What the threads of one import share.
struct ImportRun {
  const Request& request;
  std::shared_ptr<input::Spool> spool = std::make_shared<input::Spool>();
  std::atomic<std::size_t> table_bytes = 0;
};

/// `archive` is null for a directory on this machine.
const Importer* importer_of_directory(const std::string& path, const input::MemberTree* archive = nullptr) {
  const auto* found = std::ranges::find_if(kImporters, [&](const Importer* importer) {
    if (importer->read_directory == nullptr) return false;
    const std::string mark = fmt::format("{}/{}", path, importer->directory_mark);
    std::error_code missing;
    return archive != nullptr ? archive->is_folder(mark) : std::filesystem::is_directory(mark, missing);
  });
  return found == kImporters.end() ? nullptr : *found;
}

/// Whether a file somewhere in a directory of that format is one that other importers are to read.
bool is_evidence_in(const Importer& directory, std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return slash != std::string_view::npos &&
         std::ranges::any_of(
             directory.evidence_folders,
             [&](std::string_view folder) { return path.substr(0, slash).ends_with(folder); }) &&
         directory.is_evidence(path.substr(slash + 1));
}

/// The files at the top of such a directory are its own, and no other evidence.
void drop_own_files(std::vector<Entry>& entries) {
  std::set<std::filesystem::path> directories;
  for (const Entry& entry : entries) {
    const Importer* importer =
        entry.type == Entry::Type::whole_directory ? importer_of_directory(entry.path) : nullptr;
    if (importer != nullptr && importer->is_evidence != nullptr)
      directories.insert((std::filesystem::path(entry.path) / "file").parent_path());
  }
  if (directories.empty()) return;
  std::erase_if(entries, [&](const Entry& entry) {
    return !entry.is_named && entry.type != Entry::Type::whole_directory &&
           directories.contains(std::filesystem::path(entry.path).parent_path());
  });
}

/// Reads one entry, with all its members if it is an archive.
class EntryImport final : public input::Visitor {
 public:
  explicit EntryImport(ImportRun& run) : run_(run) {}

  void read(const Entry& entry) {
    const std::string name = input_name(entry.path);
    switch (entry.type) {
      case Entry::Type::no_content: return outcomes_.push_back({name});
      case Entry::Type::repeated: return note(name, "given twice, and read once", false);
      case Entry::Type::unreadable: return note(name, entry.error);
      case Entry::Type::whole_directory: return read_directory(entry);
      case Entry::Type::file:
      case Entry::Type::stream: return read_file(entry);
    }
  }

  void read_file(const Entry& entry) {
    const std::string name = input_name(entry.path);
    Result<File> file = open_entry(entry);
    if (!file) return note(name, file.error().message);
    if (entry.type == Entry::Type::stream && file->is_terminal() && run_.request.wants(Kind::capture))
      return note(name, "it is a terminal; pipe a capture in, or name a file");
    walk({name, {}, entry.is_named, entry.type == Entry::Type::file}, input::file_source(std::move(*file)),
         *run_.spool, *this);
  }

  /// In path order. Of two members of one name the later counts, as when the archive is unpacked.
  std::vector<Outcome> take_outcomes() {
    std::ranges::reverse(outcomes_);
    std::ranges::stable_sort(outcomes_, {}, &Outcome::name);
    outcomes_.erase(std::ranges::unique(outcomes_, {}, &Outcome::name).begin(), outcomes_.end());
    std::ranges::move(notes_, std::back_inserter(outcomes_));
    return std::move(outcomes_);
  }

  void visit(input::Member& member) override {
    const input::Origin& origin = member.origin;
    const Importer* importer = importer_for(member);
    if (importer == nullptr && std::ranges::count(run_.request.job_outputs, origin.name) > 0)
      importer = &kLog;
    if (importer == nullptr) return note_unknown(member);
    use(*importer, origin.name, origin.is_named, [&](Sink& sink) { importer->read(member, sink); });
  }

  void pass_over(const input::Origin& origin) override { outcomes_.push_back({origin.name}); }

  void end_archive(const input::MemberTree& members) override {
    std::map<std::string, const Importer*> directories;
    members.offer_folders([&](const std::string& folder) {
      const Importer* importer = importer_of_directory(folder, &members);
      if (importer != nullptr) directories.emplace(folder, importer);
      return importer != nullptr;
    });
    if (!directories.empty()) forget_members_of(directories, members);
    for (const auto& [folder, importer] : directories) read_directory(*importer, folder, members);
    if (const std::optional<Error> excess = members.excess()) note(members.archive(), excess->message);
  }

  void note_loss(const std::string& archive, const Error& why) override { note(archive, why.message); }

 private:
  void note(const std::string& name, std::string text, bool loses_evidence = true) {
    notes_.push_back({.name = name, .problems = {{name, std::move(text), loses_evidence}}});
  }

  void use(const Importer& importer, const std::string& name, bool is_named,
           const std::function<void(Sink&)>& read) {
    Sink sink{run_.request, run_.table_bytes};
    if (run_.request.wants(importer.kind)) {
      read(sink);
    } else if (is_named) {
      sink.problems.push_back(
          {name,
           fmt::format("holds {}, which this command does not read; 'fabscope check' does", importer.name)});
    }
    outcomes_.push_back({name, is_named, &importer, std::move(sink.additions), std::move(sink.problems)});
  }

  void read_directory(const Entry& entry) {
    const Importer* importer = importer_of_directory(entry.path);
    if (importer == nullptr) return note(entry.path, "it changed while it was read");
    use(*importer, entry.path, entry.is_named,
        [&](Sink& sink) { importer->read_directory(entry.path, nullptr, sink); });
    for (const std::string_view folder : importer->evidence_folders)
      read_evidence(*importer, std::filesystem::path(entry.path) / folder);
    std::erase_if(outcomes_, [](const Outcome& outcome) { return outcome.importer == nullptr; });
  }

  void read_evidence(const Importer& directory, const std::filesystem::path& folder) {
    std::error_code missing;
    // A link in someone's report must not lead into this machine's own directories.
    if (!is_directory(symlink_status(folder, missing)) || is_symlink(folder.parent_path(), missing)) return;
    for (const Entry& file :
         input::list_entries(std::array{folder.string()}, [](const std::string&) { return false; })) {
      if (file.type == Entry::Type::unreadable) note(file.path, file.error);
      if (file.type == Entry::Type::file && is_evidence_in(directory, file.path)) read_file(file);
    }
  }

  /// A found file that fails before it shows what it is may have been evidence.
  void note_unknown(input::Member& member) {
    const std::string& name = member.origin.name;
    const std::optional<Error> failure = member.stream.failure();
    std::vector<Addition> sightings;
    for (const Importer* importer : kImporters) {
      if (importer->see_unknown == nullptr || !run_.request.wants(importer->kind)) continue;
      if (Addition seen = importer->see_unknown(member.origin, member.stream.text()))
        sightings.push_back(std::move(seen));
    }
    if (member.origin.is_named)
      return outcomes_.push_back({.name = name,
                                  .is_named = true,
                                  .problems = {{name, why_unknown(std::move(member.stream), run_.request)}},
                                  .sightings = std::move(sightings)});
    if (failure && member.stream.text().size() < kPackingProbeSize) return note(name, failure->message);
    outcomes_.push_back({.name = name, .sightings = std::move(sightings)});
  }

  /// A file that is missing from a directory would look like a fault, so only a whole one is used.
  void read_directory(const Importer& importer, const std::string& folder, const input::MemberTree& members) {
    use(importer, folder, false, [&](Sink& sink) {
      if (members.is_whole()) importer.read_directory(folder, &members, sink);
      if (members.is_whole()) return;
      sink.additions.clear();
      sink.problems = {
          {folder,
           fmt::format("holds {}, which is left out because the archive was not read whole", importer.name)}};
    });
  }

  /// A directory that is read as a whole is not searched for other evidence, in an archive as on disk.
  void forget_members_of(const std::map<std::string, const Importer*>& directories,
                         const input::MemberTree& members) {
    const std::string prefix = members.archive() + ':';
    const auto is_member = [&](const Outcome& outcome) { return outcome.name.starts_with(prefix); };
    const auto is_inside = [&](const Outcome& outcome) {
      const std::vector<std::string> folders = members.folders_above(outcome.name);
      for (const std::string& folder : folders) {
        const auto directory = directories.find(folder);
        if (directory == directories.end()) continue;
        const Importer& importer = *directory->second;
        // As on disk, a file at the top of a sysfs tree is no part of it.
        if (importer.is_evidence == nullptr) return &folder != &folders.back();
        const bool is_unknown = outcome.importer == nullptr && outcome.problems.empty();
        return is_unknown || !is_evidence_in(importer, outcome.name);
      }
      return false;
    };
    std::erase_if(notes_, [&](const Outcome& note) { return is_member(note) && is_inside(note); });
    const auto first = std::find_if_not(outcomes_.rbegin(), outcomes_.rend(), is_member).base();
    outcomes_.erase(std::remove_if(first, outcomes_.end(), is_inside), outcomes_.end());
  }

  ImportRun& run_;
  std::vector<Outcome> outcomes_;
  /// Of archives, and of files that could not be read at all.
  std::vector<Outcome> notes_;
};

/// Puts the outcomes together, on one thread.
class Merger {
 public:
  Merger(std::span<const std::vector<Outcome>> all, const Request& request) : request_(request) {
    for (const std::vector<Outcome>& outcomes : all) {
      for (const Outcome& outcome : outcomes) list_companions(outcome);
    }
  }

  /// True if any was of use.
  bool add(std::vector<Outcome> outcomes) {
    bool was_of_use = false;
    for (Outcome& outcome : outcomes) was_of_use = add(outcome) || was_of_use;
    return was_of_use;
  }

  /// After all that lies under one of the user's paths.
  void end_path(const std::string& name) {
    const std::vector<std::string> passed_over = std::exchange(passed_over_, {});
    if (std::exchange(has_answer_, false)) return;
    imported.evidence.problems.push_back(
        {name, passed_over.empty()
                   ? "holds no files"
                   : "holds nothing that this command reads, only " + some_files(passed_over)});
  }

  Imported finish() {
    for (const Importer* importer : kImporters) {
      if (importer->finish != nullptr) importer->finish(imported);
    }
    return std::move(imported);
  }

  Imported imported;

 private:
  void list_companions(const Outcome& outcome) {
    if (outcome.importer == nullptr) return;
    for (const std::string_view suffix : outcome.importer->companion_suffixes)
      companions_.insert(fmt::format("{}{}", input::without_compression_suffix(outcome.name), suffix));
  }

  bool add(Outcome& outcome) {
    const Importer* importer = outcome.importer;
    const bool is_companion =
        companions_.contains(std::string(input::without_compression_suffix(outcome.name)));
    if (importer != nullptr && importer->is_companion && !is_companion) {
      outcome.problems.clear();
      if (outcome.is_named)
        outcome.problems.push_back({outcome.name, fmt::format("is {}, and of no use alone", importer->name)});
      importer = nullptr;
    }
    if (importer == nullptr && is_companion && outcome.is_named) outcome.problems.clear();
    const bool is_of_use = importer != nullptr && request_.wants(importer->kind);
    const bool is_evidence = is_of_use && importer->kind != Kind::names && !importer->is_companion;
    if (is_evidence || outcome.is_named || !outcome.problems.empty()) has_answer_ = true;
    if (!is_evidence) passed_over_.push_back(outcome.name);
    if (importer == nullptr && outcome.problems.empty() && !is_companion)
      imported.unknown_files.push_back(outcome.name);
    if (importer == nullptr) outcome.additions.clear();
    for (const Addition& seen : outcome.sightings) seen(imported);
    apply(importer, outcome);
    return is_of_use;
  }

  void apply(const Importer* importer, Outcome& outcome) {
    Addition add_all = [additions = std::move(outcome.additions),
                        problems = std::move(outcome.problems)](Imported& into) {
      into.evidence.problems.insert(into.evidence.problems.end(), problems.begin(), problems.end());
      for (const Addition& addition : additions) addition(into);
    };
    const bool is_found_plan = importer != nullptr && importer->kind == Kind::plan &&
                               request_.wants(Kind::plan) && !outcome.is_named;
    if (!is_found_plan) return add_all(imported);
    imported.found_plans.push_back({outcome.name, importer, std::move(add_all)});
  }

  const Request& request_;
  std::unordered_set<std::string> companions_;
  /// Under the path at hand: whether it gave evidence or a problem, and the files that gave no evidence.
  bool has_answer_ = false;
  std::vector<std::string> passed_over_;
};

}  // namespace

Imported import_paths(std::span<const std::string> paths, const Request& request) {
  std::vector<Entry> entries = input::list_entries(
      paths, [](const std::string& path) { return importer_of_directory(path) != nullptr; });
  drop_own_files(entries);
  ImportRun run{request};
  std::vector<std::vector<Outcome>> outcomes(entries.size());
  const auto read = [&](std::size_t index) {
    EntryImport import(run);
    import.read(entries[index]);
    outcomes[index] = import.take_outcomes();
  };
  // A pipe is waited for on this thread, which is the one that Ctrl-C wakes.
  std::vector<std::size_t> others;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    if (entries[index].type == Entry::Type::stream) read(index);
    if (entries[index].type != Entry::Type::stream) others.push_back(index);
  }
  std::atomic<std::size_t> unread = 0;
  for_each_in_parallel(others.size(), [&](std::size_t index) {
    if (!interrupted()) return read(others[index]);
    ++unread;
  });

  Merger merger(outcomes, request);
  std::size_t index = 0;
  for (std::size_t root = 0; root < paths.size(); ++root) {
    for (; index < entries.size() && entries[index].root == root; ++index) {
      if (merger.add(std::move(outcomes[index]))) merger.imported.paths.push_back(entries[index].path);
    }
    if (unread == 0) merger.end_path(input_name(paths[root]));
  }
  if (unread > 0)
    merger.imported.evidence.problems.push_back(
        {"the input", fmt::format("interrupted with {} still to read", counted(unread, "file"))});
  return merger.finish();
}

Imported import_stream(const std::string& name, std::unique_ptr<input::Source> source,
                       const Request& request) {
  ImportRun run{request};
  EntryImport import(run);
  input::walk({.name = name, .is_named = true}, std::move(source), *run.spool, import);
  std::array outcomes{import.take_outcomes()};
  Merger merger(outcomes, request);
  if (merger.add(std::move(outcomes.front()))) merger.imported.paths.push_back(name);
  merger.end_path(name);
  return merger.finish();
}

std::string some_files(std::span<const std::string> names, std::string_view noun) {
  constexpr std::size_t kMaxNamed = 3;
  return fmt::format("{}{} {}", counted(names.size(), noun), names.size() > kMaxNamed ? ", such as" : ":",
                     fmt::join(names.first(std::min(names.size(), kMaxNamed)), ", "));
}

}  // namespace fabscope::importers
