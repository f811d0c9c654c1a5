/* Counts and times a program's allreduces, through the profiling interface.
 *
 *   mpicc -shared -fPIC profiler.c -o libprofiler.so
 *   mpiexec -n 4 env LD_PRELOAD=./libprofiler.so ./jacobi */
#include <mpi.h>
#include <stdio.h>

static long calls;
static double seconds;

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    double start = PMPI_Wtime();
    int code = PMPI_Allreduce(in, out, count, type, op, comm);
    calls++, seconds += PMPI_Wtime() - start;
    return code;
}

int MPI_Finalize(void) {
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0) printf("%ld allreduces, %.3f s on the slowest rank\n", calls, seconds);
    return PMPI_Finalize();
}
