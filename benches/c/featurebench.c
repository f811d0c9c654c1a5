/* Times what collbench.c does not. method.h has the arguments and the method, and the twin of this
 * file, src/bin/featurebench, says what each operation is. */
#include <complex.h>
#include <pthread.h>
#include <stdint.h>

#include "method.h"

static const char *name;
static void *in, *out;
static size_t out_bytes;

static void consume(int n, int root) {
    (void)n, (void)root;
    for (size_t i = 0; i < out_bytes; i += 64) (void)((volatile char *)out)[i];
}

/* ---- Allreduce, on each type under each operator, and in each form ---- */

enum { PERIOD = 192, THREADS = 4, CALLS_A_THREAD = 32 };

struct type {
    const char *name;
    MPI_Datatype handle;
    size_t size;
    void (*put)(void *buffer, size_t i, double value);
    double (*get)(const void *buffer, size_t i);
};

struct operator {
    const char *name;
    MPI_Op handle;
    double (*fold)(double, double);
};

#define ACCESS(id, T, store, load) \
    static void put_##id(void *buffer, size_t i, double value) { ((T *)buffer)[i] = store; } \
    static double get_##id(const void *buffer, size_t i) { T x = ((const T *)buffer)[i]; return load; }
#define TYPE(id, T, handle) {#id, handle, sizeof(T), put_##id, get_##id}

typedef struct { double value; int index; } located;
union bits { float value; uint32_t word; };
static float widen(uint16_t half) { return (union bits){.word = (uint32_t)half << 16}.value; }
static uint16_t narrow(float value) {
    uint32_t word = (union bits){value}.word;
    return (uint16_t)((word + 0x7fff + (word >> 16 & 1)) >> 16);
}

ACCESS(u8, uint8_t, value, x)
ACCESS(i16, int16_t, value, x)
ACCESS(i32, int32_t, value, x)
ACCESS(i64, int64_t, value, x)
ACCESS(f32, float, value, x)
ACCESS(f64, double, value, x)
ACCESS(c64, double complex, value, creal(x))
ACCESS(bf16, uint16_t, narrow(value), widen(x))
ACCESS(located, located, ((located){value, rank}), x.value)

static double sum(double a, double b) { return a + b; }
static double product(double a, double b) { return a * b; }
static double min(double a, double b) { return a < b ? a : b; }
static double max(double a, double b) { return a > b ? a : b; }
static double bitxor(double a, double b) { return (long)a ^ (long)b; }
static double and(double a, double b) { return a && b; }
static double first_set(double a, double b) { return a ? a : b; }

#define USER_OP(id, T, result) \
    static void user_##id(void *left, void *right, int *n, MPI_Datatype *type) { \
        const T *restrict a = left; \
        T *restrict b = right; \
        (void)type; \
        for (int i = 0, count = *n; i < count; i++) b[i] = result; \
    }
USER_OP(sum, double, a[i] + b[i])
USER_OP(first_set, double, first_set(a[i], b[i]))
USER_OP(bf16, uint16_t, narrow(widen(a[i]) + widen(b[i])))

static MPI_Op user_op(MPI_User_function *function, int commutative) {
    MPI_Op op;
    MPI_Op_create(function, commutative, &op);
    return op;
}

enum form { BLOCKING, IN_PLACE, PERSISTENT, AWAIT, SPLIT, THREADED };
static struct type type;
static struct operator operator;
static enum form form;
static MPI_Comm half, lanes[THREADS];
static MPI_Request planned;
/* Every `stride`-th rank takes part in this rank's allreduce. */
static int stride;

static double term(int r, long round, size_t i) { return (r + round + i) % 3; }

static void fill_terms(int n, long round) {
    double complex pattern[PERIOD];
    size_t period = PERIOD * type.size, bytes = n * type.size;
    for (size_t i = 0; i < PERIOD; i++) type.put(pattern, i, term(rank, round, i));
    for (size_t at = 0; at < bytes; at += period)
        memcpy((char *)in + at, pattern, bytes - at < period ? bytes - at : period);
}

static void *run_lane(void *lane) {
    size_t bytes = out_bytes / THREADS, at = (size_t)lane * bytes;
    for (int i = 0; i < CALLS_A_THREAD; i++)
        MPI_Allreduce((char *)in + at, (char *)out + at, bytes / 8, D, MPI_SUM, lanes[(size_t)lane]);
    return NULL;
}

