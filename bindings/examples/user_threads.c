/* Many user-level threads in each rank talk at once, all on one OS thread.
 *
 *   mpicc user_threads.c -o user_threads && mpiexec -n 8 ./user_threads [TASKS [COUNT [ROUNDS]]]
 *
 * Half of the tasks send COUNT integers to every other rank in turn, and half receive from every
 * other rank in turn. A call that blocked the OS thread would stop the task that its peers are
 * waiting for, so blocking calls yield. With Argobots, the hook would call ABT_thread_yield. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

enum { STACK_BYTES = 256 << 10 };

static struct task {
    ucontext_t context;
    int index, done;
    long long sum, expected;
} *running;

static ucontext_t scheduler;
static int rank, size, count, rounds;

static void yield(void) {
    if (running) swapcontext(&running->context, &scheduler);
}

static int value(int round, int sender, int tag) { return sender * 1000 + round * 10 + tag; }

static void work(void) {
    struct task *task = running;
    int sends = task->index % 2 == 0, tag = task->index / 2, *buffer = calloc(count, sizeof *buffer);
    for (int round = 0; round < rounds; round++)
        for (int peer = 0; peer < size; peer++) {
            if (peer == rank) continue;
            if (sends) {
                for (int i = 0; i < count; i++) buffer[i] = value(round, rank, tag);
                MPI_Send(buffer, count, MPI_INT, peer, tag, MPI_COMM_WORLD);
            } else {
                MPI_Recv(buffer, count, MPI_INT, peer, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
                for (int i = 0; i < count; i++) task->sum += buffer[i];
                task->expected += (long long)value(round, peer, tag) * count;
            }
        }
    free(buffer);
    task->done = 1;
}

static void prepare(struct task *task, int index) {
    task->index = index;
    getcontext(&task->context);
    task->context.uc_stack = (stack_t){.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES};
    task->context.uc_link = &scheduler;
    makecontext(&task->context, work, 0);
}

/* Gives each task a turn. Returns how many had work left. */
static int take_turns(struct task *tasks, int number) {
    int busy = 0;
    for (running = tasks; running < tasks + number; running++)
        if (!running->done) busy++, swapcontext(&scheduler, &running->context);
    running = NULL;
    return busy;
}

int main(int argc, char **argv) {
    int provided, number = argc > 1 ? atoi(argv[1]) : 8;
    count = argc > 2 ? atoi(argv[2]) : 16384, rounds = argc > 3 ? atoi(argv[3]) : 10;
    if (number <= 0 || number % 2 || count < 0) {
        fputs("usage: user_threads [TASKS [COUNT [ROUNDS]]], with an even number of tasks\n", stderr);
        return 2;
    }
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPIX_Set_yield(yield);

    struct task *tasks = calloc(number, sizeof *tasks);
    for (int index = 0; index < number; index++) prepare(&tasks[index], index);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    while (take_turns(tasks, number)) {}
    MPI_Barrier(MPI_COMM_WORLD);
    double seconds = MPI_Wtime() - start;

    long long total = 0;
    for (struct task *task = tasks; task < tasks + number; task++) {
        if (task->sum != task->expected) MPI_Abort(MPI_COMM_WORLD, 1);
        total += task->sum;
        free(task->context.uc_stack.ss_sp);
    }
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_LONG_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) printf("%d tasks on %d ranks: sum %lld is right, in %.1f ms\n", number, size, total, seconds * 1e3);
    free(tasks);
    MPI_Finalize();
    return 0;
}
