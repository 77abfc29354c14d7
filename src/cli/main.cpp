#include <malloc.h>

#include "cli/command.h"

int main(int argc, char** argv) {
  // One heap for all threads, so that what a worker has freed can hold the results. No two threads allocate
  // enough at once to wait for each other.
  mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): there is no other thread yet
  return fabscope::cli::run(argc, argv);
}
