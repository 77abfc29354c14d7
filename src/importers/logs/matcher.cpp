#include "importers/logs/matcher.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <mutex>
#include <utility>

#include "base/hash.h"
#include "base/text/parse.h"
#include "base/text/text.h"
#include "base/text_file.h"
#include "importers/logs/literal_finder.h"

namespace fabscope::importers::logs {
namespace {

using model::LogWriter;

constexpr std::size_t kShapeBlock = 16;

struct FieldForm {
  std::string_view name, pattern;
};

/// In the order of `Field`.
constexpr std::array<FieldForm, kFields> kFieldForms{{
    {"host", R"([A-Za-z0-9][\w.-]{0,254})"},
    {"pid", R"(\d+)"},
    {"task", R"(\d+)"},
    {"rank", R"(\d+)"},
    {"device", R"([A-Za-z][\w.-]*(?::\d+)?)"},
    {"pci", R"([[:xdigit:]]{4,8}:[[:xdigit:]]{2}:[[:xdigit:]]{2}(?:\.\d)?)"},
    {"peer", R"([\w:][\w.:%-]*)"},
    {"lid", R"(\d+)"},
    {"detail", R"([\w.]+)"},
    {"group", R"(\w+)"},
    {"guid", R"(0x[[:xdigit:]]+)"},
    {"code", R"(-?\d+)"},
    {"number", R"(-?\d+)"},
    {"job", R"(\d+)"},
    {"from", R"(\d+)"},
    {"to", R"(\d+)"},
    {"index", R"(\d+)"},
    {"year", R"(\d{4})"},
    {"month", "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"},
    {"day", R"(\d\d?)"},
    {"clock", R"(\d\d:\d\d:\d\d)"},
    {"zone", R"(Z|UTC|[+-]\d\d:?\d\d)"},
    {"epoch", R"(\d{10})"},
    {"uptime", R"(\d+)"},
    {"microseconds", R"(\d+)"},
}};

std::string with_fields_spelled_out(std::string_view pattern) {
  std::string text(pattern);
  for (const auto& [name, form] : kFieldForms) {
    const std::string placeholder = fmt::format("{{{}}}", name);
    if (const std::size_t at = text.find(placeholder); at != std::string::npos)
      text.replace(at, placeholder.size(), fmt::format("(?P<{}>{})", name, form));
  }
  return text;
}

/// The longest run of plain characters outside all brackets, which every matching line must hold.
std::string literal_of(std::string_view pattern) {
  std::string longest;
  std::string run;
  int depth = 0;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const bool is_escaped = pattern[at] == '\\';
    const char letter = pattern[is_escaped ? ++at : at];
    const auto is_one_of = [&](std::string_view signs) {
      return !is_escaped && signs.find(letter) != std::string_view::npos;
    };
    const bool is_class = is_escaped && std::isalnum(static_cast<unsigned char>(letter)) != 0;
    if (depth == 0 && !is_class && !is_one_of("([{.^$?*+|")) {
      run += letter;
      continue;
    }
    if (is_one_of("?*") && !run.empty()) run.pop_back();
    if (run.size() > longest.size()) longest = run;
    run.clear();
    depth += static_cast<int>(is_one_of("([{")) - static_cast<int>(is_one_of(")]}"));
  }
  return run.size() > longest.size() ? run : longest;
}

/// Compiled when a line first needs it, so that a small log pays for a few rows only.
class Pattern {
 public:
  explicit Pattern(std::string_view text) : text_(text) {}

  [[nodiscard]] const RE2& regex() const {
    std::call_once(once_, [this] { compile(); });
    return *regex_;
  }

