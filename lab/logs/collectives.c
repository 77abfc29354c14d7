// An MPI program that loops on collectives.
//
//   collectives STEPS HOLD
//
// After step 3 it waits for as long as the file HOLD exists, as if it were computing. A fault made meanwhile
// meets every rank at the start of an all-to-all, so the same ranks complain in every run.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { VALUES = 512, MAX_RANKS = 16, ROUNDS_PER_STEP = 4, HELD_STEP = 3, POLL_MICROSECONDS = 100000 };

int main(int argc, char** argv) {
  static double mine[VALUES * MAX_RANKS];
  static double theirs[VALUES * MAX_RANKS];
  char host[MPI_MAX_PROCESSOR_NAME];
  int rank = 0;
  int ranks = 0;
  int length = 0;

  setvbuf(stdout, NULL, _IOLBF, 0);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Get_processor_name(host, &length);
  if (argc != 3 || ranks > MAX_RANKS) {
    fprintf(stderr, "usage: collectives STEPS HOLD, on at most %d ranks\n", MAX_RANKS);
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  printf("rank %d of %d on %s, pid %d\n", rank, ranks, host, (int)getpid());

  const long steps = strtol(argv[1], NULL, 10);
  for (long step = 1; step <= steps; ++step) {
    for (int round = 0; round < ROUNDS_PER_STEP; ++round) {
      MPI_Alltoall(mine, VALUES, MPI_DOUBLE, theirs, VALUES, MPI_DOUBLE, MPI_COMM_WORLD);
      MPI_Allreduce(mine, theirs, VALUES, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
      MPI_Bcast(mine, VALUES, MPI_DOUBLE, round % ranks, MPI_COMM_WORLD);
    }
    if (rank == 0) {
      printf("step %ld\n", step);
    }
    if (step == HELD_STEP) {
      printf("rank %d is computing\n", rank);
      while (access(argv[2], F_OK) == 0) {
        usleep(POLL_MICROSECONDS);
      }
    }
  }
  MPI_Finalize();
  if (rank == 0) {
    puts("done");
  }
  return 0;
}
