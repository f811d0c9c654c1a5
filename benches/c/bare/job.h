/* The ranks of a bare job, and what the links have in common. A link defines:
 *
 *   open_link()     connects all ranks
 *   advance(move)   takes a move further without waiting, and says whether it did
 *   poll_link()     lets a library work, and says whether anything came of it
 *   SPINS           idle passes before a rank that waits for another core yields its own */
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(holds) ((holds) ? (void)0 : (fprintf(stderr, "bare loop: not so: %s\n", #holds), exit(1)))

enum { MOST = 32, PAGE = 4096 };
static const int ranks = RANKS;
static int me, cores;

/* One message of `n` numbers. A receive stores them at `at`, added to those of `plus` if there is one. */
struct move {
    int peer, sends, posted, over;
    double *at;
    const double *plus;
    size_t n, done;
};

/* Where ranks leave their addresses. */
static struct {
    atomic_int arrivals;
    char cards[MOST][PAGE];
} *board;

/* Ranks lie on the cores in blocks, as under rlaunch. */
static int core_of(int rank) { return rank * cores / ranks; }
static int first_on(int core) { return (core * ranks + cores - 1) / cores; }

static void *mapped(size_t bytes, int sharing) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    MUST(memory != MAP_FAILED);
    return memory;
}

/* One of two blocks that last from call to call. */
static double *scratch(int which, size_t n) {
    enum { LONGEST = 1 << 27 };
    static double *blocks[2];
    MUST(n <= LONGEST);
    return blocks[which] ? blocks[which] : (blocks[which] = mapped(LONGEST * sizeof(double), MAP_PRIVATE));
}

__attribute__((target_clones("avx512f", "avx2", "default"), optimize("O3")))
static void add(double *into, const double *left, const double *right, size_t n) {
    for (size_t i = 0; i < n; i++) into[i] = left[i] + right[i];
}

/* For a link that cannot add as it goes: where a message lands, and what follows once it has. */
static double *landing(const struct move *move) { return move->plus == move->at ? scratch(1, move->n) : move->at; }
static int land(struct move *move) {
    if (move->plus) add(move->at, move->plus, landing(move), move->n);
    return move->over = 1;
}

/* Returns once every rank has written its card. */
static void meet(void) {
    for (board->arrivals++; board->arrivals < ranks;) sched_yield();
}

/* For the link to use: 2 MiB for each ordered pair. */
static void *segment;

static void start_ranks(void) {
    cpu_set_t allowed, own;
    MUST(1 < ranks && ranks <= MOST && !sched_getaffinity(0, sizeof allowed, &allowed));
    cores = CPU_COUNT(&allowed) < ranks ? CPU_COUNT(&allowed) : ranks;
    board = mapped(sizeof *board, MAP_SHARED);
    segment = mapped((size_t)ranks * ranks << 21, MAP_SHARED);
    for (int rank = 1; rank < ranks && !me; rank++)
        if (!fork()) me = rank, prctl(PR_SET_PDEATHSIG, SIGKILL);
    CPU_ZERO(&own);
    for (int cpu = 0, core = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && core++ == core_of(me)) CPU_SET(cpu, &own);
    MUST(!sched_setaffinity(0, sizeof own, &own));
}

/* Nobody leaves while another may still read from its connections. */
static void end_ranks(void) {
    for (board->arrivals--; board->arrivals % ranks;) sched_yield();
    for (int status; !me && wait(&status) > 0;) MUST(status == 0);
    _exit(0);
}