  /// Of the first match in `shape` from `from` to `end`. Sets the fields that `layout` lacks.
  std::optional<LineLayout::Part> match(std::string_view shape, std::size_t from, std::size_t end,
                                        LineLayout& layout) const {
    std::array<re2::StringPiece, kFields + 1> groups;
    const int count = std::min(regex().NumberOfCapturingGroups() + 1, static_cast<int>(groups.size()));
    if (!regex().Match({shape.data(), end}, from, end, RE2::UNANCHORED, groups.data(), count))
      return std::nullopt;
    const auto part_of = [&](re2::StringPiece group) {
      return LineLayout::Part{static_cast<std::uint16_t>(group.data() - shape.data()),
                              static_cast<std::uint16_t>(group.size())};
    };
    for (const auto& [group, field] : fields_) {
      if (!groups.at(group).empty() && layout.fields.at(field).size == 0)
        layout.fields.at(field) = part_of(groups.at(group));
    }
    return part_of(groups.front());
  }

 private:
  void compile() const {
    RE2::Options options(RE2::Latin1);
    options.set_log_errors(false);
    regex_ = std::make_unique<RE2>(with_fields_spelled_out(text_), options);
    for (const auto& [group, name] : regex_->CapturingGroupNames()) {
      const auto* form = std::ranges::find(kFieldForms, name, &FieldForm::name);
      fields_.emplace_back(group, form - kFieldForms.begin());
    }
  }

  std::string_view text_;
  mutable std::once_flag once_;
  mutable std::unique_ptr<RE2> regex_;
  mutable std::vector<std::pair<std::size_t, std::size_t>> fields_;
};

/// What most lines of a job's start-up and its backtraces are made of.
constexpr std::string_view kUsualText =
    " NCCL INFO NCCL WARN       completion Exception access libibverbs.so received signal shared memory "
    "communication failed";

struct Tables {
  struct Row {
    Row(const Message& of, LogWriter by) : message(of), writer(by), pattern(of.pattern) {}

    const Message& message;
    LogWriter writer;
    Pattern pattern;
  };

  static const Tables& get() {
    static const Tables kTables;
    return kTables;
  }

  static std::deque<Row> all_rows() {
    std::deque<Row> all;
    for (const Message& message : manager_messages()) all.emplace_back(message, LogWriter::manager);
    for (const Message& message : kernel_messages()) all.emplace_back(message, LogWriter::kernel);
    for (const auto table : {nccl_messages, mpi_messages, launcher_messages, program_messages}) {
      for (const Message& message : table()) all.emplace_back(message, LogWriter::job);
    }
    return all;
  }

  static std::vector<std::string> literals_of(const std::deque<Row>& rows) {
    std::vector<std::string> literals;
    literals.reserve(rows.size());
    for (const Row& row : rows) literals.push_back(literal_of(row.message.pattern));
    return literals;
  }

  Tables() {
    for (const LinePrefix& prefix : line_prefixes()) prefixes.emplace_back(prefix.pattern);
  }

