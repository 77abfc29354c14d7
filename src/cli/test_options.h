// The options that say how a link test is run.
#pragma once

#include <algorithm>

#include "base/text_file.h"
#include "bench/protocol/plan.h"
#include "cli/command.h"

namespace fabscope::cli {

std::vector<std::string> test_names();

/// Adds each of the items between commas.
template <typename Item, typename Parse>
ValueParser each_into(std::vector<Item>& items, Parse parse) {
  return [&items, parse](const std::string& text) -> Result<> {
    const std::vector<std::string> cells = cells_of(text, ',');
    if (cells.empty() || std::ranges::count(cells, "") > 0) return fail("'{}' has an empty name", text);
    for (const std::string& cell : cells) {
      if (Result<> parsed = into(items.emplace_back(), parse)(cell); !parsed) return parsed;
    }
    return {};
  };
}

class TestOptions {
 public:
  void add_to(std::vector<Option>& options);

  /// One for each size. An error is bad usage.
  [[nodiscard]] Result<std::vector<bench::Plan>> plans_for(const std::string& name) const;

  [[nodiscard]] bool uses_gpu() const { return client_.memory.value_or(bench::MemoryChoice()).is_gpu(); }
  /// Whether `--device` is "all" or names several ports. The plans then name none.
  [[nodiscard]] bool has_rails() const { return has_all_rails() || client_.devices.size() > 1; }
  /// Empty for all.
  [[nodiscard]] std::span<const DeviceChoice> rails() const {
    return has_all_rails() ? std::span<const DeviceChoice>() : client_.devices;
  }
  /// Empty, or one for each of `rails`.
  [[nodiscard]] std::span<const DeviceChoice> remote_rails() const { return server_.devices; }

 private:
  [[nodiscard]] bool has_all_rails() const {
    return std::ranges::count(client_.devices, "all", &DeviceChoice::name) > 0;
  }
  [[nodiscard]] Result<> check_devices(const bench::Test& test) const;
  [[nodiscard]] Result<> fill_sides(bench::Plan& plan) const;
  void add_shape_options(std::vector<Option>& options);
  void add_path_options(std::vector<Option>& options);

  bench::Plan plan_;
  /// What both ends share.
  bench::Side side_;
  std::vector<std::uint32_t> sizes_;
  std::optional<Duration> duration_, warm_up_;
  struct End {
    std::vector<DeviceChoice> devices;
    std::optional<bench::MemoryChoice> memory;
    std::optional<std::uint32_t> gid_index, cpu;
  };
  End client_, server_;
  std::optional<model::GpuRegistration> registration_;
  bool poll_ = false, events_ = false;
};

}  // namespace fabscope::cli
