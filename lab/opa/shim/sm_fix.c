/* Preloaded into sm alone.
 *
 * The PM starts its engine's thread and registers with the SA at once. If that
 * thread has not yet run, the PA is advertised as absent until the record is
 * renewed a minute later. So give every new thread a head start.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

enum { HEAD_START_MICROSECONDS = 20000 };

struct launch {
  void* (*function)(void*);
  void* argument;
  sem_t started;
};

static void* announce_and_run(void* pointer) {
  struct launch* launch = pointer;
  void* (*function)(void*) = launch->function;
  void* argument = launch->argument;
  sem_post(&launch->started); /* launch may be gone after this */
  return function(argument);
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*function)(void*),
                   void* argument) {
  __typeof__(pthread_create)* create = dlsym(RTLD_NEXT, "pthread_create");
  struct launch launch = {.function = function, .argument = argument};
  sem_init(&launch.started, 0, 0);
  int error = create(thread, attributes, announce_and_run, &launch);
  if (!error) {
    while (sem_wait(&launch.started) != 0) continue;
    usleep(HEAD_START_MICROSECONDS);
  }
  sem_destroy(&launch.started);
  return error;
}
