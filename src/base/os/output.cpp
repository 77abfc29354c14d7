#include "base/os/output.h"

#include <fcntl.h>

#include <algorithm>
#include <random>

namespace fabscope {
namespace {

constexpr mode_t kOwnerOnly = S_IRUSR | S_IWUSR;

Result<File> open_in(const OutputPath& place, const std::string& name, int flags, mode_t mode = 0) {
  Descriptor file(openat(place.folder.get(), name.c_str(),
                         flags | O_CLOEXEC | O_NOCTTY | (place.is_descriptor ? 0 : O_NOFOLLOW), mode));
  if (!file) return fail("cannot {}: {}", (flags & O_CREAT) != 0 ? "create" : "open", errno_text());
  return File(std::move(file));
}

Result<> check_replaceable(const OutputPath& place, const struct stat& old, const OutputKind& kind) {
  if (old.st_size == 0) return {};
  Result<File> file = open_in(place, place.name, O_RDONLY | O_NONBLOCK);
  if (!file) return fail("it exists and cannot be read, so it was left alone ({})", file.error().message);
  if (!kind.recognises(std::move(*file)))
    return fail("it exists and is not {}, so it was left alone; name another file to write", kind.name);
  if ((old.st_mode & S_IWUSR) == 0) return fail("it is write-protected, so it was left alone");
  return {};
}

Result<File> open_stream(const OutputPath& place, const struct stat& status) {
  if (S_ISDIR(status.st_mode)) return fail("it is a folder");
  if (S_ISBLK(status.st_mode)) return fail("it is a disk, so it was left alone");
  if (S_ISFIFO(status.st_mode) && !place.is_descriptor && !is_trusted_user(status.st_uid))
    return fail("it is a pipe that belongs to another user (uid {}), so nothing was written to it",
                status.st_uid);
  return open_in(place, place.name, O_WRONLY | O_APPEND);
}

/// Random, so that what a killed run left behind is in nobody's way.
std::string scratch_name_for(const std::string& name) {
  constexpr std::size_t kRoomForEnding = 200;
  return fmt::format("{}.{:08x}.part", name.substr(0, kRoomForEnding), std::random_device()());
}

/// So that whoever could read the old file can read the new one.
void copy_access(const struct stat& old, const File& file) {
  // Only root may give a file away, and some file systems know no owners.
  std::ignore = fchown(file.descriptor(), old.st_uid, old.st_gid);
  fchmod(file.descriptor(), old.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
}

}  // namespace

bool is_among(const std::string& path, std::span<const std::string> inputs) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return false;
  return std::ranges::any_of(inputs, [&](const std::string& input) {
    struct stat other{};
    const int found = input == "-" ? fstat(STDIN_FILENO, &other) : stat(input.c_str(), &other);
    return found == 0 && other.st_dev == file.st_dev && other.st_ino == file.st_ino;
  });
}

Result<Output> Output::open(const std::string& path, const OutputKind& kind,
                            std::span<const std::string> inputs) {
  if (path == "-") return Output(File::standard_output(), "standard output");
  const auto refuse = [&](const Error& error) { return fail("{}: {}", path, error.message); };
  Result<OutputPath> place = OutputPath::resolve(path);
  if (!place) return refuse(place.error());
  const std::optional<struct stat> old = place->status;
  if (is_among(path, inputs)) return refuse({"it is also being read; write to another file"});
  if (old && (place->is_descriptor || !S_ISREG(old->st_mode))) {
    Result<File> stream = open_stream(*place, *old);
    if (!stream) return refuse(stream.error());
    return Output(std::move(*stream), path);
  }
  if (const Result<> allowed = old ? check_replaceable(*place, *old, kind) : Result<>(); !allowed)
    return refuse(allowed.error());

  const bool inherits = old && !kind.is_private && is_trusted_user(old->st_uid);
  std::string scratch = scratch_name_for(place->name);
  Result<File> file =
      open_in(*place, scratch, O_WRONLY | O_CREAT | O_EXCL, kind.is_private || inherits ? kOwnerOnly : 0666);
  if (!file) return refuse(file.error());
  if (inherits) copy_access(*old, *file);
  Output output(std::move(*file), path);
  output.place_ = std::move(*place);
  output.scratch_name_ = std::move(scratch);
  output.would_replace_ = old && old->st_size > 0;
  return output;
}

Output::Output(Output&& other) noexcept
    : file_(std::move(other.file_)),
      name_(std::move(other.name_)),
      place_(std::move(other.place_)),
      scratch_name_(std::exchange(other.scratch_name_, {})),
      would_replace_(other.would_replace_) {}

Output& Output::operator=(Output&& other) noexcept {
  std::swap(file_, other.file_);
  std::swap(name_, other.name_);
  std::swap(place_, other.place_);
  std::swap(scratch_name_, other.scratch_name_);
  std::swap(would_replace_, other.would_replace_);
  return *this;
}

Output::~Output() {
  if (!scratch_name_.empty()) unlinkat(place_.folder.get(), scratch_name_.c_str(), 0);
}

Result<> Output::write(Bytes bytes) const {
  const Result<> written = file_.write(bytes);
  return written ? written : fail("{}: {}", name_, written.error().message);
}

Result<> Output::publish() {
  if (scratch_name_.empty()) return {};
  // With nothing to lose, a crash of the machine costs no more than the run itself.
  if (const Result<> synced = would_replace_ ? file_.sync() : Result<>(); !synced)
    return fail("{}: {}", name_, synced.error().message);
  const int folder = place_.folder.get();
  if (renameat(folder, scratch_name_.c_str(), folder, place_.name.c_str()) != 0)
    return fail("{}: cannot replace: {}", name_, errno_text());
  scratch_name_.clear();
  would_replace_ = false;
  return {};
}

std::string Output::keep_unfinished() {
  std::string sentence = fmt::format(
      "{} was left as it was, since this run is not whole; what it gathered is in {}", name_, scratch_path());
  scratch_name_.clear();
  return sentence;
}

Result<Descriptor> create_private(const OutputPath& place) {
  Descriptor file(
      openat(place.folder.get(), place.name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kOwnerOnly));
  if (!file) return fail("cannot create: {}", errno_text());
  return file;
}

Result<> write_output(const std::string& path, const OutputKind& kind, std::string_view text,
                      std::span<const std::string> inputs) {
  Result<Output> output = Output::open(path, kind, inputs);
  if (!output) return fail(output.error());
  const Result<> written = output->write(as_bytes(text));
  return written ? output->publish() : written;
}

}  // namespace fabscope
