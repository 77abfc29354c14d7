// The few calls into mstflint that switch an adapter's firmware sniffer.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/result.h"

namespace fabscope::capture {

struct MstflintVersion {
  unsigned major = 0;
  unsigned minor = 0;

  auto operator<=>(const MstflintVersion&) const = default;
};

/// From the text of tools_version.py, which lies beside the library.
std::optional<MstflintVersion> mstflint_version(std::string_view text);

/// Debian's mstflint has no headers and no ordinary library, but its Python tools' ccmdif.so exports it all.
class Mstflint {
 public:
  /// mstflint's `connectib_icmd_set_port_sniffer`.
  struct Command {
    std::uint16_t function = 0;
    std::uint8_t transmit = 0;
    std::uint8_t attach = 0;
    std::uint8_t port = 0;
    std::uint32_t queue_pair = 0;
  };

  struct Outcome {
    Result<> done;
    /// It failed without a word from the firmware, which may yet carry it out.
    bool may_take_effect = false;
  };

  /// It refuses a library or an adapter that is not known to fit, having written nothing.
  /// FABSCOPE_MSTFLINT names the library if it is not in a usual place.
  static Result<std::unique_ptr<Mstflint>> open(const std::string& device);

  Mstflint() = default;
  Mstflint(const Mstflint&) = delete;
  Mstflint& operator=(const Mstflint&) = delete;
  ~Mstflint();

  /// Writes to the adapter.
  Outcome send(Command command);

 private:
  Result<> load(const std::string& path);
  [[nodiscard]] bool packs_as_expected() const;
  Result<> identify(const std::string& device);

  void* (*open_)(const char*) = nullptr;
  int (*close_)(void*) = nullptr;
  int (*read_)(void*, unsigned, std::uint32_t*) = nullptr;
  int (*write_)(void*, unsigned, std::uint32_t) = nullptr;
  int (*set_sniffer_)(void*, Command*) = nullptr;
  int (*packed_size_)() = nullptr;
  void (*pack_)(const Command*, std::uint8_t*) = nullptr;
  const char* (*error_text_)(int) = nullptr;

  void* adapter_ = nullptr;
  unsigned unlock_address_ = 0;
};

}  // namespace fabscope::capture
