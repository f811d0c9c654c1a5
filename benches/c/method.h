/* How a cell is timed, and the command line. src/method.rs is its twin.
 *
 *   PROGRAM [OPS [SIZES [SECONDS [call|cycle]]]]     e.g. collbench allreduce,bcast 8,65536
 *
 * Prints "op,bytes,microseconds": the median of five batches' mean time for one call.
 * Small calls run back to back with a rotating root. From 16 KiB up, each call gets a freshly
 * written input, as when a program has just computed its data, and stands between two barriers.
 * A span runs from the first rank's start to the last rank's end, so all ranks must share a clock.
 * The output is read after each span. With `cycle`, that read and the writing of the input are
 * timed too, which exposes a library that leaves cache misses for its caller to pay.
 * A result is checked after every batch; a wrong one ends the run with status 1. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define W MPI_COMM_WORLD
#define D MPI_DOUBLE
#define COUNT(array) (sizeof array / sizeof *array)

enum { BATCHES = 5, FRESH_FROM = 16384 };
static int rank, size, cycle;
static const char *ops = "all", *sizes = "8,1024,65536,1048576";
static double seconds = 0.1;

/* One operation at one size. `n` is the number of elements in its vector or block. */
struct workload {
    void (*fill)(int n, long round);
    void (*call)(int n, int root);
    /* Reads one element of every cache line of the output. */
    void (*consume)(int n, int root);
    /* One more call, on new input and into a spoiled output, with every element compared. */
    void (*check)(int n, long round);
};

static void parse(int argc, char **argv) {
    if (argc > 1) ops = argv[1];
    if (argc > 2) sizes = argv[2];
    if (argc > 3) seconds = atof(argv[3]);
    cycle = argc > 4 && !strcmp(argv[4], "cycle");
}

static int listed(const char *name) {
    size_t length = strlen(name);
    for (const char *at = ops; (at = strstr(at, name)); at++)
        if ((at == ops || at[-1] == ',') && (at[length] == ',' || !at[length])) return 1;
    return !strcmp(ops, "all");
}

#define EACH_SIZE(bytes) \
    for (char *at = (char *)sizes; *at && (bytes = strtol(at, &at, 10), 1); at += *at == ',')

/* Zeroed memory that starts on a page. */
static void *pages(size_t bytes) {
    size_t room = (bytes + 4096) / 4096 * 4096;
    void *memory = aligned_alloc(4096, room);
    if (!memory) MPI_Abort(W, 2);
    return memset(memory, 0, room);
}

/* Element `i` of rank `r`'s input. Whole numbers, so that sums are exact in any order. */
static double value(int r, long round, size_t i) { return (double)(r * 1000003 + round % 7 + (long)i); }

static void expect(const char *name, size_t i, double got, double want) {
    if (got == want) return;
    fprintf(stderr, "%s: rank %d element %zu is %.0f, not %.0f\n", name, rank, i, got, want);
    MPI_Abort(W, 1);
}

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

/* Seconds from the first rank's `start` until the last rank got here. */
static double span_since(double start) {
    double ends[2] = {-start, now()};
    MPI_Allreduce(MPI_IN_PLACE, ends, 2, D, MPI_MAX, W);
    return ends[0] + ends[1];
}

/* Seconds spent in `calls` calls; `wall` includes the untimed parts. */
static double batch(const struct workload *work, long bytes, int n, long calls, double *wall) {
    static long round;
    long run = bytes >= FRESH_FROM ? 1 : calls;
    double spent = 0, begin = now();
    for (long done = 0; done < calls; done += run) {
        int last_root = (int)((done + run - 1) % size);
        if (!cycle) work->fill(n, ++round);
        MPI_Barrier(W);
        double start = now();
        if (cycle) work->fill(n, ++round);
        for (long i = done; i < done + run; i++) work->call(n, (int)(i % size));
        if (cycle) work->consume(n, last_root);
        spent += span_since(start);
        if (!cycle) work->consume(n, last_root);
    }
    *wall = span_since(begin);
    work->check(n, ++round);
    return spent;
}

static int ascending(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static void measure(const char *name, const struct workload *work, long bytes, int n) {
    double wall, means[BATCHES];
    long calls = size;
    batch(work, bytes, n, calls, &wall);
    while (batch(work, bytes, n, calls, &wall), wall < seconds / BATCHES / 2) calls *= 2;
    for (int b = 0; b < BATCHES; b++) means[b] = batch(work, bytes, n, calls, &wall) / calls;
    qsort(means, BATCHES, sizeof *means, ascending);
    if (rank == 0) printf("%s,%ld,%.3f\n", name, bytes, means[BATCHES / 2] * 1e6), fflush(stdout);
}
