// Ownership of the objects of libibverbs.
#pragma once

#include <infiniband/verbs.h>

#include <cstdlib>
#include <memory>
#include <string_view>

#include "base/result.h"

namespace fabscope::verbs {

struct Release {
  void operator()(ibv_context* context) const { ibv_close_device(context); }
  void operator()(ibv_pd* domain) const { ibv_dealloc_pd(domain); }
  void operator()(ibv_mr* region) const { ibv_dereg_mr(region); }
  void operator()(ibv_comp_channel* channel) const { ibv_destroy_comp_channel(channel); }
  void operator()(ibv_cq* queue) const { ibv_destroy_cq(queue); }
  void operator()(ibv_qp* pair) const { ibv_destroy_qp(pair); }
  void operator()(ibv_ah* handle) const { ibv_destroy_ah(handle); }
  void operator()(ibv_srq* queue) const { ibv_destroy_srq(queue); }
  void operator()(ibv_xrcd* domain) const { ibv_close_xrcd(domain); }
  void operator()(ibv_flow* flow) const { ibv_destroy_flow(flow); }
};

/// An object must go before those that it was made from, so declare it after them.
template <typename T>
using Owned = std::unique_ptr<T, Release>;

/// Takes what a call has just returned: `own(ibv_alloc_pd(context), "allocate a protection domain")`.
/// After an error `errno` is still the call's, so that EOPNOTSUPP can be told from the rest.
template <typename T>
Result<Owned<T>> own(T* object, std::string_view action) {
  if (object != nullptr) return Owned<T>(object);
  const int cause = errno;
  auto error = fail("cannot {}: {}", action, errno_text());
  errno = cause;
  return error;
}

/// For the calls that return zero or an error number. Some providers negate it, and others return -1 and set
/// `errno`.
inline Result<> checked(int status, std::string_view action) {
  if (status == 0) return {};
  if (status != -1) errno = std::abs(status);
  return fail("cannot {}: {}", action, errno_text());
}

}  // namespace fabscope::verbs