  std::deque<Row> rows = all_rows();
  LiteralFinder finder{literals_of(rows), kUsualText};
  std::deque<Pattern> prefixes;
};

/// The line with 0 for each digit, hexadecimal ones after "0x" included, and NULs up to a whole block.
std::string_view shape_of(std::string_view line, Matcher::ShapeBuffer& buffer) {
  char* const letters = buffer.data();
  // The compiler turns a loop of a fixed length into vector instructions.
  const auto convert = [&](std::size_t at, std::size_t size) {
    std::array<char, kShapeBlock> block{};
    std::memcpy(block.data(), line.data() + at, size);
    for (char& letter : block) letter = static_cast<std::uint8_t>(letter - '0') < 10 ? '0' : letter;
    std::memcpy(letters + at, block.data(), kShapeBlock);
  };
  const std::size_t in_whole_blocks = line.size() - (line.size() % kShapeBlock);
  for (std::size_t at = 0; at < in_whole_blocks; at += kShapeBlock) convert(at, kShapeBlock);
  std::memset(letters + in_whole_blocks, 0, kShapeBlock);
  if (line.size() >= kShapeBlock) {
    convert(line.size() - kShapeBlock, kShapeBlock);
  } else if (!line.empty()) {
    convert(0, line.size());
  }
  const auto is_hexadecimal = [](char letter) {
    return letter == '0' || static_cast<std::uint8_t>(letter - 'a') < 6;
  };
  for (std::size_t at = line.find('x', 2); at != std::string_view::npos; at = line.find('x', at + 1)) {
    if (line[at - 1] != '0' || (line[at - 2] != ' ' && line[at - 2] != ':' && line[at - 2] != '=')) continue;
    while (is_hexadecimal(letters[at + 1])) letters[++at] = '0';
  }
  return {letters, in_whole_blocks + kShapeBlock};
}

std::uint64_t hash_of_shape(std::string_view shape) {
  std::uint64_t hash = 0;
  for (std::size_t at = 0; at < shape.size(); at += kShapeBlock) {
    std::array<std::uint64_t, 2> words{};
    std::memcpy(words.data(), &shape[at], kShapeBlock);
    hash += mix(words[0] + at, words[1]);
  }
  return hash;
}

/// "[launch.py:319:main]" has the form of UCX's prefix.
bool has_source_file_as_host(std::string_view shape, const LineLayout& layout) {
  const std::string_view host = MatchedLine{shape, &layout}[Field::host];
  return std::ranges::any_of(std::array{".c", ".cc", ".cpp", ".cu", ".h", ".hpp", ".py"},
                             [&](std::string_view suffix) { return host.ends_with(suffix); });
}

/// Lines interleave, so of two writers' prefixes the one nearer to the message, at `end`, is its own.
void add_prefixes(std::string_view shape, std::size_t end, LineLayout& layout) {
  constexpr auto kClock = static_cast<std::size_t>(Field::clock);
  const Tables& tables = Tables::get();
  for (std::size_t index = 0; index < tables.prefixes.size(); ++index) {
    const Pattern& prefix = tables.prefixes[index];
    // The parts of two time stamps must not mix.
    const std::string_view text = line_prefixes()[index].pattern;
    if (layout.fields[kClock].size != 0 && contains(text, "{clock}")) continue;
    std::optional<LineLayout> last;
    for (std::size_t from = 0; from < end;) {
      LineLayout next;
      const auto part = prefix.match(shape, from, end, next);
      if (!part) break;
      if (!has_source_file_as_host(shape, next)) last = next;
      from = std::size_t{part->start} + std::max<std::size_t>(part->size, 1);
    }
    if (!last) continue;
    for (std::size_t field = 0; field < kFields; ++field) {
      if (layout.fields.at(field).size == 0) layout.fields.at(field) = last->fields.at(field);
    }
    if (!layout.writer) layout.writer = line_prefixes()[index].writer;
  }
}

LineLayout layout_of(std::string_view line, std::string_view shape) {
  const Tables& tables = Tables::get();
  for (const std::size_t index : tables.finder.all_in(line)) {
    const Tables::Row& row = tables.rows[index];
    LineLayout layout{&row.message, index, row.writer};
    const auto part = row.pattern.match(shape, 0, line.size(), layout);
    if (!part) continue;
    // A pattern may ask for the end of a prefix, which is no part of the message.
    const std::size_t end = std::size_t{part->start} + part->size;
    const std::size_t start = std::min(shape.find_first_not_of(" :|])", part->start), end);
    layout.matched = {static_cast<std::uint16_t>(start), static_cast<std::uint16_t>(end - start)};
    add_prefixes(shape, start, layout);
    return layout;
  }
  return {};
}

}  // namespace

std::string_view name_of(Field field) { return kFieldForms.at(static_cast<std::size_t>(field)).name; }

std::optional<std::int64_t> MatchedLine::number_in(std::string_view digits) {
  const bool is_negative = digits.starts_with('-');
  const bool is_hexadecimal = digits.starts_with("0x");
  digits.remove_prefix(is_hexadecimal ? 2 : static_cast<std::size_t>(is_negative));
  const auto value = whole_number(digits, is_hexadecimal ? 16 : 10);
  if (!value || *value > INT64_MAX) return std::nullopt;
  return static_cast<std::int64_t>(*value) * (is_negative ? -1 : 1);
}

