/* What a job costs besides its calls. Its twin, src/bin/footprint.rs, says what is printed. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double kib(const char *file, const char *field) {
    char line[256];
    double found = 0;
    FILE *lines = fopen(file, "r");
    while (fgets(line, sizeof line, lines))
        if (!strncmp(line, field, strlen(field))) found = atof(line + strlen(field));
    fclose(lines);
    return found;
}

/* Each rank has read its figure before any goes on. Rank 0 prints the largest. */
static void report(int rank, const char *name, long bytes, double figure) {
    MPI_Allreduce(MPI_IN_PLACE, &figure, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0) printf("%s,%ld,%.0f\n", name, bytes, figure);
}

int main(int argc, char **argv) {
    long bytes = argc > 1 ? atol(argv[1]) : 0;
    double before = bytes ? kib("/proc/self/smaps_rollup", "Pss:") : 0;
    int rank, size, ranks = 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (ranks != size) MPI_Abort(MPI_COMM_WORLD, 1);
    if (bytes) {
        double idle = kib("/proc/self/smaps_rollup", "Pss:");
        report(rank, "idle", 0, idle);
        report(rank, "idle_added", 0, idle - before);

        int n = (int)(bytes / sizeof(double));
        double *values = malloc(bytes);
        for (int i = 0; i < n; i++) values[i] = 1;
        double resident = kib("/proc/self/status", "VmRSS:");
        MPI_Allreduce(MPI_IN_PLACE, values, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        report(rank, "allreduce_peak", bytes, kib("/proc/self/status", "VmHWM:") - resident);
        for (int i = 0; i < n; i++)
            if (values[i] != size) MPI_Abort(MPI_COMM_WORLD, 1);
        free(values);
    }
    MPI_Finalize();
    return 0;
}
