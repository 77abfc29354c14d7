#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>
#include <unordered_map>

#include "base/text/date.h"
#include "base/text/host_list.h"
#include "base/text/parse.h"
#include "base/text/text.h"
#include "collect/host/snapshot/fields.h"
#include "collect/host/snapshot/snapshot.h"

namespace fabscope::host {
namespace {

using Json = simdjson::dom::element;

/// Thrown for a line that is JSON but not what the format says.
struct Malformed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Adds one line's members to what earlier lines have given. A key that it does not know is passed over.
struct FieldReader {
  /// Of any list, and of a port's counters.
  static constexpr std::size_t kMaxElements = 4096;

  template <typename T>
  static T as(Json json) {
    T value{};
    if (json.get(value) != simdjson::SUCCESS) throw Malformed("has a value of the wrong type");
    return value;
  }

  static void check_room(std::size_t size) {
    if (size > kMaxElements) throw Malformed("has more than 4,096 elements");
  }

  template <typename T>
  static T checked(std::optional<T> value) {
    if (!value) throw Malformed("has an impossible value");
    return *value;
  }

  static void read(Json json, std::string& text) { text = as<std::string_view>(json); }
  static void read(Json json, bool& flag) { flag = as<bool>(json); }
  static void read(Json json, Guid& guid) { guid = checked(Guid::parse(as<std::string_view>(json))); }
  static void read(Json json, Address& address) {
    address = checked(Address::parse(std::string(as<std::string_view>(json))));
  }

  /// Null stands for a value that was not finite.
  static void read(Json json, double& number) { number = json.is_null() ? std::nan("") : as<double>(json); }

  static void read(Json json, Duration& time) {
    const auto seconds = as<double>(json);
    if (seconds < 0 || seconds > UINT32_MAX) throw Malformed("has a time that is out of range");
    time = std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
  }

  static void read(Json json, Time& time) {
    const Result<Date> date = parse_date(as<std::string_view>(json));
    if (!date) throw Malformed("has a time that is not one");
    time = std::clamp(date->time, Time(), time_from(UINT32_MAX, 0));
  }

  static void read(Json json, model::NamedCounters& counters) {
    for (const auto [name, count] : as<simdjson::dom::object>(json)) {
      check_room(counters.size());
      counters[name] = as<std::uint64_t>(count);
    }
  }

  template <typename T>
  static void read(Json json, std::optional<T>& value) {
    if (!json.is_null()) read(json, value ? *value : value.emplace(T{}));
  }

  /// An element may go on from an earlier line. A numbered one is below `limit`.
  template <typename Element>
  static Element& element_at(std::string_view key, std::vector<Element>& list, std::size_t limit) {
    if constexpr (snapshot::HasKey<Element>) {
      std::remove_reference_t<decltype(snapshot::key_of(list.back()))> own{};
      if constexpr (std::same_as<decltype(own), std::string>) {
        own = key;
      } else {
        own = static_cast<unsigned>(std::min<std::uint64_t>(checked(whole_number(key)), UINT32_MAX));
      }
      const auto known = std::find_if(list.rbegin(), list.rend(),
                                      [&](Element& each) { return snapshot::key_of(each) == own; });
      if (known != list.rend()) return *known;
      snapshot::key_of(list.emplace_back()) = std::move(own);
      return list.back();
    } else {
      const std::size_t index = checked(whole_number(key));
      if (index >= limit) throw Malformed("has a gap in its numbers");
      list.resize(std::max(list.size(), index + 1));
      return list[index];
    }
  }

  template <typename Element>
  static void read(Json json, std::vector<Element>& list) {
    if constexpr (std::is_arithmetic_v<Element>) {
      for (const Json element : as<simdjson::dom::array>(json)) {
        check_room(list.size());
        read(element, list.emplace_back());
      }
    } else {
      const auto elements = as<simdjson::dom::object>(json);
      const std::size_t limit = list.size() + elements.size();
      check_room(limit);
      for (const auto [key, element] : elements) read(element, element_at(key, list, limit));
    }
  }

  template <typename T>
  static void read(Json json, T& value) {
    if constexpr (std::unsigned_integral<T>) {
      const auto number = as<std::uint64_t>(json);
      if (number > std::numeric_limits<T>::max()) throw Malformed("has a number that is out of range");
      value = static_cast<T>(number);
    } else if constexpr (std::is_enum_v<T>) {
      const auto names = snapshot::names_of(value);
      const auto* found = std::ranges::find(names, as<std::string_view>(json));
      if (found == names.end()) throw Malformed("has an unknown value");
      value = static_cast<T>(found - names.begin());
    } else {
      for (const auto [key, member] : as<simdjson::dom::object>(json)) {
        FieldReader reader{key, member};
        snapshot::fields(value, reader);
      }
    }
  }

  template <typename T>
  void operator()(std::string_view name, T& target) const {
    if (name != key) return;
    try {
      read(json, target);
    } catch (const Malformed& error) {
      if (error.what()[0] == '\'') throw;
      throw Malformed(fmt::format("'{}' {}", name, error.what()));
    }
  }

