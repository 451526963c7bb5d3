/* neighbours [abort CODE]: each rank prints the sum of all ranks, and those with which it shares memory.
 * Or the last rank calls MPI_Abort, while the others wait for it. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_NEIGHBOURS = 64 };

/* Each writes its rank in the window, and reads the others' from there. Returns how many there are. */
static int find_neighbours(int rank, int *neighbours)
{
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Win window = MPI_WIN_NULL;
    int *cell = NULL;
    int count = 0;

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &count);
    MPI_Win_allocate_shared(sizeof *cell, sizeof *cell, MPI_INFO_NULL, node, &cell, &window);
    *cell = rank;
    MPI_Win_fence(0, window);
    for (int i = 0; i < count && i < MOST_NEIGHBOURS; i++) {
        MPI_Win_shared_query(window, i, &(MPI_Aint){ 0 }, &(int){ 0 }, &cell);
        neighbours[i] = *cell;
    }
    MPI_Win_free(&window);
    MPI_Comm_free(&node);
    return count < MOST_NEIGHBOURS ? count : MOST_NEIGHBOURS;
}

int main(int argc, char **argv)
{
    int neighbours[MOST_NEIGHBOURS];
    int rank = 0;
    int size = 0;
    int sum = 0;
    char host[256] = "";
    static char line[BUFSIZ];

    MPI_Init(&argc, &argv);
    setvbuf(stdout, line, _IOLBF, sizeof line); /* PMI_Init has made it unbuffered. */
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    gethostname(host, sizeof host - 1);
    if (argc > 2) { /* A rank that addressed the dead one could fail first. */
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == size - 1)
            MPI_Abort(MPI_COMM_WORLD, (int)strtol(argv[2], NULL, 10));
        pause();
    }
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

    int count = find_neighbours(rank, neighbours);
    printf("rank %d of %d on %s: sum %d, with", rank, size, host, sum);
    for (int i = 0; i < count; i++)
        printf(" %d", neighbours[i]);
    printf("\n");
    MPI_Finalize();
    return 0;
}
