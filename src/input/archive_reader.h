// The members of a tar or zip archive, read in one pass, so that the archive may come through a pipe.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/packing.h"
#include "input/stream.h"

struct archive;

namespace fabscope::input {

struct Libarchive;

/// As a `Source`, it gives the bytes of the member that `next` last gave.
class ArchiveReader final : public Source {
 public:
  struct Header {
    enum class Type : std::uint8_t {
      file,
      directory,
      /// To an earlier member.
      hard_link,
      symbolic_link,
      /// An empty file, a device, a pipe or a socket.
      no_content,
    };

    /// As the archive gives it, less any "./" in front. It is never used as a path on this machine.
    std::string path;
    Type type = Type::file;
    /// Of a link.
    std::string target;
  };

  /// `packing` is tar or zip; or xz, bzip2 or lz4, whose content is then the only member.
  static Result<std::unique_ptr<ArchiveReader>> open(Stream stream, Packing packing);

  ArchiveReader(const Libarchive& library, Stream stream, Packing packing);
  ~ArchiveReader() override;

  /// It steps over damage where it can. Nothing at the end.
  std::optional<Header> next();
  Result<std::size_t> read(MutableBytes into) override;

  /// Why `next` may have missed members.
  [[nodiscard]] const std::optional<Error>& damage() const { return damage_; }

 private:
  bool choose_format();
  std::ptrdiff_t lend_bytes(const void** bytes);
  [[nodiscard]] Error failure() const;
  [[nodiscard]] Error cut_short() const;
  [[nodiscard]] bool is_archive() const { return packing_ == Packing::tar || packing_ == Packing::zip; }

  const Libarchive& library_;
  Stream stream_;
  Packing packing_;
  archive* handle_;
  std::size_t lent_ = 0;  ///< of the stream's window, which libarchive reads in place
  bool is_stream_at_end_ = false;
  std::optional<Error> damage_;

  /// The member's next bytes: first the zeros of a sparse file's hole, and then the block.
  struct Progress {
    std::uint64_t given = 0;
    std::uint64_t hole = 0;
    Bytes block;
    bool is_at_end = false;
  } member_;
};

}  // namespace fabscope::input
