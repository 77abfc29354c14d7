#include "verbs/memory.h"

#include <sys/mman.h>

#include "base/text/units.h"

namespace fabscope::verbs {

void Pages::Unmap::operator()(std::uint8_t* start) const { munmap(start, length); }

Result<Pages> Pages::allocate(std::size_t size) {
  const std::size_t length = std::max<std::size_t>(size, 1);
  void* start =
      mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (start == MAP_FAILED) {
    const std::string cause = errno_text();
    return fail("cannot allocate {}: {}", readable_bytes(static_cast<double>(size)), cause);
  }
  return Pages(static_cast<std::uint8_t*>(start), length, size);
}

Result<Owned<ibv_mr>> register_pages(ibv_pd* domain, const Pages& pages, unsigned access) {
  const std::size_t size = pages.bytes().size();
  const std::string action = "register " + readable_bytes(static_cast<double>(size));
  auto registration =
      own(ibv_reg_mr(domain, pages.bytes().data(), std::max<std::size_t>(size, 1), access), action);
  if (registration) return registration;
  return fail("{}{}", registration.error().message,
              errno == ENOMEM || errno == EPERM ? "; raise the limit on locked memory (ulimit -l)" : "");
}

Result<Region> Region::allocate(ibv_pd* domain, std::size_t size, unsigned access) {
  auto pages = Pages::allocate(size);
  if (!pages) return fail(pages.error());
  auto registration = register_pages(domain, *pages, access);
  if (!registration) return fail(registration.error());
  return Region(std::move(*pages), std::move(*registration));
}

}  // namespace fabscope::verbs
