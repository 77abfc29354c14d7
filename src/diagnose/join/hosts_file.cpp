#include "diagnose/join/hosts_file.h"

#include <algorithm>
#include <set>

#include "base/host_list.h"
#include "base/text.h"

namespace fabscope::diagnose {
namespace {

std::vector<std::string> words_in(std::string_view line) {
  constexpr std::string_view kSeparators = " \t,;|\"";
  std::vector<std::string> words;
  for (std::size_t start = line.find_first_not_of(kSeparators);
       start != std::string_view::npos && words.size() < HostsFile::kMostAliases + 2;) {
    const std::size_t end = line.find_first_of(kSeparators, start);
    words.emplace_back(line.substr(start, end - start));
    start = line.find_first_not_of(kSeparators, end);
  }
  return words;
}

/// It may be followed by its interface, or by the length of its prefix.
std::optional<Address> address_in(const std::string& word) {
  return Address::parse(word.substr(0, word.find_first_of("%/")));
}

bool could_be_name(const std::string& word) { return word.size() <= kLongestHostName && !address_in(word); }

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
  std::vector<std::size_t> names;  ///< the host's own first, then its aliases
  std::size_t count = 0;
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
  if (heading_has(heading, {"rack",   "type",    "model", "role",  "group",   "port",   "interface",
                            "serial", "guid",    "user",  "owner", "cluster", "domain", "site",
                            "vlan",   "network", " id",   "_id",   "nic",     "hca",    "adapter"}))
    return std::nullopt;
  if (heading_has(heading, {"alias"})) return 3;
  if (heading_has(heading, {"host", "node", "server", "machine"})) return 0;
  if (heading == "name" || heading_has(heading, {"fqdn", "dns name"})) return 1;
  return heading_has(heading, {"name", "system", "device"}) ? std::optional(2) : std::nullopt;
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
  if (names.empty() && others.size() == 1 && !heading_has(headings[others.front()], {"rack"}))
    columns.names = others;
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
    if (row.names.empty()) break;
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
      if (lines.number() > HostsFile::kMostLines) return fail("has more than a million lines");
      if (const Result<> taken = take(lines.untrimmed(), lines.number()); !taken) return fail(taken.error());
    }
    if (const auto& error = lines.error()) return fail(*error);
    for (const Address address : shared_) file_.names.erase(address);
    if (file_.names.empty()) return fail("has no line of an address and then a host's name");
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

  Result<> take(std::string_view line, std::uint64_t number) {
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
      if (words.size() > 2)
        return fail("line {}: no column is headed Host or Name, so it is not known which names the hosts",
                    header_line_);
      under_header.reset();
    }
    // A title may look like a header, so a line that does not fit it counts until one has.
    header_fits_ = header_fits_ || (under_header && !under_header->addresses.empty());
    add(under_header && header_fits_ ? *under_header : row_of_words(words), number);
    return {};
  }

  void add(const HostRow& row, std::uint64_t number) {
    if ((row.addresses.empty() || row.names.empty() || row.has_bad_address) && file_.bad_lines++ == 0)
      file_.first_bad_line = number;
    for (std::size_t index = 0; index < row.addresses.size() && !row.names.empty(); ++index) {
      const Address address = row.addresses[index];
      const auto [entry, is_new] = file_.names.try_emplace(address, row.names);
      // A further address that several hosts have may be their gateway's.
      if (index > 0 && !is_new && entry->second != row.names) shared_.insert(address);
    }
  }

  HostsFile file_;
  std::optional<HostColumns> columns_;
  std::uint64_t header_line_ = 0;
  bool header_fits_ = false;
  std::set<Address> shared_;
};

}  // namespace

Result<HostsFile> read_hosts_file(Lines& lines) { return HostsReader().read(lines); }

}  // namespace fabscope::diagnose
