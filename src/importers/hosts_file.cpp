#include "importers/hosts_file.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "base/text/host_list.h"
#include "base/text/text.h"
#include "topology/plan/cells.h"

namespace fabscope::importers {
namespace {

std::vector<std::string> words_in(std::string_view line) {
  constexpr std::string_view kSeparators = " \t,;|\"'";
  std::vector<std::string> words;
  for (std::size_t start = line.find_first_not_of(kSeparators);
       start != std::string_view::npos && words.size() < HostsFile::kMaxAliases + 2;) {
    const std::size_t end = line.find_first_of(kSeparators, start);
    std::string& word = words.emplace_back(topology::without_quotes(line.substr(start, end - start)));
    // As pdsh and YAML print a name.
    if (word.size() > 1 && word.find(':') == word.size() - 1) word.pop_back();
    start = line.find_first_not_of(kSeparators, end);
  }
  return words;
}

/// It may be followed by its interface, or by the length of its prefix.
std::optional<Address> address_in(const std::string& word) {
  return Address::parse(word.substr(0, word.find_first_of("%/")));
}

/// Not a row's number, a MAC address, a setting such as "dhcp-host=...", or "TBD".
bool could_be_name(const std::string& word) {
  const auto is_letter = [](unsigned char letter) { return std::isalpha(letter) != 0; };
  return word.size() <= kLongestHostName && word.find_first_of(":=/") == std::string::npos &&
         std::ranges::any_of(word, is_letter) && !address_in(word) && !topology::means_nothing(word);
}

/// As "gpu09", "gpu09-ib" and "gpu09.example.org" are, and "R12" and "gpu09" are not.
bool are_spellings_of_one_name(const std::string& one, const std::string& other) {
  const std::string first = lower_case(one.substr(0, one.find('.')));
  const std::string second = lower_case(other.substr(0, other.find('.')));
  return first.find(second) != std::string::npos || second.find(first) != std::string::npos;
}

/// One that is neither a spelling of the first nor of one that is, or null.
const std::string* unrelated_name(const std::vector<std::string>& names) {
  if (names.size() < 2) return nullptr;
  const std::string& shortest = *std::ranges::min_element(names, {}, &std::string::size);
  const std::string& common = are_spellings_of_one_name(names.front(), shortest) ? shortest : names.front();
  const auto found = std::ranges::find_if_not(
      names, [&](const std::string& name) { return are_spellings_of_one_name(common, name); });
  return found == names.end() ? nullptr : &*found;
}

std::string either_name(const std::string& one, const std::string& other) {
  return fmt::format("the host could be '{}' or '{}', so the file needs a header such as IP,Rack,Host", one,
                     other);
}

/// A mistyped address is no title.
bool is_meant_as_address(std::string_view word) {
  return word.find_first_not_of("0123456789.") == std::string_view::npos && std::ranges::count(word, '.') > 2;
}

struct HostRow {
  std::vector<Address> addresses;
  std::vector<std::string> names;
  bool has_bad_address = false;
};

struct HostColumns {
  std::vector<std::size_t> addresses;
  std::vector<std::size_t> names;      ///< the host's own first, then its aliases
  std::vector<std::size_t> dns_names;  ///< those of `names` that a host may lack
  std::size_t count = 0;
  /// The column that the heading of a sheet's only addresses is over, if its other one is for racks or the
  /// like.
  std::optional<std::size_t> nameless_addresses;
  /// No heading is for addresses, so the line may as well be a title, or a host that has none.
  bool is_doubtful = false;
};

/// A table that is laid out with blanks has two or more between its columns, or else single words.
std::vector<std::string> table_cells(std::string_view line) {
  std::vector<std::string> cells = cells_of(line, separator_of(line));
  if (cells.size() > 1) return cells;
  if (trimmed(line).find("  ") == std::string_view::npos) return words_in(line);
  cells.clear();
  for (line = trimmed(line); !line.empty(); line = trimmed(line.substr(cells.back().size())))
    cells.emplace_back(line.substr(0, line.find("  ")));
  return cells;
}

bool heading_has(std::string_view heading, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return heading.find(part) != std::string_view::npos; });
}