static void allreduce(int n, int root) {
    (void)root;
    MPI_Request request;
    pthread_t threads[THREADS];
    switch (form) {
    case BLOCKING: MPI_Allreduce(in, out, n, type.handle, operator.handle, W); break;
    case IN_PLACE: MPI_Allreduce(MPI_IN_PLACE, in, n, D, MPI_SUM, W); break;
    case PERSISTENT: MPI_Start(&planned), MPI_Wait(&planned, MPI_STATUS_IGNORE); break;
    case AWAIT: MPI_Iallreduce(in, out, n, D, MPI_SUM, W, &request), MPI_Wait(&request, MPI_STATUS_IGNORE); break;
    case SPLIT: MPI_Allreduce(in, out, n, D, MPI_SUM, half); break;
    case THREADED:
        for (size_t i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, run_lane, (void *)i);
        for (size_t i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    }
}

static void check_terms(int n, long round) {
    double want[3];
    for (int i = 0; i < 3; i++) {
        want[i] = term(rank % stride, round, i);
        for (int r = rank % stride + stride; r < size; r += stride) want[i] = operator.fold(want[i], term(r, round, i));
    }
    memset(out, 0x55, out_bytes);
    fill_terms(n, round);
    allreduce(n, 0);
    for (int i = 0; i < n; i++) expect(name, i, type.get(out, i), want[i % 3]);
}

static void reduction(const char *title, struct type of, struct operator by, enum form in_form) {
    long bytes;
    if (!listed(title)) return;
    name = title, type = of, operator = by, form = in_form, stride = form == SPLIT && size >= 4 ? 2 : 1;
    if (form == SPLIT) MPI_Comm_split(W, rank % stride, -rank, &half);
    for (int i = 0; form == THREADED && i < THREADS; i++) MPI_Comm_dup(W, &lanes[i]);
    EACH_SIZE(bytes) {
        int n = (bytes + type.size - 1) / type.size * (form == THREADED ? THREADS : 1);
        out_bytes = n * type.size, in = pages(out_bytes), out = form == IN_PLACE ? in : pages(out_bytes);
        if (form == PERSISTENT) MPI_Allreduce_init(in, out, n, D, MPI_SUM, W, MPI_INFO_NULL, &planned);
        measure(name, &(struct workload){fill_terms, allreduce, consume, check_terms}, bytes, n);
        if (form == PERSISTENT) MPI_Request_free(&planned);
        if (out != in) free(out);
        free(in);
    }
}

static void reductions(int threaded) {
    struct type types[] = {
        TYPE(f64, double, D),           TYPE(f32, float, MPI_FLOAT),     TYPE(u8, uint8_t, MPI_UINT8_T),
        TYPE(i16, int16_t, MPI_INT16_T), TYPE(i32, int32_t, MPI_INT32_T), TYPE(i64, int64_t, MPI_INT64_T),
    };
    struct operator operators[] = {
        {"sum", MPI_SUM, sum}, {"product", MPI_PROD, product}, {"min", MPI_MIN, min},
        {"max", MPI_MAX, max}, {"bitxor", MPI_BXOR, bitxor},   {"and", MPI_LAND, and},
    };
    reduction("in_place", types[0], operators[0], IN_PLACE);
    reduction("persistent", types[0], operators[0], PERSISTENT);
    reduction("await", types[0], operators[0], AWAIT);
    reduction("subgroup", types[0], operators[0], SPLIT);
    if (threaded) reduction("threads", types[0], operators[0], THREADED);
    for (size_t t = 0; t < COUNT(types); t++)
        for (size_t o = 0; o < (t < 2 ? 4 : COUNT(operators)); o++) {
            char title[32];
            snprintf(title, sizeof title, "%s_%s", types[t].name, operators[o].name);
            reduction(title, types[t], operators[o], BLOCKING);
        }
    reduction("c64_sum", (struct type)TYPE(c64, double complex, MPI_C_DOUBLE_COMPLEX), operators[0], BLOCKING);
    reduction("f64_maxloc", (struct type)TYPE(located, located, MPI_DOUBLE_INT), (struct operator){"", MPI_MAXLOC, max}, BLOCKING);
    reduction("closure", types[0], (struct operator){"", user_op(user_sum, 1), sum}, BLOCKING);
    reduction("ordered", types[0], (struct operator){"", user_op(user_first_set, 0), first_set}, BLOCKING);
    reduction("bf16_sum", (struct type)TYPE(bf16, uint16_t, MPI_UINT16_T), (struct operator){"", user_op(user_bf16, 1), sum}, BLOCKING);
}

/* ---- Moving blocks of doubles ---- */

enum { SKEW = 4 };
static const char *MOVES[] = {"alltoallv", "allgatherv", "gatherv", "scatterv", "alltoall_in_place", "bcast_strided"};
static enum { ALLTOALLV, ALLGATHERV, GATHERV, SCATTERV, SWAP, STRIDED } move;
static int *sends, *send_at, *receives, *receive_at;
static uint64_t step;
static MPI_Datatype every_other;

/* The elements that go from one rank to another in the current call. */
static int length(int n, int from, int to) {
    if (move >= SWAP) return move == SWAP ? n : from ? 0 : 2 * n;
    if (move == ALLGATHERV) to = 0;
    uint64_t dice = ((step * size + from) * size + to) * 0x9e3779b97f4a7c15u;
    dice = (dice ^ dice >> 32) * 0x9e3779b97f4a7c15u >> 16;
    return (int)(dice / 4 % (dice % 4 ? n + 1 : SKEW * n + 1));
}

static void fill_values(int n, long round) {
    double first = value(rank, round, 0), *values = in;
    int count = move == STRIDED ? 2 * n : move == SWAP ? n * size : SKEW * n * (move == ALLTOALLV || move == SCATTERV ? size : 1);
    for (int i = 0; i < count; i++) values[i] = first + i;
}

static void move_blocks(int n, int root) {
    step++;
    for (int r = 0; move < SWAP && r < size; r++) {
        sends[r] = length(n, rank, r), receives[r] = length(n, r, rank);
        send_at[r + 1] = send_at[r] + sends[r], receive_at[r + 1] = receive_at[r] + receives[r];
    }
    switch (move) {
    case ALLTOALLV: MPI_Alltoallv(in, sends, send_at, D, out, receives, receive_at, D, W); break;
    case ALLGATHERV: MPI_Allgatherv(in, sends[0], D, out, receives, receive_at, D, W); break;
    case GATHERV: MPI_Gatherv(in, sends[root], D, out, receives, receive_at, D, root, W); break;
    case SCATTERV: MPI_Scatterv(in, sends, send_at, D, out, receives[root], D, root, W); break;
    case SWAP: MPI_Alltoall(MPI_IN_PLACE, n, D, in, n, D, W); break;
    case STRIDED: MPI_Bcast(in, 1, every_other, root, W);
    }
}

/* With rank 0 as the root. */
static void check_blocks(int n, long round) {
    fill_values(n, round);
    move_blocks(n, 0);
    size_t at = 0;
    for (int from = 0; from < (move == SCATTERV ? 1 : move == GATHERV && rank ? 0 : size); from++) {
        size_t first = 0;
        for (int to = 0; to < rank && move != ALLGATHERV && move != STRIDED; to++) first += length(n, from, to);
        for (int i = 0; i < length(n, from, rank); i++, at++)
            expect(name, at, ((double *)out)[at], value(move == STRIDED && i % 2 ? rank : from, round, first + i));
    }
}

static void moves(void) {
    int *lists = pages(4 * (size + 1) * sizeof(int));
    sends = lists, send_at = sends + size + 1, receives = send_at + size + 1, receive_at = receives + size + 1;
    for (move = 0; move < COUNT(MOVES); move++) {
        long bytes;
        if (!listed(name = MOVES[move])) continue;
        EACH_SIZE(bytes) {
            int n = (int)(bytes / sizeof(double));
            in = pages(SKEW * bytes * size), out = move >= SWAP ? in : pages(SKEW * bytes * size);
            out_bytes = bytes * (move == SCATTERV ? 1 : move == STRIDED ? 2 : size), step = 0;
            if (move == STRIDED) MPI_Type_vector(n, 1, 2, D, &every_other), MPI_Type_commit(&every_other);
            measure(name, &(struct workload){fill_values, move_blocks, consume, check_blocks}, bytes, n);
            if (move == STRIDED) MPI_Type_free(&every_other);
            if (out != in) free(out);
            free(in);
        }
    }
    free(lists);
}

/* ---- Making a communicator, one barrier on it, and freeing it ---- */

static const char *MAKERS[] = {"duplicate", "split", "grid"};

static int make(int maker) {
    MPI_Comm made;
    int periodic = 1, members;
    if (maker == 0) MPI_Comm_dup(W, &made);
    if (maker == 1) MPI_Comm_split(W, rank % 2, rank, &made);
    if (maker == 2) MPI_Cart_create(W, 1, &size, &periodic, 0, &made);
    MPI_Barrier(made), MPI_Comm_size(made, &members), MPI_Comm_free(&made);
    return members;
}

static void fill_nothing(int maker, long round) { (void)maker, (void)round; }
static void call_maker(int maker, int root) { (void)root, make(maker); }
static void check_maker(int maker, long round) {
    (void)round, expect(name, 0, make(maker), maker == 1 ? (size + 1 - rank % 2) / 2 : size);
}

int main(int argc, char **argv) {
    parse(argc, argv);
    /* Thread support slows some libraries down, so it is asked for only when `threads` is named. */
    int threaded = strstr(ops, "threads") != NULL, provided;
    MPI_Init_thread(&argc, &argv, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(W, &rank), MPI_Comm_size(W, &size);
    reductions(threaded && provided == MPI_THREAD_MULTIPLE);
    moves();
    out_bytes = 0;
    for (size_t maker = 0; maker < COUNT(MAKERS); maker++)
        if (listed(name = MAKERS[maker]))
            measure(name, &(struct workload){fill_nothing, call_maker, consume, check_maker}, 0, (int)maker);
    MPI_Finalize();
    return 0;
}
