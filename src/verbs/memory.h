// Memory that an adapter may use.
#pragma once

#include "base/bytes.h"
#include "verbs/owned.h"

namespace fabscope::verbs {

/// Whole pages of zeros, already faulted in, that share nothing with the rest of the process.
class Pages {
 public:
  static Result<Pages> allocate(std::size_t size);

  [[nodiscard]] MutableBytes bytes() const { return {start_.get(), size_}; }

 private:
  struct Unmap {
    void operator()(std::uint8_t* start) const;
    std::size_t length;
  };

  Pages(std::uint8_t* start, std::size_t length, std::size_t size) : start_(start, {length}), size_(size) {}

  std::unique_ptr<std::uint8_t, Unmap> start_;
  std::size_t size_;
};

/// `access` is a set of IBV_ACCESS_ flags.
Result<Owned<ibv_mr>> register_pages(ibv_pd* domain, const Pages& pages, unsigned access);

/// Pages, registered.
class Region {
 public:
  /// `access` is a set of IBV_ACCESS_ flags.
  static Result<Region> allocate(ibv_pd* domain, std::size_t size, unsigned access);

  [[nodiscard]] MutableBytes bytes() const { return pages_.bytes(); }
  [[nodiscard]] std::uint64_t address() const { return reinterpret_cast<std::uintptr_t>(bytes().data()); }
  [[nodiscard]] std::uint32_t local_key() const { return registration_->lkey; }
  [[nodiscard]] std::uint32_t remote_key() const { return registration_->rkey; }

 private:
  Region(Pages pages, Owned<ibv_mr> registration)
      : pages_(std::move(pages)), registration_(std::move(registration)) {}

  Pages pages_;
  Owned<ibv_mr> registration_;
};

}  // namespace fabscope::verbs
