// A client of a subnet administrator (SA), or of Omni-Path's performance administrator (PA).
#pragma once

#include "collect/mgmt/engine.h"
#include "wire/exchange.h"

namespace fabscope::mgmt {

struct Reply {
  explicit operator bool() const { return !failure; }

  /// After a failure, the whole records of a table that was cut short.
  wire::RecordTable records;
  std::optional<Error> failure;
  /// Not zero if the failure is the administrator's own refusal.
  std::uint16_t status = 0;
  bool arrived = false;
  bool is_forbidden = false;  ///< not sent, since this port may not ask it
};

class Administrator {
 public:
  /// Omni-Path's SA tells a port that is no management port only what it needs to communicate.
  enum class Membership : std::uint8_t { full, limited };

  Administrator(Engine& engine, Destination destination, Membership membership = Membership::full)
      : engine_(&engine), destination_(destination), membership_(membership) {}

  /// The same administrator, with one try of `limit` for each request whatever the engine's limits.
  [[nodiscard]] Administrator asked_once(Duration limit) const {
    Administrator once = *this;
    once.only_try_ = limit;
    return once;
  }

  Reply ask(const wire::Request& request) const;

  /// Fails unless the table is whole.
  [[nodiscard]] Result<wire::RecordTable> table(const wire::Request& request) const;
  [[nodiscard]] Result<wire::RecordTable> all(const wire::RecordType& type) const {
    return table(wire::Request(type));
  }

  /// Asks `request(0)` to `request(count - 1)`, as many at once as the engine allows, and passes each reply
  /// to `then` in any order. Asks no more once `then` has returned false.
  void ask_each(std::size_t count, const std::function<wire::Request(std::size_t)>& request,
                const std::function<bool(std::size_t, Reply)>& then) const;

 private:
  void submit(const wire::Request& request, std::function<void(Reply)> then) const;

  Engine* engine_;
  Destination destination_;
  Membership membership_;
  std::optional<Duration> only_try_;
};

}  // namespace fabscope::mgmt