std::uint64_t MatchedLine::hash_of(std::initializer_list<Field> fields) const {
  std::uint64_t hash = layout->row;
  for (const Field field : fields) {
    std::uint64_t word = 0;
    for (const char letter : (*this)[field]) {
      if (word >> 56 != 0) hash = mix(hash, std::exchange(word, 0));
      word = word << 8 | static_cast<std::uint8_t>(letter);
    }
    hash = mix(hash, word);
  }
  return hash;
}

std::size_t Matcher::find_candidate(std::string_view text, std::size_t from) {
  return Tables::get().finder.find(text, from);
}

LineLayout Matcher::layout_of_prefixes(std::string_view line) {
  constexpr std::size_t kLongestPrefix = 160;
  ShapeBuffer buffer{};
  const std::string_view shape = shape_of(line.substr(0, kLongestPrefix), buffer);
  LineLayout layout;
  add_prefixes(shape, std::min(line.size(), kLongestPrefix), layout);
  return layout;
}

std::size_t Matcher::rows() { return Tables::get().rows.size(); }

std::vector<std::string> Matcher::faults_of_tables() {
  std::vector<std::string> faults;
  const auto check = [&](const Pattern& pattern) {
    if (!pattern.regex().ok()) faults.push_back(pattern.regex().pattern() + ": " + pattern.regex().error());
  };
  for (const Tables::Row& row : Tables::get().rows) {
    check(row.pattern);
    if (literal_of(row.message.pattern).size() < LiteralFinder::kShortestLiteral)
      faults.push_back(fmt::format("{}: too few plain characters in a row", row.message.pattern));
  }
  std::ranges::for_each(Tables::get().prefixes, check);
  return faults;
}

const Matcher::Known& Matcher::look_up(std::string_view line, bool is_visible) {
  constexpr std::size_t kMaxShapes = 8192;
  const std::string_view shape = shape_of(line, shape_);
  if (by_shape_.size() == kMaxShapes) by_shape_.clear();
  Known& known = by_shape_[hash_of_shape(shape)];
  if (known.shape == shape) return known;
  const bool has_invisible_parts = !is_visible && visible_part(line) != line;
  return known = {std::string(shape), has_invisible_parts ? LineLayout() : layout_of(line, shape),
                  has_invisible_parts};
}

MatchedLine Matcher::match(std::string_view line) {
  // A shape is padded with NULs, so a line must not end in one.
  line = line.substr(0, line.substr(0, kLongestMatchedLine).find_last_not_of('\0') + 1);
  const Known& known = look_up(line, false);
  if (!known.has_invisible_parts) return {line, &known.layout};
  visible_ = visible_part(line);
  return {visible_, &look_up(visible_, true).layout};
}

bool mentions_job(std::string_view text) {
  constexpr std::size_t kExaminedBytes = 1 << 16;
  static const RE2 kOfJob(
      R"(\] NCCL (?:INFO|WARN) |\d +UCX +[A-Z]+ |libfabric:\d|:::MLLOG \{|\] Set MCA parameter |)"
      R"((?m)^(?: *\d+: )?(?:srun|slurmstepd|libibverbs): )",
      RE2::Latin1);
  return RE2::PartialMatch({text.data(), std::min(text.size(), kExaminedBytes)}, kOfJob);
}

std::string without_secrets(std::string text) {
  static const RE2 kSecret(
      R"((?i)((?:token|secret|passw(?:or)?d|(?:api|access|secret).?key|credentials?|signature|authorization))"
      R"(['"]?(?:=|: ?|', ')['"]?(?:bearer |basic )?|[?&](?:sig|key)=|--(?:token|password|api.key) |bearer |)"
      R"(://[^/\s:@]*:|\b(?:hf_|ghp_|sk-|xox[bp]-|AKIA))[^\s'"&@]{4,})",
      RE2::Latin1);
  RE2::GlobalReplace(&text, kSecret, R"(\1***)");
  return text;
}

}  // namespace fabscope::importers::logs