/// How well a heading fits a host's name: the lower the better. Nothing if it is of something else.
std::optional<int> name_rank(std::string_view heading) {
  if (topology::is_attribute_heading(heading) ||
      heading_has(heading, {"port", "interface", "guid", " id", "_id", "nic", "hca", "adapter"}))
    return std::nullopt;
  if (heading_has(heading, {"alias"})) return 3;
  if (heading_has(heading, {"host", "node", "server", "machine"})) return 0;
  if (heading == "name" || heading_has(heading, {"fqdn", "dns name"})) return 1;
  return heading_has(heading, {"name", "system", "device"}) ? std::optional(2) : std::nullopt;
}

/// Of a heading that `name_rank` does not know, and which may be in another language. With only blanks in its
/// `line`, it may also be a word of a title, as in "Cluster addresses".
bool is_of_no_host(std::string_view heading, std::string_view line) {
  if (line.find_first_of(",;|\t") == std::string_view::npos) return heading_has(heading, {"rack"});
  return topology::is_attribute_heading(heading) ||
         (heading_has(heading, {"port", "interface", "guid", "nic", "hca", "adapter"}) &&
          !heading_has(heading, {"host", "node"}));
}

/// Nothing unless the line has a heading for addresses and another, or is a row of a sheet.
std::optional<HostColumns> host_columns(std::string_view line) {
  std::vector<std::string> headings = table_cells(lower_case(line));
  // "IP address  Host name" with single blanks.
  if (line.find_first_of(",;|\t") == std::string_view::npos) {
    headings.erase(std::ranges::unique(headings,
                                       [](const std::string& one, const std::string& next) {
                                         return (one == "ip" && next == "address") ||
                                                (one == "host" && next == "name");
                                       })
                       .begin(),
                   headings.end());
  }
  HostColumns columns{.count = headings.size()};
  std::vector<std::pair<int, std::size_t>> names;
  std::vector<std::size_t> others;
  for (std::size_t column = 0; column < headings.size(); ++column) {
    const std::string& heading = headings[column];
    if (heading.empty() ||
        heading_has(heading,
                    {"gateway", "mask", "subnet", "switch", "leaf", "router", "peer", "dns server"}) ||
        (heading_has(heading, {"mac"}) && !heading_has(heading, {"machine"})))
      continue;
    if (heading.starts_with("ip") || heading.ends_with("ip") ||
        heading_has(heading, {" ip", "_ip", "-ip", "addr", "gid"})) {
      columns.addresses.push_back(column);
    } else if (const auto rank = name_rank(heading)) {
      names.emplace_back(*rank, column);
      if (heading_has(heading, {"fqdn", "dns"})) columns.dns_names.push_back(column);
    } else {
      others.push_back(column);
    }
  }
  const bool is_sheet =
      line.find_first_of(",;|\t") != std::string_view::npos && names.size() + others.size() > 2;
  if (!is_sheet && (columns.addresses.empty() || (names.empty() && others.empty()))) return std::nullopt;
  columns.is_doubtful = columns.addresses.empty();
  std::ranges::sort(names);
  for (const auto& [rank, column] : names) columns.names.push_back(column);
  if (names.empty() && others.size() == 1) {
    if (!is_of_no_host(headings[others.front()], line)) {
      columns.names = others;
    } else if (!columns.addresses.empty()) {
      columns.nameless_addresses = columns.addresses.front();
    }
  }
  // A heading such as "RoCE" or "Rail 0" does not say that its cells are addresses.
  std::ranges::copy(others, std::back_inserter(columns.addresses));
  return columns;
}

