// A port's counters, by the kernel's or the driver's own names.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/counters/role.h"

namespace fabscope::model {

/// Thousands of hosts have the same hundred names, so each is kept only once, for as long as the process
/// runs.
class CounterName {
 public:
  explicit CounterName(std::string_view text);

  [[nodiscard]] const std::string& text() const { return shared_->first; }
  /// As `role_of` its text, without a search.
  [[nodiscard]] Role role() const { return shared_->second; }
  // NOLINTBEGIN(google-explicit-constructor): it stands wherever a name does
  operator const std::string&() const { return text(); }
  operator std::string_view() const { return text(); }
  // NOLINTEND(google-explicit-constructor)

  bool operator==(const CounterName&) const = default;
  bool operator==(std::string_view other) const { return text() == other; }

 private:
  const std::pair<const std::string, Role>* shared_;
};

inline Role role_of(const CounterName& name) { return name.role(); }
inline std::string_view format_as(const CounterName& name) { return name; }

/// Like a `std::map` from names to counts in the counters' own units, in a sixth of the memory. One that
/// cannot be read is absent.
class NamedCounters {
 public:
  using Entries = std::vector<std::pair<CounterName, std::uint64_t>>;
  using value_type = Entries::value_type;
  using const_iterator = Entries::const_iterator;

  NamedCounters() = default;
  NamedCounters(std::initializer_list<std::pair<std::string_view, std::uint64_t>> counters);

  [[nodiscard]] const_iterator begin() const { return entries_.begin(); }
  [[nodiscard]] const_iterator end() const { return entries_.end(); }
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] const_iterator find(std::string_view name) const;
  [[nodiscard]] bool contains(std::string_view name) const { return find(name) != end(); }
  /// Throws if it is absent.
  [[nodiscard]] std::uint64_t at(std::string_view name) const {
    return entries_.at(static_cast<std::size_t>(find(name) - begin())).second;
  }

  /// The count of that name, which is `initial` if it is new. Valid until another is added.
  std::uint64_t& add(std::string_view name, std::uint64_t initial);
  std::uint64_t& operator[](std::string_view name) { return add(name, 0); }
  /// Adds those that it lacks.
  void merge(const NamedCounters& other);
  template <typename Predicate>
  void erase_if(Predicate is_unwanted) {
    std::erase_if(entries_, is_unwanted);
  }
  void clear() { entries_.clear(); }
  void shrink_to_fit() { entries_.shrink_to_fit(); }

  bool operator==(const NamedCounters&) const = default;

 private:
  [[nodiscard]] std::ptrdiff_t place_of(std::string_view name) const;

  Entries entries_;  ///< in the order of their names
};

}  // namespace fabscope::model
