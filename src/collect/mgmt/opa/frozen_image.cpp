#include "collect/mgmt/opa/frozen_image.h"

#include "wire/opa/pa_records.h"

namespace fabscope::mgmt {

FrozenImage::FrozenImage(const Administrator& pa, wire::ImageId image) : pa_(pa) {
  sigset_t held;
  sigemptyset(&held);
  for (const int signal : {SIGHUP, SIGQUIT, SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2}) sigaddset(&held, signal);
  pthread_sigmask(SIG_BLOCK, &held, &mask_before_);

  reply_ = pa_.ask(wire::Request(wire::opa::kFreeze).where(image));
  if (reply_) number_ = reply_.records.views<wire::opa::kFrozen>().front().get<"image">();
}

FrozenImage::~FrozenImage() {
  release();
  pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
}

Reply FrozenImage::renew() const {
  if (!number_) return reply_;
  return pa_.ask(wire::Request(wire::opa::kRenew).where({*number_}));
}

Reply FrozenImage::move_to(wire::ImageId image) {
  if (!number_) return reply_;
  Reply reply = pa_.ask(wire::Request(wire::opa::kMove).where(wire::By::index, *number_).where(image));
  if (reply) number_ = reply.records.views<wire::opa::kMoved>().front().get<"image">();
  return reply;
}

void FrozenImage::release() {
  // If this fails there is nothing more to try, and the lease will run out.
  if (const auto number = std::exchange(number_, std::nullopt))
    pa_.ask(wire::Request(wire::opa::kRelease).where({*number}));
}

}  // namespace fabscope::mgmt
