/* Bare loops in place of MPI, for collbench.c alone: what a call costs with no library.
 *
 * Blocks go straight from the rank that has them to the rank that needs them, over the link that
 * LINK names. Nothing is matched or checked, and nobody sleeps or notices a death. As in rcoll, no
 * rank touches another's buffers, and a buffer is free again when its call returns.
 *
 * They are a floor only where there is no algorithm to choose: at two ranks, and for the calls that
 * move each block once. Elsewhere a tree or a pipeline does better. Only the barrier and the
 * allreduce have a tree here, since the timing itself needs them. */
#include "job.h"
#include LINK

typedef int MPI_Comm, MPI_Request;
enum { MPI_COMM_WORLD, MPI_DOUBLE, MPI_SUM, MPI_MAX };
#define MPI_IN_PLACE NULL
#define MPI_STATUS_IGNORE NULL

static struct move moves[2 * MOST];
static int planned;

static void put(int peer, const double *from, size_t n) {
    moves[planned++] = (struct move){.peer = peer, .sends = 1, .at = (double *)from, .n = n};
}

static void get(int peer, double *into, size_t n, const double *plus) {
    moves[planned++] = (struct move){.peer = peer, .at = into, .n = n, .plus = plus};
}

/* Runs the planned moves. Those with one peer and one direction take turns. */
static void run(void) {
    for (int left = planned, idle = 0; left;) {
        unsigned busy[2] = {0};
        int moved = 0, rival = 0;
        for (struct move *move = moves; move < moves + planned; move++) {
            if (move->over || busy[move->sends] >> move->peer & 1) continue;
            moved |= advance(move);
            if (move->over) left--;
            else busy[move->sends] |= 1u << move->peer, rival |= core_of(move->peer) == core_of(me);
        }
        if (left && !moved && !poll_link() && ranks > cores && (rival || ++idle > SPINS)) sched_yield();
    }
    planned = 0;
}

static void copy(double *into, const double *from, size_t n) { memcpy(into, from, n * sizeof *into); }
#define EACH_OTHER(ahead, behind) \
    for (int d = 1, ahead, behind; ahead = (me + d) % ranks, behind = (me + ranks - d) % ranks, d < ranks; d++)

/* Adds the blocks of the ranks from `first` to before `end` to this rank's own. */
static void sum(int first, int end, const double *own, double *into, size_t n) {
    for (int peer = first; peer < end; peer++)
        if (peer != me) get(peer, into, n, own), run(), own = into;
    if (own != into) copy(into, own, n);
}

/* The first rank of each core sums for it, and swaps sums with the others. */
static void sum_everywhere(const double *in, double *out, size_t n) {
    int leader = first_on(core_of(me)), end = first_on(core_of(me) + 1);
    if (me != leader) return put(leader, in, n), get(leader, out, n, NULL), run();
    if (end > me + 1) sum(me, end, in, scratch(0, n), n), in = scratch(0, n);
    for (int d = 1; d < cores; d++) {
        put(first_on((core_of(me) + d) % cores), in, n);
        get(first_on((core_of(me) + cores - d) % cores), out, n, d == 1 ? in : out), run();
    }
    if (cores == 1) copy(out, in, n);
    for (int peer = me + 1; peer < end; peer++) put(peer, out, n);
    run();
}

static void all_to_all(const double *in, size_t stride, double *out, size_t n) {
    EACH_OTHER(ahead, behind) put(ahead, in + ahead * stride, n), get(behind, out + behind * n, n, NULL);
    run();
    copy(out + me * n, in + me * stride, n);
}

static void barrier_of_all(void) {
    double in = 0, out;
    sum_everywhere(&in, &out, 1);
}

/* The method's own call, on two numbers. */
static void greatest(double *both) {
    double all[MOST][2];
    barrier_of_all();
    all_to_all(both, 0, all[0], 2);
    for (int i = 0; i < 2 * ranks; i++)
        if (all[i / 2][i % 2] > both[i % 2]) both[i % 2] = all[i / 2][i % 2];
}

static void spread(const double *in, size_t stride, double *out, size_t n, int root) {
    if (me != root) return get(root, out, n, NULL), run();
    EACH_OTHER(ahead, behind) put(ahead, in + ahead * stride, n);
    run();
    if (stride) copy(out, in + me * stride, n);
}

static void collect(const double *in, double *out, size_t n, int root) {
    if (me != root) return put(root, in, n), run();
    EACH_OTHER(ahead, behind) get(ahead, out + ahead * n, n, NULL);
    run();
    copy(out + me * n, in, n);
}

static void sum_at(const double *in, double *out, size_t n, int root) {
    if (me == root) sum(0, ranks, in, out, n);
    else put(root, in, n), run();
}

static void sum_blocks(const double *in, double *out, size_t n) {
    const double *own = in + me * n;
    EACH_OTHER(ahead, behind) put(ahead, in + ahead * n, n), get(behind, out, n, own), run(), own = out;
}

static void sum_prefixes(const double *in, double *out, size_t n) {
    if (me > 0) get(me - 1, out, n, in), run();
    if (me + 1 < ranks) put(me + 1, me ? out : in, n), run();
    if (me == 0) copy(out, in, n);
}

static void swap_on_ring(const double *in, double *out, size_t n) {
    int left = (me + ranks - 1) % ranks, right = (me + 1) % ranks;
    put(right, in + n, n), put(left, in, n), get(left, out, n, NULL), get(right, out + n, n, NULL), run();
}

#define MPI_Init(...) (start_ranks(), open_link())
#define MPI_Finalize() (barrier_of_all(), end_ranks())
#define MPI_Abort(...) exit(1)
#define MPI_Comm_rank(comm, rank) (*(rank) = me)
#define MPI_Comm_size(comm, size) (*(size) = ranks)
#define MPI_Cart_create(...) ((void)0)
#define MPI_Wait(...) ((void)0)
#define MPI_Barrier(...) barrier_of_all()
#define MPI_Ibarrier MPI_Barrier
#define MPI_Allreduce(in, out, n, type, op, ...) (op == MPI_MAX ? greatest(out) : sum_everywhere(in, out, n))
#define MPI_Iallreduce MPI_Allreduce
#define MPI_Bcast(buffer, n, type, root, ...) spread(buffer, 0, buffer, n, root)
#define MPI_Scatter(in, n, type, out, m, kind, root, ...) spread(in, n, out, n, root)
#define MPI_Gather(in, n, type, out, m, kind, root, ...) collect(in, out, n, root)
#define MPI_Reduce(in, out, n, type, op, root, ...) sum_at(in, out, n, root)
#define MPI_Reduce_scatter_block(in, out, n, ...) sum_blocks(in, out, n)
#define MPI_Scan(in, out, n, ...) sum_prefixes(in, out, n)
#define MPI_Allgather(in, n, type, out, ...) all_to_all(in, 0, out, n)
#define MPI_Alltoall(in, n, type, out, ...) all_to_all(in, n, out, n)
#define MPI_Neighbor_alltoall(in, n, type, out, ...) swap_on_ring(in, out, n)
#define MPI_Sendrecv(in, n, type, to, tag, out, m, kind, from, ...) (put(to, in, n), get(from, out, n, NULL), run())
