/* Times collectives through the MPI C interface, so one source measures every library alike.
 * method.h has the arguments and the method.
 * `bytes` is the whole vector for bcast, reduce, allreduce and scan, and one block otherwise. */
#include "method.h"

static double *in, *out;
static MPI_Comm ring;

static double sum_below(int ranks, long round, size_t i) {
    double sum = 0;
    for (int r = 0; r < ranks; r++) sum += value(r, round, i);
    return sum;
}

static void barrier(int n, int root) { (void)n, (void)root; MPI_Barrier(W); }
static void bcast(int n, int root) { MPI_Bcast(rank == root ? in : out, n, D, root, W); }
static void reduce(int n, int root) { MPI_Reduce(in, out, n, D, MPI_SUM, root, W); }
static void allreduce(int n, int root) { (void)root; MPI_Allreduce(in, out, n, D, MPI_SUM, W); }
static void scan(int n, int root) { (void)root; MPI_Scan(in, out, n, D, MPI_SUM, W); }
static void reduce_scatter(int n, int root) { (void)root; MPI_Reduce_scatter_block(in, out, n, D, MPI_SUM, W); }
static void gather(int n, int root) { MPI_Gather(in, n, D, out, n, D, root, W); }
static void scatter(int n, int root) { MPI_Scatter(in, n, D, out, n, D, root, W); }
static void allgather(int n, int root) { (void)root; MPI_Allgather(in, n, D, out, n, D, W); }
static void alltoall(int n, int root) { (void)root; MPI_Alltoall(in, n, D, out, n, D, W); }
static void neighbor(int n, int root) { (void)root; MPI_Neighbor_alltoall(in, n, D, out, n, D, ring); }
static void ibarrier(int n, int root) {
    (void)n, (void)root;
    MPI_Request request;
    MPI_Ibarrier(W, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}
static void iallreduce(int n, int root) {
    (void)root;
    MPI_Request request;
    MPI_Iallreduce(in, out, n, D, MPI_SUM, W, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}
static void sendrecv(int n, int root) {
    (void)root;
    MPI_Sendrecv(in, n, D, (rank + 1) % size, 0, out, n, D, (rank + size - 1) % size, 0, W, MPI_STATUS_IGNORE);
}

enum blocks { NONE, ONE, TWO, ALL };
enum result { NOTHING, ROOTS, SUM, PREFIX, BY_RANK, SIDES };
static const struct op {
    const char *name;
    void (*call)(int n, int root);
    enum blocks input;
    enum result result;
    enum { EVERYONE, ROOT_ONLY, BUT_ROOT } receiver;
} OPS[] = {
    {"barrier", barrier, NONE, NOTHING, EVERYONE},   {"ibarrier", ibarrier, NONE, NOTHING, EVERYONE},
    {"bcast", bcast, ONE, ROOTS, BUT_ROOT},          {"reduce", reduce, ONE, SUM, ROOT_ONLY},
    {"allreduce", allreduce, ONE, SUM, EVERYONE},    {"iallreduce", iallreduce, ONE, SUM, EVERYONE},
    {"scan", scan, ONE, PREFIX, EVERYONE},           {"reduce_scatter", reduce_scatter, ALL, SUM, EVERYONE},
    {"gather", gather, ONE, BY_RANK, ROOT_ONLY},     {"scatter", scatter, ALL, ROOTS, EVERYONE},
    {"allgather", allgather, ONE, BY_RANK, EVERYONE}, {"alltoall", alltoall, ALL, BY_RANK, EVERYONE},
    {"sendrecv", sendrecv, ONE, SIDES, EVERYONE},    {"neighbor", neighbor, TWO, SIDES, EVERYONE},
}, *op;

static void fill(int n, long round) {
    size_t count = (size_t)n * (op->input == ALL ? size : (int)op->input);
    double first = value(rank, round, 0);
    for (size_t i = 0; i < count; i++) in[i] = first + (int)i;
}

static size_t output_count(int n, int root) {
    if ((op->receiver == ROOT_ONLY && rank != root) || (op->receiver == BUT_ROOT && rank == root)) return 0;
    return (size_t)n * (op->result == BY_RANK ? size : op->input == TWO ? 2 : 1);
}

static void consume(int n, int root) {
    for (size_t i = 0, count = output_count(n, root); i < count; i += 8) (void)((volatile double *)out)[i];
}

static void check(int n, long round) {
    int root = (int)(round % size), left = (rank + size - 1) % size, right = (rank + 1) % size;
    size_t count = output_count(n, root), mine = op->input == ALL ? (size_t)rank * n : 0;
    fill(n, round);
    for (size_t i = 0; i < count; i++) out[i] = -1;
    op->call(n, root);
    for (size_t i = 0; i < count; i++) {
        double want = op->result == ROOTS     ? value(root, round, mine + i)
                      : op->result == SUM     ? sum_below(size, round, mine + i)
                      : op->result == PREFIX  ? sum_below(rank + 1, round, i)
                      : op->result == BY_RANK ? value((int)(i / n), round, mine + i % n)
                      : i < (size_t)n         ? value(left, round, count - n + i)
                                              : value(right, round, i - n);
        expect(op->name, i, out[i], want);
    }
}

static void cell(long bytes) {
    int n = (int)(bytes / sizeof(double));
    in = pages(bytes * (op->input == ALL ? size : 2)), out = pages(bytes * (op->result == BY_RANK ? size : 2));
    measure(op->name, &(struct workload){fill, op->call, consume, check}, bytes, n);
    free(in), free(out);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(W, &rank), MPI_Comm_size(W, &size);
    parse(argc, argv);
    int periodic = 1;
    if (listed("neighbor")) MPI_Cart_create(W, 1, &size, &periodic, 0, &ring);
    for (op = OPS; op < OPS + COUNT(OPS); op++) {
        long bytes;
        if (!listed(op->name)) continue;
        if (op->input == NONE) cell(0);
        else EACH_SIZE(bytes) cell(bytes);
    }
    MPI_Finalize();
    return 0;
}