/// Nothing if the line does not fit the header, which may then have been only a title.
std::optional<HostRow> row_under(const HostColumns& columns, std::string_view line) {
  line = line.substr(0, line.find(" # "));
  const bool has_separators = line.find_first_of(",;|\t") != std::string_view::npos;
  std::vector<std::string> cells =
      has_separators || words_in(line).size() != columns.count ? table_cells(line) : words_in(line);
  if (!has_separators && cells.size() < columns.count && columns.count > 2) return HostRow{};
  const bool names_come_last = !columns.names.empty() && columns.names.front() + 1 == columns.count;
  if (cells.size() > columns.count && names_come_last && columns.count == 2) return std::nullopt;
  cells.resize(std::max(cells.size(), columns.count));
  HostRow row;
  for (const std::size_t column : columns.addresses) {
    for (const std::string& word : words_in(cells[column])) {
      const auto address = address_in(word);
      if (address) row.addresses.push_back(*address);
      row.has_bad_address = row.has_bad_address || (!address && is_meant_as_address(word));
    }
  }
  for (const std::size_t column : columns.names) {
    std::ranges::copy_if(words_in(cells[column]), std::back_inserter(row.names), could_be_name);
    if (row.names.empty() && std::ranges::count(columns.dns_names, column) == 0) break;
  }
  if (!row.names.empty() && row.names.front().starts_with('#')) row.names.clear();
  return row.addresses.empty() && columns.count == 2 ? std::nullopt : std::optional(row);
}

/// One of the first two words is an address. Of further ones, a netmask is none.
HostRow row_of_words(const std::vector<std::string>& words) {
  HostRow row{.has_bad_address = is_meant_as_address(words.front()) && !address_in(words.front())};
  const bool has_address = address_in(words.front()) || (words.size() > 1 && address_in(words[1]));
  if (row.has_bad_address || !has_address) return row;
  for (const std::string& word : words) {
    const bool is_netmask = !row.addresses.empty() && word.starts_with("255.");
    if (const auto address = address_in(word); address && !is_netmask) row.addresses.push_back(*address);
    if (could_be_name(word)) row.names.push_back(word);
  }
  return row;
}

class HostsReader {
 public:
  Result<HostsFile> read(Lines& lines) {
    while (const auto line = lines.next()) {
      if (lines.number() > HostsFile::kMaxLines) return fail("has more than a million lines");
      if (const Result<> taken = take(lines.untrimmed(), lines.number()); !taken) return fail(taken.error());
    }
    if (const auto& error = lines.error()) return fail(*error);
    for (const Address address : shared_) file_.names.erase(address);
    if (file_.names.empty() && has_doubtful_row_)
      return fail("line {}: {}", file_.first_bad_line, file_.first_cause);
    if (file_.names.empty()) return fail("has no line of an address and then a host's name");
    if (const Result<> plain = check_first_names(); !plain) return fail(plain.error());
    return std::move(file_);
  }

 private:
  /// A sheet's header may be a comment, as in "#IP,Rack,Host".
  bool take_header(std::string_view line, std::uint64_t number) {
    const bool is_comment = trimmed(line).starts_with('#');
    if (is_comment && (!file_.names.empty() || line.find_first_of(",;") == std::string_view::npos))
      return false;
    std::optional<HostColumns> columns = host_columns(is_comment ? trimmed(line).substr(1) : line);
    if (!columns || (is_comment && columns->names.empty())) return false;
    const bool has_better =
        columns_ && (!columns_->is_doubtful || columns->names.size() < columns_->names.size());
    if (columns->is_doubtful && (has_better || !file_.names.empty())) return false;
    columns_ = std::move(columns);
    header_line_ = number;
    return true;
  }

  /// Whether the row's first cell is such as "#12", under a heading that is for no names.
  [[nodiscard]] bool starts_with_row_number(std::string_view text) const {
    return columns_ && std::ranges::count(columns_->names, 0U) == 0 &&
           topology::is_row_number(text.substr(0, text.find_first_of(",;")));
  }

  /// Whether the header leaves no column of this row for the host.
  [[nodiscard]] bool is_nameless(const std::vector<std::string>& words) const {
    const auto column = columns_ ? columns_->nameless_addresses : std::nullopt;
    return words.size() > 2 || (column && *column < words.size() && address_in(words[*column]));
  }