  std::string_view key;
  Json json;
};

/// What a line of JSON cannot promise, and the rules rely on.
void complete(model::HostSnapshot& snapshot) {
  model::Host& host = snapshot.host;
  host.at = snapshot.clock.at;
  host.is_collected = true;
  if (snapshot.clock.booted) host.uptime = elapsed(*snapshot.clock.booted, host.at);
  std::ranges::sort(host.pci.functions, {}, &model::PciFunction::address);
  host.pci.functions.shrink_to_fit();
  // As sysfs gives them, so that mlx5_2 comes before mlx5_10.
  std::ranges::sort(host.adapters, {},
                    [](const model::HostAdapter& adapter) { return device_order(adapter.name); });
  host.adapters.shrink_to_fit();
  for (model::HostAdapter& adapter : host.adapters) {
    std::ranges::sort(adapter.ports, {}, &model::HostPort::number);
    for (model::HostPort& port : adapter.ports) {
      if (port.gids) std::ranges::sort(*port.gids, {}, &model::GidEntry::index);
    }
  }
}

constexpr std::string_view kLineStart = R"({"fabscope")";

}  // namespace

struct SnapshotReader::State {
  /// A snapshot whose lines are still coming, or what is remembered of one that is done with.
  struct Assembly {
    std::string host;
    std::uint64_t first_line = 0;
    std::uint64_t lines = 0;
    std::uint64_t lines_read = 0;
    /// Those that came before their turn, as after `sort`.
    std::map<std::uint64_t, std::string> waiting;
    /// Null once it is whole, or has failed.
    std::unique_ptr<model::HostSnapshot> snapshot;
  };

  Result<Json> parse(std::string_view text) {
    Json json;
    if (parser.parse(text.data(), text.size()).get(json) != simdjson::SUCCESS)
      return fail("is cut short or damaged");
    return json;
  }

  /// Throws if the line does not say whose it is.
  Assembly& assembly_of(Json json, std::uint64_t number) {
    std::string_view name;
    std::string_view at;
    std::ignore = json["name"].get(name);  // A host may have none.
    if (json["at"].get(at) != simdjson::SUCCESS || name.size() > kLongestHostName)
      throw Malformed("lacks the snapshot's time, or has an impossible name");
    const auto [entry, is_new] = assemblies.try_emplace(std::string(name).append("\n").append(at));
    if (is_new)
      entry->second = {std::string(name), number, 0, 0, {}, std::make_unique<model::HostSnapshot>()};
    return entry->second;
  }

  static std::uint64_t count_at(Json json, const char* key) {
    std::uint64_t count = 0;
    if (json[key].get(count) != simdjson::SUCCESS || count == 0)
      throw Malformed(fmt::format("'{}' is missing", key));
    return count;
  }

  void add_to(Assembly& assembly, Json json, std::string_view text) {
    if (const std::uint64_t version = count_at(json, "schema"); version != kSnapshotVersion)
      throw Malformed(
          fmt::format("it is of version {}, and this fabscope reads version {}", version, kSnapshotVersion));
    const std::uint64_t place = count_at(json, "line");
    if (assembly.lines == 0) {
      assembly.lines = count_at(json, "lines");
      FieldReader{"at", json["at"].value_unsafe()}("at", assembly.snapshot->clock.at);
    }
    if (assembly.lines != count_at(json, "lines") || place > assembly.lines)
      throw Malformed("its lines disagree on how many there are");
    if (place > assembly.lines_read + 1) assembly.waiting.try_emplace(place, text);
    if (place != assembly.lines_read + 1) return;
    FieldReader::read(json, *assembly.snapshot);
    while (const auto next = assembly.waiting.extract(++assembly.lines_read + 1))
      FieldReader::read(parse(next.mapped()).value(), *assembly.snapshot);
    if (assembly.lines_read < assembly.lines) return;
    const std::unique_ptr<model::HostSnapshot> whole = std::move(assembly.snapshot);
    if (!assembly.host.empty()) whole->host.name = assembly.host;
    complete(*whole);
    take(std::move(*whole));
  }

  Result<> add(std::string_view text, std::uint64_t number) {
    const Result<Json> json = parse(text);
    if (!json) return fail(json.error());
    Assembly* assembly = nullptr;
    try {
      assembly = &assembly_of(*json, number);
      if (assembly->snapshot) add_to(*assembly, *json, text);
    } catch (const Malformed& error) {
      if (assembly == nullptr) return fail("{}", error.what());
      losses.push_back({assembly->host, number, error.what()});
      *assembly = {};
    }
    return {};
  }

  std::function<void(model::HostSnapshot)> take;
  simdjson::dom::parser parser;
  /// By the host's name and the time.
  std::unordered_map<std::string, Assembly> assemblies;
  std::vector<Loss> losses;
};

bool is_snapshot_line(std::string_view line) {
  return contains(line, R"("fabscope":"host")") || contains(line, R"("fabscope": "host")");
}

SnapshotReader::SnapshotReader(std::function<void(model::HostSnapshot)> take)
    : state_(std::make_unique<State>()) {
  state_->take = std::move(take);
}

SnapshotReader::~SnapshotReader() = default;

Result<> SnapshotReader::add(std::string_view line, std::uint64_t number) {
  line.remove_prefix(std::min(line.find("{\""), line.size()));
  if (state_->add(line, number)) return {};
  // A file that was cut, or only lacks its last line end, has run into the next one.
  Result<> all;
  while (!line.empty()) {
    const std::string_view part = line.substr(0, line.find(kLineStart, 1));
    if (const Result<> read = state_->add(part.substr(0, part.rfind('}') + 1), number); !read) all = read;
    line.remove_prefix(part.size());
  }
  return all;
}

std::vector<SnapshotReader::Loss> SnapshotReader::losses() {
  std::vector<Loss> all = std::move(state_->losses);
  for (const auto& [key, assembly] : state_->assemblies) {
    if (assembly.snapshot)
      all.push_back({assembly.host, assembly.first_line,
                     fmt::format("it has only {} of its {} lines",
                                 assembly.lines_read + assembly.waiting.size(), assembly.lines)});
  }
  std::ranges::sort(all, {}, [](const Loss& loss) { return std::tie(loss.line, loss.host, loss.why); });
  return all;
}

}  // namespace fabscope::host
