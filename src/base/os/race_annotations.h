// oneTBB orders its tasks inside a library that is not instrumented, so ThreadSanitizer must be told of that
// order. Annotate only what oneTBB promises: anything more hides real races. In other builds these do
// nothing.
#pragma once

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#define FABSCOPE_THREAD_SANITIZER
#endif
#endif

/// For a lambda that oneTBB calls, which reads its captures before it can call `happens_after`. Functions
/// that it calls are still watched.
#define FABSCOPE_TASK_ENTRY __attribute__((no_sanitize("thread")))

namespace fabscope {

/// What this thread has done so far comes before what follows any later `happens_after(tag)`.
inline void happens_before([[maybe_unused]] void* tag) {
#ifdef FABSCOPE_THREAD_SANITIZER
  __tsan_release(tag);
#endif
}

inline void happens_after([[maybe_unused]] void* tag) {
#ifdef FABSCOPE_THREAD_SANITIZER
  __tsan_acquire(tag);
#endif
}

/// For work that is serial with all other work under the same tag, on whichever thread it runs.
class SerialSection {
 public:
  explicit SerialSection(void* tag) : tag_(tag) { happens_after(tag_); }
  SerialSection(const SerialSection&) = delete;
  SerialSection& operator=(const SerialSection&) = delete;
  ~SerialSection() { happens_before(tag_); }

 private:
  void* tag_;
};

}  // namespace fabscope
