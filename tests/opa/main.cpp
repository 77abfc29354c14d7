// Takes a lease on the PA's newest image through its whole life, and prints each step's status and image
// time.
#include "collect/mgmt/opa/frozen_image.h"
#include "collect/mgmt/sa/session.h"
#include "wire/opa/pa_records.h"

namespace fabscope {
namespace {

void show(std::string_view step, const mgmt::Reply& reply, const wire::Layout& layout) {
  fmt::print("{} {:#x} {}\n", step, reply.status,
             reply ? read_number(layout[&layout == &wire::opa::kImage ? "sweep_start" : "image_time"],
                                 layout.order, reply.records[0])
                   : 0);
}

int exercise() {
  const Result<mgmt::Session> session = mgmt::Session::open({});
  const Result<mgmt::Administrator> pa = session ? session->performance() : fail(session.error());
  if (!pa) return 1;
  const auto ask_for = [&](std::optional<std::uint64_t> number) {
    mgmt::Reply reply = pa->ask(wire::Request(wire::opa::kImageInfo).where({number.value_or(1)}));
    // With no lease left, the number may lead to the image's copy on disk.
    if (reply && reply.records.views<wire::opa::kImage>().at(0).get<"image">() != number)
      return mgmt::Reply{.failure = Error(), .status = wire::opa::pa_status::kNoImage};
    return reply;
  };

  std::optional<std::uint64_t> last;
  {
    mgmt::FrozenImage frozen(*pa, {});
    const std::optional<std::uint64_t> first = frozen.number();
    show("freeze", frozen.reply(), wire::opa::kFrozen);
    show("renew", frozen.renew(), wire::opa::kFrozen);
    show("move", frozen.move_to({first.value_or(1), -1}), wire::opa::kMoved);
    last = frozen.number();
    show("first", ask_for(first), wire::opa::kImage);
    show("moved", ask_for(last), wire::opa::kImage);
  }
  show("released", ask_for(last), wire::opa::kImage);
  return 0;
}

}  // namespace
}  // namespace fabscope

int main() { return fabscope::exercise(); }  // NOLINT(bugprone-exception-escape)
