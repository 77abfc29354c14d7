#include "importers/store.h"

#include "base/os/interrupt.h"
#include "base/os/parallel.h"
#include "base/text/units.h"
#include "importers/imported.h"
#include "importers/table.h"

namespace fabscope::importers {
namespace {

/// SQLite's write-ahead log. A store that was copied while it was recorded has its newest sweeps there.
constexpr std::string_view kLogSuffix = "-wal";
constexpr auto kStoreCompanions = std::to_array<std::string_view>({kLogSuffix, "-shm", "-journal", ".lock"});

/// A directory may hold the databases of other programs, which have another application id.
Match sniff_store(const Prefix& prefix) {
  constexpr std::size_t kApplicationIdOffset = 68;
  const bool is_ours =
      prefix.is_named || as_text(after(as_bytes(prefix.bytes), kApplicationIdOffset)).starts_with("FBSC");
  return store::starts_as_store(prefix.bytes) && is_ours ? Match(kByMagicNumber) : std::nullopt;
}

Match sniff_store_log(const Prefix& prefix) {
  const bool is_log =
      prefix.bytes.starts_with("\x37\x7f\x06\x82") || prefix.bytes.starts_with("\x37\x7f\x06\x83");
  return is_log ? Match(kByMagicNumber) : std::nullopt;
}

void keep_store_file(input::Member& member, Sink& sink, void (*keep)(Stores&, const StoreFile&)) {
  const bool is_plain = member.is_plain_file();
  Result<input::DeferredFile> file = is_plain ? member.defer() : member.defer_as_copy();
  if (!file) return sink.problems.push_back({member.origin.name, file.error().message});
  sink.add([keep, kept = StoreFile{std::move(*file), is_plain, member.origin.is_named}](Imported& imported) {
    keep(imported.stores, kept);
  });
}

void read_store(input::Member& member, Sink& sink) {
  keep_store_file(member, sink, [](Stores& stores, const StoreFile& file) { stores.files.push_back(file); });
}

void read_store_log(input::Member& member, Sink& sink) {
  keep_store_file(member, sink, [](Stores& stores, const StoreFile& log) {
    stores.logs.emplace(input::without_compression_suffix(log.file.name), log);
  });
}

Result<std::string> copy_into(const input::TemporaryFolder& folder, std::string_view name,
                              const StoreFile& from) {
  Result<input::Stream> stream = from.file.open();
  return stream ? folder.add(name, std::move(*stream)) : fail(stream.error());
}

RecalledStore recall_one(const Stores& stores, const StoreFile& file, store::Question question) {
  const std::string& name = question.source = file.file.name;
  Result<store::Reader> reader = stores.open(file);
  if (!reader) return {.problems = {{name, reader.error().message}}};
  Result<std::vector<store::HistoryWindow>> found = store::recall(*reader, question);
  RecalledStore recalled;
  for (std::string& problem : reader->problems()) recalled.problems.push_back({name, std::move(problem)});
  if (!found) recalled.problems.push_back({name, found.error().message});
  if (found) recalled.windows = std::move(*found);
  return recalled;
}

}  // namespace

const Importer kStore{"a store", Kind::store, sniff_store, read_store, kStoreCompanions};
const Importer kStoreLog{.name = "the write-ahead log of a store",
                         .kind = Kind::store,
                         .sniff = sniff_store_log,
                         .read = read_store_log,
                         .is_companion = true};

Result<StorePath> Stores::place(const StoreFile& store) const {
  const auto log =
      logs.find(fmt::format("{}{}", input::without_compression_suffix(store.file.name), kLogSuffix));
  if (store.is_plain && (log == logs.end() || log->second.is_plain)) return StorePath{store.file.name};
  Result<std::unique_ptr<input::TemporaryFolder>> folder = input::TemporaryFolder::make();
  if (!folder) return fail(folder.error());
  Result<std::string> path = copy_into(**folder, "store", store);
  if (!path) return fail(path.error());
  if (log != logs.end()) {
    if (const auto copied = copy_into(**folder, "store-wal", log->second); !copied)
      return fail("{}: {}", log->second.file.name, copied.error().message);
  }
  return StorePath{std::move(*path), std::move(*folder)};
}

/// A copy loses its name as soon as SQLite has it open, so that nothing is left if the process is killed.
Result<store::Reader> Stores::open(const StoreFile& store) const {
  const Result<StorePath> placed = place(store);
  return placed ? store::Reader::open({placed->path}) : fail(placed.error());
}

std::vector<RecalledStore> Stores::recall(const store::Question& question) const {
  // Ctrl-C is also how a live capture is ended, and the few stores beside it still count.
  constexpr std::size_t kAlwaysRead = 16;
  std::vector<RecalledStore> recalled(files.size());
  std::atomic<std::size_t> unread = 0;
  for_each_in_parallel(files.size(), [&](std::size_t index) {
    if (index >= kAlwaysRead && interrupted()) {
      ++unread;
    } else {
      recalled[index] = recall_one(*this, files[index], question);
    }
  });
  if (unread > 0)
    recalled.back().problems.push_back(
        {"the input", fmt::format("interrupted with {} still to read", counted(unread, "store"))});
  return recalled;
}

}  // namespace fabscope::importers
