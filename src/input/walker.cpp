#include "input/walker.h"

#include <fcntl.h>

#include <algorithm>

#include "base/os/interrupt.h"
#include "input/archive_reader.h"

namespace fabscope::input {
namespace {

/// A tar starts with a name, padded with zeros to 100 bytes.
bool may_start_tar(std::string_view start) {
  const std::string_view field = start.substr(0, 100);
  const std::string_view name = field.substr(0, field.find('\0'));
  return std::ranges::none_of(name, [](unsigned char letter) { return letter < ' '; }) &&
         field.find_first_not_of('\0', name.size()) == std::string_view::npos;
}

/// A live capture may send its header and then nothing for long, so this waits only for what it needs.
std::optional<Packing> archive_format_of(Stream& stream) {
  const auto needs_more = [](std::string_view start) {
    return start.size() < kPackingProbeSize && (may_start_tar(start) || start.starts_with("PK"));
  };
  while (needs_more(stream.text()) && stream.fill(stream.text().size() + 1)) {
  }
  const std::optional<Packing> packing = packing_of(stream.text());
  return packing == Packing::tar || packing == Packing::zip ? packing : std::nullopt;
}

/// The archive goes on to its next member, so it only lends itself.
class MemberSource final : public Source {
 public:
  explicit MemberSource(ArchiveReader& archive) : archive_(archive) {}
  Result<std::size_t> read(MutableBytes into) override { return archive_.read(into); }

 private:
  ArchiveReader& archive_;
};

class Walker {
 public:
  Walker(Spool& spool, Visitor& visitor) : spool_(spool), visitor_(visitor) {}

  void walk(Origin origin, std::unique_ptr<Source> source) {
    const std::string name = origin.name;
    enter(std::move(origin), decompressed(std::move(source), *budget_, 0));
    while (!open_.empty() && !budget_->excess() && !interrupted()) step();
    if (open_.empty()) return;
    visitor_.note_loss(name, budget_->excess().value_or(Error{"interrupted; the rest was not read"}));
    while (!open_.empty()) close(false);
  }

 private:
  struct OpenArchive {
    MemberTree members;
    unsigned layers = 0;
    Packing format = Packing::tar;
    std::unique_ptr<ArchiveReader> reader;
  };

  void enter(Origin origin, Decompressed content) {
    const std::optional<Packing> format = archive_format_of(content.stream);
    if (!format) {
      Member member(std::move(origin), std::move(content), *budget_, spool_);
      return visitor_.visit(member);
    }
    budget_->enforce();
    auto reader = ArchiveReader::open(std::move(content.stream), *format);
    if (!reader) return visitor_.note_loss(origin.name, reader.error());
    open_.push_back({MemberTree(std::move(origin.name)), content.layers, *format, std::move(*reader)});
  }

  void step() {
    using Type = ArchiveReader::Header::Type;
    OpenArchive& archive = open_.back();
    MemberTree& members = archive.members;
    const std::optional<ArchiveReader::Header> header = archive.reader->next();
    if (header) budget_->count_member();
    if (budget_->excess() || interrupted()) return;
    if (!header) {
      const std::optional<Error>& damage = archive.reader->damage();
      if (damage) visitor_.note_loss(members.archive(), *damage);
      return close(!damage);
    }
    Origin origin{members.archive() + ':' + header->path, members.archive()};
    switch (header->type) {
      case Type::file: return enter(std::move(origin), open_file(archive, header->path));
      case Type::directory: return members.add(header->path, MemberTree::Type::folder);
      case Type::hard_link: return members.add_hard_link(header->path, header->target);
      case Type::symbolic_link: members.add(header->path, MemberTree::Type::link, header->target); break;
      case Type::no_content: members.add(header->path, MemberTree::Type::file); break;
    }
    visitor_.pass_over(origin);
  }

  /// The member that the archive is at. Its start goes into the archive's tree.
  Decompressed open_file(OpenArchive& archive, const std::string& path) {
    using enum MemberTree::Type;
    const unsigned layers = archive.layers + 1;
    Decompressed content = decompressed(std::make_unique<MemberSource>(*archive.reader), *budget_, layers);
    if (content.layers != layers) {
      archive.members.add(path, file);
      return content;
    }
    if (!content.stream.fill(MemberTree::kKeptBytes) && content.stream.error()) archive.members.note_damage();
    archive.members.add(path, archive.format == Packing::zip ? file_or_link : file, content.stream.text());
    return content;
  }

  void close(bool was_read_whole) {
    if (!was_read_whole) open_.back().members.note_damage();
    visitor_.end_archive(open_.back().members);
    open_.pop_back();
  }

  Spool& spool_;
  Visitor& visitor_;
  std::shared_ptr<Budget> budget_ = std::make_shared<Budget>();
  std::vector<OpenArchive> open_;  ///< the innermost last
};

}  // namespace

void walk(Origin origin, std::unique_ptr<Source> source, Spool& spool, Visitor& visitor) {
  Walker(spool, visitor).walk(std::move(origin), std::move(source));
}

Result<File> open_entry(const Entry& entry) {
  if (entry.type == Entry::Type::stream) return File::open(entry.path);
  // It may have been replaced by a pipe since it was listed.
  Descriptor file(::open(entry.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!file) return fail("cannot open: {}", errno_text());
  return File(std::move(file));
}

}  // namespace fabscope::input
