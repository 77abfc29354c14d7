#include <fmt/format.h>

#include "base/text/json_writer.h"
#include "collect/host/snapshot/fields.h"
#include "collect/host/snapshot/snapshot.h"

namespace fabscope::host {
namespace {

/// Fills lines with the members of nested objects. A new line opens the same objects again.
class LinePacker {
 public:
  explicit LinePacker(std::size_t room) : room_(room) {}

  void enter(std::string_view key) { path_.push_back(JsonWriter().key(key).begin_object().text()); }

  void leave() {
    if (opened_ == path_.size()) {
      line_ += '}';
      --opened_;
    }
    path_.pop_back();
  }

  void add(std::string_view key, std::string_view value) {
    const std::string member = JsonWriter().key(key).text().append(value);
    if (!line_.empty() && line_.size() + openers().size() + member.size() + path_.size() >= room_) end_line();
    line_ += ',' + openers() + member;
    opened_ = path_.size();
    ++members_;
  }

  [[nodiscard]] std::size_t members() const { return members_; }

  /// Each starts with a comma.
  std::vector<std::string> finish() {
    end_line();
    return std::move(lines_);
  }

 private:
  [[nodiscard]] std::string openers() const {
    return fmt::to_string(fmt::join(path_.begin() + static_cast<std::ptrdiff_t>(opened_), path_.end(), ""));
  }

  void end_line() {
    lines_.push_back(std::exchange(line_, {}) + std::string(std::exchange(opened_, 0), '}'));
  }

  std::size_t room_;
  std::vector<std::string> path_;
  /// So many objects of the path are open in this line.
  std::size_t opened_ = 0;
  std::size_t members_ = 0;
  std::string line_;
  std::vector<std::string> lines_;
};

/// What is unknown, empty, zero or false is left out.
class FieldWriter {
 public:
  explicit FieldWriter(LinePacker& packer) : packer_(packer) {}

  template <typename T>
  void operator()(std::string_view key, const T& value) {
    if constexpr (snapshot::kIsOptional<T>) {
      if (value) write_even_if_empty(key, *value);
    } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string> || std::same_as<T, Guid>) {
      if (value != T{}) write(key, value);
    } else if constexpr (snapshot::kIsList<T>) {
      if (!value.empty()) write(key, value);
    } else {
      write(key, value);
    }
  }

 private:
  void write_even_if_empty(std::string_view key, const auto& value) {
    const std::size_t before = packer_.members();
    write(key, value);
    if (packer_.members() == before) packer_.add(key, "{}");
  }

  void write_plain(std::string_view key, const auto& value) {
    packer_.add(key, JsonWriter().value(value).text());
  }

  void write(std::string_view key, Guid guid) { write_plain(key, guid.text()); }
  void write(std::string_view key, Address address) { write_plain(key, address.text()); }
  void write(std::string_view key, Time time) { write_plain(key, rfc3339(time)); }
  void write(std::string_view key, Duration time) { write_plain(key, in_seconds(time)); }

  void write(std::string_view key, const model::NamedCounters& counters) {
    packer_.enter(key);
    for (const auto& [name, count] : counters) write_plain(name, count);
    packer_.leave();
  }

  template <typename Element>
  void write(std::string_view key, const std::vector<Element>& list) {
    if constexpr (std::is_arithmetic_v<Element>) {
      write_plain(key, list);
    } else {
      packer_.enter(key);
      for (const Element& element : list) {
        if constexpr (snapshot::HasKey<Element>) {
          write_even_if_empty(fmt::to_string(snapshot::key_of(element)), element);
        } else {
          write_even_if_empty(fmt::to_string(&element - list.data()), element);
        }
      }
      packer_.leave();
    }
  }

  template <typename T>
  void write(std::string_view key, const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
      write_plain(key, value);
    } else if constexpr (std::is_enum_v<T>) {
      const std::string_view name = snapshot::names_of(value).at(static_cast<std::size_t>(value));
      if (name != "unknown") write_plain(key, name);
    } else {
      packer_.enter(key);
      snapshot::fields(value, *this);
      packer_.leave();
    }
  }

  LinePacker& packer_;
};

}  // namespace

std::vector<std::string> snapshot_lines(const model::HostSnapshot& snapshot) {
  constexpr std::size_t kLongestLine = 1000;
  constexpr std::string_view kLongestTail = R"(,"line":99999,"lines":99999} )";
  JsonWriter json;
  json.begin_object().member("fabscope", "host").member("schema", kSnapshotVersion);
  const std::string head =
      json.member("name", snapshot.host.name).member("at", rfc3339(snapshot.clock.at)).text();
  LinePacker packer(kLongestLine - std::min(head.size() + kLongestTail.size(), kLongestLine / 2));
  FieldWriter writer(packer);
  snapshot::fields(snapshot, writer);
  std::vector<std::string> lines = packer.finish();
  for (std::size_t index = 0; index < lines.size(); ++index)
    lines[index] =
        fmt::format("{},\"line\":{},\"lines\":{}{}}}\n", head, index + 1, lines.size(), lines[index]);
  return lines;
}

}  // namespace fabscope::host
