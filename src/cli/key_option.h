// Keys come from a file or the environment, since every user of a host can read a command line.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "cli/command.h"

namespace fabscope::cli {

struct KeyKind {
  /// Refused. The option that names a file is this and "-file".
  std::string_view flag;
  const char* variable;
  /// Its name in opensm.conf.
  std::string_view setting;
  std::string_view help;
};

inline constexpr KeyKind kMKey{"--m-key", "FABSCOPE_M_KEY", "m_key",
                               "the subnet's M_Key, if it protects reads"};
inline constexpr KeyKind kSmKey{"--sm-key", "FABSCOPE_SM_KEY", "sa_key",
                                "the SA's key, without which InfiniBand withholds some records"};

class KeyOption {
 public:
  explicit KeyOption(const KeyKind& kind) : kind_(&kind) {}

  void add_to(std::vector<Option>& options);
  [[nodiscard]] bool has_file() const { return from_file_.has_value(); }
  /// That of the file, or else of the environment. Nothing if neither gives one.
  [[nodiscard]] Result<std::optional<std::uint64_t>> key() const;

 private:
  const KeyKind* kind_;
  std::optional<std::uint64_t> from_file_;
};

/// What to do instead, if one of the arguments is a flag that would take a key.
std::optional<std::string> refusal_of_key_flags(std::span<const char* const> arguments);

}  // namespace fabscope::cli
