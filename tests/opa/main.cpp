// Takes a lease on the PA's newest image through its whole life, and prints each step's status and image
// time.
#include "mgmt/opa/frozen_image.h"
#include "mgmt/sa/session.h"
#include "wire/opa/pa_records.h"

namespace fabscope {
namespace {

void show(std::string_view step, const mgmt::Reply& reply, const wire::Layout& layout) {
  fmt::print("{} {:#x} {}\n", step, reply.status,
             reply ? read_number(layout["image_time"], layout.order, reply.records[0]) : 0);
}

int exercise() {
  const Result<mgmt::Session> session = mgmt::Session::open({});
  const Result<mgmt::Administrator> pa = session ? session->performance() : fail(session.error());
  if (!pa) return 1;
  const auto ask_for = [&](std::optional<std::uint64_t> number) {
    return pa->ask(wire::Request(wire::opa::kPortCounters)
                       .where(wire::By::lid, 1)
                       .where(wire::By::port, 1)
                       .where({number.value_or(1)}));
  };

  std::optional<std::uint64_t> last;
  {
    mgmt::FrozenImage frozen(*pa, {});
    const std::optional<std::uint64_t> first = frozen.number();
    show("freeze", frozen.reply(), wire::opa::kFrozen);
    show("renew", frozen.renew(), wire::opa::kFrozen);
    show("move", frozen.move_to({first.value_or(1), -1}), wire::opa::kMoved);
    last = frozen.number();
    show("first", ask_for(first), wire::opa::kCounters);
    show("moved", ask_for(last), wire::opa::kCounters);
  }
  show("released", ask_for(last), wire::opa::kCounters);
  return 0;
}

}  // namespace
}  // namespace fabscope

int main() { return fabscope::exercise(); }  // NOLINT(bugprone-exception-escape)
