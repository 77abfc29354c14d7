#include "importers/host/names.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "base/text/parse.h"
#include "base/text/text.h"
#include "importers/host/times.h"
#include "importers/host/tool.h"

namespace fabscope::importers::host_tools {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_alphanumeric(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; }

/// `list` has spaces between its words, and at both ends.
bool is_one_of(std::string_view word, std::string_view list) {
  return !word.empty() && contains(list, fmt::format(" {} ", word));
}

std::string_view last_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view without_number(std::string_view word) {
  return word.substr(0, word.find_last_not_of(kDigits) + 1);
}

/// The length of the start of `text` that is `stem`, a digit, and any more letters and digits. Else zero.
std::size_t numbered_name(std::string_view text, std::string_view stem) {
  if (!text.starts_with(stem) || text.size() == stem.size() || !is_digit(text[stem.size()])) return 0;
  return static_cast<std::size_t>(std::find_if_not(text.begin() + stem.size(), text.end(), is_alphanumeric) -
                                  text.begin());
}

/// Takes the name of a device from the start of `text` into `target`, and gives its length.
std::size_t take_device(std::string_view text, Target& target) {
  for (const char* stem : {"mlx5_", "mlx4_", "mlx5_bond_", "mlx5_ib", "mlx5_an", "hfi1_", "bnxt_re", "irdma",
                           "rocep", "roceP", "rdmap", "ionic_", "rxe"}) {
    if (const std::size_t size = numbered_name(text, stem))
      return (target.device = text.substr(0, size)).size();
  }
  for (const char* stem : {"eth", "enp", "enP", "ens", "eno", "ib", "ibp", "ibP", "ibs", "rdma"}) {
    if (const std::size_t size = numbered_name(text, stem))
      return (target.interface = text.substr(0, size)).size();
  }
  if (const std::size_t size = numbered_name(text, "lid-"))
    return (target.other = text.substr(0, size)).size();
  if (const std::size_t chip = numbered_name(text, "mt"); chip > 0) {
    const std::size_t size =
        chip + numbered_name(text.substr(chip), "_pciconf") + numbered_name(text.substr(chip), "_pci_cr");
    if (size > chip)
      return (target.other = text.substr(0, size + numbered_name(text.substr(size), "."))).size();
  }
  for (const std::size_t size : {12U, 7U}) {
    // A file's name often has another sign in place of a colon.
    std::string word(text.substr(0, size));
    std::ranges::replace_if(word, [](char sign) { return sign == '_' || sign == '-'; }, ':');
    if (word.size() != size || pci_address_in(word).empty()) continue;
    target.pci_address = pci_address_in(word);
    return size;
  }
  return 0;
}

bool is_fabric_address(std::string_view name) { return contains(name, "lid-") || name.starts_with("ibdr-"); }

/// Of "port 3", "port3" or "p3". Zero if the text has none.
unsigned port_in(std::string_view text) {
  std::string before;
  for (const std::string_view word : words_of(text, " _-.=:")) {
    const std::string stem = lower_case(without_number(word));
    const std::uint64_t number = whole_number(word.substr(stem.size())).value_or(0);
    if (number > 0 && number <= kMaxPortNumber && is_one_of(stem.empty() ? before : stem, " p port "))
      return static_cast<unsigned>(number);
    before = lower_case(word);
  }
  return 0;
}

/// Gives the text without the devices that it names.
std::string take_devices(std::string_view text, Target& target) {
  std::string rest;
  while (!text.empty()) {
    const std::size_t size = rest.empty() || !is_alphanumeric(rest.back()) ? take_device(text, target) : 0;
    rest += size > 0 ? '_' : text.front();
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  if (target.is_remote()) target.port = port_in(rest);
  return rest;
}

void set_device(std::string_view word, Target& target) {
  word = last_name_of(word);
  if (contains(word, "$")) return;
  if (take_device(word, target) == word.size()) return;
  target = {.port = target.port};
  (is_fabric_address(word) ? target.other : target.device) = word;
}

Target target_of(std::string_view program, std::span<const std::string_view> arguments) {
  Target target;
  std::string_view cage;
  std::string_view option;
  for (const std::string_view word : arguments) {
    if (word.starts_with('|') || word.starts_with('>') || word.starts_with("2>")) break;
    const bool is_plain = !word.starts_with('-') && !contains(word, "$");
    if (is_one_of(option, " -p -P --port -i --ib-port ") && program != "ethtool") {
      const std::uint64_t number = whole_number(word).value_or(0);
      target.port = number <= kMaxPortNumber ? static_cast<unsigned>(number) : 0;
      if (contains(word, "/")) cage = word;
    } else if (is_plain && program == "ethtool") {
      if (target.empty()) target.interface = word;
    } else if (program == "perfquery" && !is_one_of(option, " -C --Ca -t ") && !word.starts_with('-')) {
      if (target.other.empty()) target.other = fmt::format("lid-{}", word);
    } else if (is_plain && (is_one_of(option, " -d --device -C --Ca --ib-dev ") ||
                            (program.starts_with("ibstat") && target.empty()))) {
      set_device(word, target);
    }
    option = word;
  }
  if (!cage.empty() && !target.other.empty()) target.other += fmt::format("/{}", cage);
  return target;
}

constexpr std::string_view kPrograms =
    " ibstat ibstatus ibv_devinfo mlxlink mstlink ethtool lspci perfquery ibdev2netdev ";

/// The host of "[root@gpu07 ~]# " or "me@gpu07:~$ ", which may be empty, and what follows the prompt.
std::optional<std::pair<std::string_view, std::string_view>> split_prompt(std::string_view line) {
  if (line.starts_with('(') && contains(line, ") ")) line.remove_prefix(line.find(") ") + 2);
  const std::string_view first = first_word(line);
  if (is_one_of(first, " $ # % + > ")) return std::pair(std::string_view(), trimmed(line).substr(1));
  const std::size_t at = first.find('@');
  const std::size_t sign = line.find_first_of("$#%>");
  const bool is_suse = contains(first, ":~") || (contains(first, ":/") && contains(line, " # "));
  if (sign == line.npos || (at == first.npos && !is_suse) || contains(first, "\"")) return std::nullopt;
  const std::string_view host = first.substr(at + 1);
  return std::pair(host.substr(0, host.find_first_of(":]$#%>")), line.substr(sign + 1));
}

/// The first word that is neither an option of ssh's nor an option's value.
std::string_view host_of_ssh(std::span<const std::string_view> arguments) {
  std::string_view option;
  for (const std::string_view word : arguments) {
    if (!word.starts_with('-') && !is_one_of(option, " -o -i -l -p -J -F "))
      return word.substr(word.find('@') + 1);
    option = word;
  }
  return {};
}

/// A cluster numbers its hosts. So do people their files, with other words.
bool looks_like_host(std::string_view name) {
  constexpr std::string_view kOtherThings =
      " run out output log test tmp temp case ticket incident issue sample file day try port rail link nic "
      "hca "
      "cable dump data result results report reading pytest v p rack site cluster job ";
  constexpr std::string_view kHardware =
      " mlx4 mlx5 bnxt i40e ice cx4 cx5 cx6 cx7 cx8 dr4 sr4 fr4 lr4 qsfp28 qsfp56 ";
  const std::string lower = lower_case(name);
  const std::string stem = lower.substr(0, lower.find_first_of("-0123456789"));
  return is_host_name(name) && !stem.empty() && is_digit(name.back()) && !contains(name, "_") &&
         !contains(name, ".") && !is_one_of(stem, kOtherThings) &&
         std::ranges::none_of(words_of(lower, "-"),
                              [&](std::string_view word) { return is_one_of(word, kHardware); });
}

/// Gives the name without the words that say what the file holds, or when it was written.
std::string without_common_words(std::string_view name, int& order) {
  constexpr std::string_view kCommon =
      " ibv devinfo txt log out json gz xz zst bz2 output stats statistics counters module eeprom info "
      "verbose dev mst s m c d e i p v x vv vvv nn nnvv nnvvv ";
  std::string rest;
  for (const std::string_view word : words_of(name, " _-.")) {
    const std::string lower = lower_case(word);
    if (is_one_of(lower, " before old first earlier yesterday ")) {
      order = -1;
    } else if (is_one_of(lower, " after new second later today ")) {
      order = 1;
    } else if (!is_one_of(lower, kPrograms) && !is_one_of(lower, kCommon) &&
               !is_one_of(without_number(lower), " run reading ")) {
      // The sign before the word is kept, since it may be part of a host's name.
      if (!rest.empty()) rest += name[static_cast<std::size_t>(word.data() - name.data()) - 1];
      rest += word;
    }
  }
  return rest;
}

/// "a.tar:./dir/" and "a.tar:dir" are one folder, and so are "a.tar:." and "a.tar".
std::string plain_folder(std::string folder) {
  if (const std::size_t dot = folder.find(":./"); dot != std::string::npos) folder.erase(dot + 1, 2);
  if (folder.starts_with("./")) folder.erase(0, 2);
  if (folder.ends_with(":.") || folder.ends_with("/.")) folder.pop_back();
  folder.erase(folder.find_last_not_of("/:") + 1);
  return folder.empty() ? "." : folder;
}

/// sos names a file after its command, with "_" for each space and "." for each slash.
Target target_in_sosreport(std::string_view name) {
  Target target;
  if (name.starts_with("ethtool_-")) {
    target.interface = name.substr(name.find('_', name.find('-')) + 1);
  } else if (const std::size_t device = name.find("_-C_"), port = name.rfind("_-P_");
             device != name.npos && port != name.npos && device + 4 < port) {
    target.device = name.substr(device + 4, port - device - 4);
  } else {
    target = target_in(name);
  }
  return target;
}

}  // namespace

bool Target::is_remote() const { return is_fabric_address(other); }

std::optional<Command> Command::parse(std::string_view line) {
  constexpr std::size_t kLongestCommand = 2000;
  if (line.size() > kLongestCommand) return std::nullopt;
  const auto prompt = split_prompt(line);
  const std::string_view first = first_word(line);
  if (!prompt && first != "sudo" && !is_one_of(first, kPrograms)) return std::nullopt;
  const std::vector<std::string_view> words = words_of(prompt ? prompt->second : line, " \t'\";");
  Command command{.host = std::string(prompt ? prompt->first : "")};
  const auto program = std::ranges::find_if(
      words, [](std::string_view word) { return is_one_of(last_name_of(word), kPrograms); });
  for (auto word = words.begin(); word != program; ++word) {
    if (!is_one_of(*word, " ssh pdsh clush srun mpirun kubectl ansible cat ")) continue;
    command.is_remote = true;
    command.host = *word == "ssh" ? host_of_ssh({word + 1, words.end()}) : "";
  }
  if (!is_host_name(command.host) || command.host.starts_with("localhost")) command.host.clear();
  if (program != words.end()) {
    command.program = last_name_of(*program);
    command.target = target_of(command.program, {program + 1, words.end()});
  } else if (!words.empty()) {
    command.program = last_name_of(words.front());
  }
  return command;
}

FileName::FileName(std::string_view path) {
  // An archive's name ends in a colon, which a PCI address has too.
  std::size_t start = path.rfind('/') + 1;
  for (const std::string_view end : {".tar:", ".gz:", ".tgz:", ".xz:", ".zst:", ".bz2:", ".zip:", "input:"}) {
    if (const std::size_t found = path.find(end, start); found != path.npos) start = found + end.size();
  }
  std::string name(path.substr(start));
  const std::size_t commands = path.rfind("sos_commands/");
  is_in_sosreport = commands != path.npos;
  folder = plain_folder(std::string(path.substr(0, is_in_sosreport ? commands : start)));
  if (is_in_sosreport) {
    target = target_in_sosreport(name);
    return;
  }
  std::string folder_name = folder.substr(folder.find_last_of("/:") + 1);
  const std::optional<Timestamp> of_folder = take_timestamp(folder_name);
  at = take_timestamp(name);
  if (!at) at = of_folder;
  const std::string rest_of_folder = without_common_words(folder_name, order);
  rest = without_common_words(take_devices(name, target), order);
  const std::string& likeliest = rest.empty() ? rest_of_folder : rest;
  if (looks_like_host(likeliest) && target_in(likeliest).empty()) presumed_host = likeliest;
}

Target target_in(std::string_view text) {
  Target target;
  take_devices(text, target);
  return target;
}

std::string pci_address_in(std::string_view word) {
  constexpr std::string_view kShape = "xx:xx.x";
  if (word.size() < kShape.size()) return {};
  const std::string_view own = word.substr(word.size() - kShape.size());
  const std::string_view domain = word.substr(0, word.size() - kShape.size());
  const auto fits = [](char letter, char shape) {
    return shape == 'x' ? std::isxdigit(static_cast<unsigned char>(letter)) != 0 : letter == shape;
  };
  if (!std::ranges::equal(own, kShape, fits)) return {};
  if (domain.empty()) return "0000:" + lower_case(own);
  const bool is_domain =
      domain.size() >= 5 && domain.ends_with(':') && whole_number(domain.substr(0, domain.size() - 1), 16);
  return is_domain ? lower_case(word) : "";
}

std::string pci_address_in_name(std::string_view name) {
  const auto take = [&](std::string_view stem) -> std::optional<std::uint64_t> {
    if (numbered_name(name, stem) == 0) return std::nullopt;
    const std::size_t end = std::min(name.find_first_not_of(kDigits, stem.size()), name.size());
    return whole_number(std::exchange(name, name.substr(end)).substr(stem.size(), end - stem.size()));
  };
  const std::size_t start = name.find_first_of("pP");
  if (start == name.npos || !is_one_of(name.substr(0, start), " en ib roce rdma opa ")) return {};
  name.remove_prefix(start);
  const std::uint64_t domain = take("P").value_or(0);
  const auto bus = take("p");
  const auto slot = take("s");
  const std::uint64_t function = take("f").value_or(0);
  take("np");
  if (!bus || !slot || !name.empty()) return {};
  return pci_address_in(fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, *bus, *slot, function));
}

bool is_host_name(std::string_view word) {
  constexpr std::size_t kLongest = 253;
  return !word.empty() && word.size() <= kLongest && is_alphanumeric(word.front()) &&
         std::ranges::all_of(word, [](char letter) {
           return is_alphanumeric(letter) || letter == '-' || letter == '.' || letter == '_';
         });
}

std::vector<std::string_view> words_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (std::size_t start = text.find_first_not_of(separators); start != text.npos;) {
    const std::size_t end = text.find_first_of(separators, start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return words;
}

}  // namespace fabscope::importers::host_tools
