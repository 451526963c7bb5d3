/* hello [SECONDS]: sums the ranks with MPI_Allreduce, then again once a second for SECONDS. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int sum_of_ranks(int rank)
{
    int sum = 0;

    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    char host[256] = "";

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    gethostname(host, sizeof host - 1);

    int sum = sum_of_ranks(rank);
    printf("rank %d of %d on %s: sum %d\n", rank, size, host, sum);
    fflush(stdout);

    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--) {
        sleep(1);
        sum = sum_of_ranks(rank);
    }
    MPI_Finalize();
    return sum != size * (size - 1) / 2;
}