  Result<> take(std::string_view line, std::uint64_t number) {
    if (starts_with_row_number(line)) line.remove_prefix(1);
    const std::string_view text = trimmed(line);
    const std::vector<std::string> words = words_in(text.substr(0, text.find('#')));
    if (text.starts_with("```")) return {};
    const auto has_address = [](const std::string& word) {
      return address_in(word) || is_meant_as_address(word);
    };
    const bool is_data = std::ranges::any_of(words_in(text.substr(0, text.find(" # "))), has_address);
    if (!is_data && take_header(line.substr(0, line.find(" # ")), number)) return {};
    if (words.empty() || (!is_data && file_.names.empty())) return {};
    std::optional<HostRow> under_header = columns_ ? row_under(*columns_, line) : std::nullopt;
    if (under_header && !under_header->addresses.empty() && columns_ && columns_->names.empty()) {
      if (is_nameless(words))
        return fail("line {}: no column is headed Host or Name, so it is not known which names the hosts",
                    header_line_);
      under_header.reset();
    }
    // A title may look like a header, so a line that does not fit it counts until one has.
    header_fits_ = header_fits_ || (under_header && !under_header->addresses.empty());
    if (under_header && header_fits_) {
      add(*under_header, number);
    } else {
      add_without_header(words, text.substr(0, text.find('#')), number);
    }
    return {};
  }

  /// Only in the layout of /etc/hosts is the first of several names known to be the host's.
  void add_without_header(const std::vector<std::string>& words, std::string_view text,
                          std::uint64_t number) {
    const HostRow row = row_of_words(words);
    if (const std::string* other = unrelated_name(row.names)) {
      if (!address_in(words.front()) || text.find_first_of(",;|") != std::string_view::npos) {
        has_doubtful_row_ = true;
        return count_bad(number, either_name(row.names.front(), *other));
      }
      Aliases& aliases = aliases_[row.names.front()];
      if (aliases.names.empty()) aliases.first_line = number;
      if (!topology::is_adapter_name(*other)) aliases.names.insert(*other);
    }
    add(row, number);
  }

  /// A host may have aliases on a few lines. If most lines share their first name, that is a rack's, unless
  /// the names after it could not be hosts' because they follow other first names too, as "rail0" does.
  [[nodiscard]] Result<> check_first_names() const {
    std::map<std::string_view, unsigned> hosts_with_alias;
    for (const auto& entry : aliases_) {
      for (const std::string& name : entry.second.names) ++hosts_with_alias[name];
    }
    const auto could_be_host = [&](const std::string& name) { return hosts_with_alias.at(name) == 1; };
    const std::pair<const std::string, Aliases>* first = nullptr;
    std::size_t sharing = 0;
    for (const auto& entry : aliases_) {
      const auto hosts = static_cast<std::size_t>(std::ranges::count_if(entry.second.names, could_be_host));
      if (hosts < 2) continue;
      sharing += hosts;
      if (first == nullptr || entry.second.first_line < first->second.first_line) first = &entry;
    }
    if (first == nullptr || 2 * sharing <= file_.names.size()) return {};
    return fail("line {}: {}", first->second.first_line,
                either_name(first->first, *std::ranges::find_if(first->second.names, could_be_host)));
  }

  void count_bad(std::uint64_t number, std::string cause) {
    if (file_.bad_lines++ > 0) return;
    file_.first_bad_line = number;
    file_.first_cause = std::move(cause);
  }

  void add(const HostRow& row, std::uint64_t number) {
    if (row.addresses.empty() || row.names.empty() || row.has_bad_address)
      count_bad(number, "expected an address and then a host's name");
    for (std::size_t index = 0; index < row.addresses.size() && !row.names.empty(); ++index) {
      const Address address = row.addresses[index];
      const auto [entry, is_new] = file_.names.try_emplace(address, row.names);
      // A further address that several hosts have may be their gateway's.
      if (index > 0 && !is_new && entry->second != row.names) shared_.insert(address);
    }
  }

  struct Aliases {
    std::uint64_t first_line = 0;
    std::set<std::string> names;
  };

  HostsFile file_;
  /// Those that are unlike the first name of their line and are no adapter's, by that name.
  std::map<std::string, Aliases> aliases_;
  bool has_doubtful_row_ = false;
  std::optional<HostColumns> columns_;
  std::uint64_t header_line_ = 0;
  bool header_fits_ = false;
  std::set<Address> shared_;
};

}  // namespace

Result<HostsFile> read_hosts_file(Lines& lines) { return HostsReader().read(lines); }

}  // namespace fabscope::importers
