#include "input/archive_reader.h"

#include <algorithm>
#include <clocale>
#include <utility>

#include "input/libarchive.h"

namespace fabscope::input {
namespace {

/// libarchive converts names to the thread's locale, and in the "C" locale loses those beyond ASCII.
class Utf8Locale {
 public:
  Utf8Locale() : before_(::uselocale(utf8())) {}
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() { ::uselocale(before_); }

 private:
  /// Null if the system lacks it, and then `uselocale` changes nothing.
  static locale_t utf8() {
    static auto* const kLocale = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return kLocale;
  }

  locale_t before_;
};

ArchiveReader::Header header_of(const Libarchive& library, archive_entry* entry) {
  constexpr std::size_t kLongestPath = 4096;
  using Type = ArchiveReader::Header::Type;
  const char* given = library.entry_pathname(entry);
  std::string_view path = given == nullptr ? "?" : given;
  while (path.starts_with("./")) path.remove_prefix(2);
  ArchiveReader::Header header{std::string(path.substr(0, kLongestPath))};
  const bool is_empty = library.entry_size_is_set(entry) != 0 && library.entry_size(entry) == 0;
  if (library.entry_filetype(entry) != AE_IFREG || is_empty) header.type = Type::no_content;
  if (library.entry_filetype(entry) == AE_IFDIR) header.type = Type::directory;
  const auto make_link = [&](Type type, std::string_view target) {
    header.type = type;
    header.target = target.substr(0, kLongestPath);
  };
  if (const char* target = library.entry_symlink(entry)) make_link(Type::symbolic_link, target);
  if (const char* target = library.entry_hardlink(entry); target != nullptr && is_empty)
    make_link(Type::hard_link, target);
  return header;
}

}  // namespace

Result<std::unique_ptr<ArchiveReader>> ArchiveReader::open(Stream stream, Packing packing) {
  const Result<Libarchive>& library = Libarchive::load();
  if (!library) return fail(library.error());
  auto reader = std::make_unique<ArchiveReader>(*library, std::move(stream), packing);
  if (!reader->choose_format()) return fail(Error{refusal_of(packing)});
  const auto lend = [](archive* /*handle*/, void* self, const void** bytes) -> la_ssize_t {
    return static_cast<ArchiveReader*>(self)->lend_bytes(bytes);
  };
  if (library->read_open(reader->handle_, reader.get(), nullptr, lend, nullptr) != ARCHIVE_OK)
    return fail(reader->failure());
  return reader;
}

ArchiveReader::ArchiveReader(const Libarchive& library, Stream stream, Packing packing)
    : library_(library), stream_(std::move(stream)), packing_(packing), handle_(library.read_new()) {
  if (handle_ == nullptr) throw std::bad_alloc();
}

ArchiveReader::~ArchiveReader() { library_.read_free(handle_); }

/// Only one of libarchive's many parsers sees the bytes. False where it would run another program for that.
bool ArchiveReader::choose_format() {
  if (packing_ == Packing::zip) return library_.read_support_format_zip_streamable(handle_) == ARCHIVE_OK;
  // Reading on past the end mark also reaches the checksum of a compression around the archive.
  if (packing_ == Packing::tar)
    return library_.read_support_format_tar(handle_) == ARCHIVE_OK &&
           library_.read_set_options(handle_, "read_concatenated_archives") == ARCHIVE_OK;
  library_.read_support_format_raw(handle_);
  library_.read_support_format_empty(handle_);
  if (packing_ == Packing::xz) return library_.read_support_filter_xz(handle_) == ARCHIVE_OK;
  if (packing_ == Packing::lz4) return library_.read_support_filter_lz4(handle_) == ARCHIVE_OK;
  return library_.read_support_filter_bzip2(handle_) == ARCHIVE_OK;
}

std::ptrdiff_t ArchiveReader::lend_bytes(const void** bytes) {
  stream_.consume(lent_);
  is_stream_at_end_ = !stream_.fill(1);
  lent_ = stream_.window().size();
  *bytes = stream_.window().data();
  return is_stream_at_end_ && stream_.error() ? -1 : static_cast<std::ptrdiff_t>(lent_);
}

Error ArchiveReader::cut_short() const {
  return {is_archive() ? "the archive is cut short" : "the compressed data is cut short"};
}

Error ArchiveReader::failure() const {
  if (is_stream_at_end_) return stream_.error().value_or(cut_short());
  const char* why = library_.error_string(handle_);
  return {fmt::format("the {} is damaged or cannot be read: {}", is_archive() ? "archive" : "compressed data",
                      why == nullptr ? "no cause is given" : why)};
}

std::optional<ArchiveReader::Header> ArchiveReader::next() {
  const Utf8Locale locale;
  member_ = {};
  archive_entry* entry = nullptr;
  int status = library_.read_next_header(handle_, &entry);
  for (; status == ARCHIVE_RETRY; status = library_.read_next_header(handle_, &entry)) {
    if (!damage_) damage_ = failure();
  }
  if (status == ARCHIVE_OK || status == ARCHIVE_WARN) return header_of(library_, entry);
  if (damage_) return std::nullopt;
  // libarchive is content with a tar that ends between two members.
  const bool lacks_end_mark =
      packing_ == Packing::tar && library_.filter_bytes(handle_, 0) == library_.read_header_position(handle_);
  if (lacks_end_mark || stream_.was_cut()) damage_ = cut_short();
  if (status != ARCHIVE_EOF || (is_stream_at_end_ && stream_.error())) damage_ = failure();
  return std::nullopt;
}

/// Block by block, since `archive_read_data` drops the good bytes that come just before damage.
Result<std::size_t> ArchiveReader::read(MutableBytes into) {
  while (member_.hole == 0 && member_.block.empty() && !member_.is_at_end) {
    const void* bytes = nullptr;
    std::size_t size = 0;
    la_int64_t offset = 0;
    const int status = library_.read_data_block(handle_, &bytes, &size, &offset);
    if (status != ARCHIVE_OK && status != ARCHIVE_EOF) return fail(failure());
    member_.is_at_end = status == ARCHIVE_EOF;
    if (!member_.is_at_end) member_.block = {static_cast<const std::uint8_t*>(bytes), size};
    if (std::cmp_greater(offset, member_.given))
      member_.hole = static_cast<std::uint64_t>(offset) - member_.given;
  }
  const std::size_t count = std::min(into.size(), member_.hole > 0 ? member_.hole : member_.block.size());
  if (member_.hole > 0) {
    std::ranges::fill(into.first(count), 0);
    member_.hole -= count;
  } else {
    std::copy_n(member_.block.data(), count, into.data());
    member_.block = member_.block.subspan(count);
  }
  member_.given += count;
  return count;
}

}  // namespace fabscope::input
