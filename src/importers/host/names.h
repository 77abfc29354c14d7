// What a prompt, a command line or a file's name says of the host and the device that a tool was run on.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "importers/host/report.h"

namespace fabscope::importers::host_tools {

/// The device that a tool was asked about. What is not known is empty or zero.
struct Target {
  [[nodiscard]] bool empty() const {
    return device.empty() && pci_address.empty() && interface.empty() && other.empty();
  }

  /// By its LID or a directed route.
  [[nodiscard]] bool is_remote() const;

  std::string device;       ///< "mlx5_0"
  std::string pci_address;  ///< "0000:3b:00.0"
  std::string interface;    ///< "eth0"
  /// A name that no other tool uses: "mt4129_pciconf0", or a switch's "lid-5".
  std::string other;
  unsigned port = 0;
};

/// A shell's prompt with its command, or a command alone.
struct Command {
  /// Nothing for any other line.
  static std::optional<Command> parse(std::string_view line);

  /// Where it ran. Empty if the line does not say.
  std::string host;
  /// It was sent to other machines, so the prompt's host is not the one.
  bool is_remote = false;
  /// Without its path, and after any `sudo` or `ssh`.
  std::string program;
  Target target;
};

/// "gpu07-mlxlink-mlx5_0-2027-01-31.json" taken apart.
struct FileName {
  explicit FileName(std::string_view path);

  /// With no "./" in it and no slash at its end. For a member of a sosreport, the report's top.
  std::string folder;
  bool is_in_sosreport = false;
  Target target;
  /// From its name or its folder's.
  std::optional<Timestamp> at;
  /// -1 for words such as "before", and 1 for "after".
  int order = 0;
  /// What is left without the tool, its options, the device, the date and the extension: "gpu07".
  std::string rest;
  /// `rest`, or if that is empty the folder's name, if it looks like the name of a cluster's host.
  std::string presumed_host;
};

/// The device that the text names, as a heading above a tool's output may.
Target target_in(std::string_view text);

/// "0000:3b:00.0" from that or from "3b:00.0". Empty for anything else.
std::string pci_address_in(std::string_view word);

/// The address in a name that udev made from it, such as "enp59s0f1np1" or "rocep59s0f1". Empty if it has
/// none.
std::string pci_address_in_name(std::string_view name);

bool is_host_name(std::string_view word);

std::vector<std::string_view> words_of(std::string_view text, std::string_view separators = " \t");

}  // namespace fabscope::importers::host_tools
