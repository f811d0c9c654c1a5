/* cases NAME: what rcoll promises beyond the results that another library can confirm. */
#include <math.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
static int rank, size;

#define CHECK(condition) ((condition) ? (void)0 : failed(__LINE__, #condition))
#define FAILS(class, call) CHECK((call) == (class))

static void failed(int line, const char *condition) {
    fprintf(stderr, "line %d: not true: %s\n", line, condition);
    exit(99);
}

static int says(int code, const char *words) {
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    return length == (int)strlen(text) && strstr(text, words);
}

/* A new communicator whose errors come back as codes. */
static MPI_Comm lenient(void) {
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm), MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    return comm;
}

static void bad_handles(void) {
    int n;
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm comm = lenient(), freed = lenient(), stale = freed, world = WORLD;
    MPI_Comm_free(&freed), lenient();
    MPI_Datatype type, predefined = MPI_INT;
    MPI_Type_contiguous(2, MPI_INT, &type);
    MPI_Comm bad[] = {MPI_COMM_NULL, NULL, (MPI_Comm)MPI_INT, (MPI_Comm)type, (MPI_Comm)&n, (MPI_Comm)-1, stale};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        FAILS(MPI_ERR_COMM, MPI_Barrier(bad[i]));
        FAILS(MPI_ERR_COMM, MPI_Comm_free(&bad[i]));
    }
    FAILS(MPI_ERR_TYPE, MPI_Send(&n, 0, type, 0, 0, comm));
    CHECK(says(MPI_ERR_TYPE, "MPI_Send: the datatype has not been committed"));
    FAILS(MPI_ERR_TYPE, MPI_Type_size((MPI_Datatype)comm, &n));
    FAILS(MPI_ERR_TYPE, MPI_Type_size(MPI_DATATYPE_NULL, &n));
    FAILS(MPI_ERR_TYPE, MPI_Type_free(&predefined));
    FAILS(MPI_ERR_GROUP, MPI_Group_size((MPI_Group)comm, &n));
    FAILS(MPI_ERR_OP, MPI_Reduce_local(&n, &n, 0, MPI_INT, MPI_OP_NULL));
    FAILS(MPI_ERR_OP, MPI_Reduce_local(&n, &n, 0, MPI_DOUBLE, MPI_BXOR));
    CHECK(says(MPI_ERR_OP, "MPI_BXOR is not defined for MPI_DOUBLE"));
    FAILS(MPI_ERR_INFO, MPI_Info_get_nkeys(MPI_INFO_NULL, &n));
    FAILS(MPI_ERR_ERRHANDLER, MPI_Comm_set_errhandler(comm, (MPI_Errhandler)MPI_SUM));
    FAILS(MPI_ERR_ARG, MPI_Comm_rank(comm, NULL));
    FAILS(MPI_ERR_BUFFER, MPI_Send(NULL, 1, MPI_INT, 0, 0, comm));
    FAILS(MPI_ERR_COUNT, MPI_Send(&n, -1, MPI_INT, 0, 0, comm));
    FAILS(MPI_ERR_COUNT, MPI_Send_c(&n, INT64_MAX, MPI_INT, 0, 0, comm));
    FAILS(MPI_ERR_RANK, MPI_Send(&n, 1, MPI_INT, size, 0, comm));
    FAILS(MPI_ERR_TAG, MPI_Send(&n, 1, MPI_INT, 0, MPI_ANY_TAG, comm));
    FAILS(MPI_ERR_TOPOLOGY, MPI_Cartdim_get(comm, &n));
    FAILS(MPI_ERR_ARG, MPI_Type_vector_c(INT64_MAX, 2, INT64_MAX, MPI_INT, &type));
    FAILS(MPI_ERR_OTHER, (MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN), MPI_Init(NULL, NULL)));
    FAILS(MPI_ERR_COMM, MPI_Comm_free(&world));

    MPI_Request request, copy, wrong = (MPI_Request)comm;
    MPI_Ibarrier(comm, &request), copy = request;
    FAILS(MPI_ERR_REQUEST, MPI_Start(&request));
    FAILS(MPI_ERR_REQUEST, MPI_Waitany(2, (MPI_Request[]){request, request}, &n, MPI_STATUS_IGNORE));
    CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS && request == MPI_REQUEST_NULL);
    FAILS(MPI_ERR_REQUEST, MPI_Wait(&copy, MPI_STATUS_IGNORE));
    FAILS(MPI_ERR_REQUEST, MPI_Wait(&wrong, MPI_STATUS_IGNORE));

    int depth = 0;
    while (MPI_Type_vector(1, 1, 1, type, &type) == MPI_SUCCESS) CHECK(++depth < 1000);
    CHECK(depth > 100 && says(MPI_ERR_TYPE, "nested"));
}

static int handled;
static void count_errors(MPI_Comm *comm, int *code, ...) { handled += *comm != MPI_COMM_NULL && *code != MPI_SUCCESS; }

static void errors_reach_everyone(void) {
    int values[4] = {0}, class, code;
    MPI_Comm comm = lenient();
    code = MPI_Allreduce(MPI_IN_PLACE, values, rank == 1 ? -1 : 1, MPI_INT, MPI_SUM, comm);
    CHECK(code != MPI_SUCCESS && says(code, "the count -1 is negative"));
    CHECK(MPI_Barrier(comm) != MPI_SUCCESS);

    code = MPI_Allreduce(MPI_IN_PLACE, values, rank == 1 ? 2 : 1, MPI_INT, MPI_SUM, lenient());
    CHECK(code == MPI_ERR_NOT_SAME && says(code, "allreduce(2 x i32, sum)") && says(code, "allreduce(1 x i32, sum)"));

    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(count_errors, &handler);
    MPI_Comm_set_errhandler(WORLD, handler), MPI_Errhandler_free(&handler);
    MPI_Comm_dup(WORLD, &comm), MPI_Comm_get_errhandler(comm, &handler), MPI_Errhandler_free(&handler);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Isend(values, 2, MPI_INT, rank, 0, comm, &requests[0]), MPI_Irecv(values + 2, 1, MPI_INT, rank, 0, comm, &requests[1]);
    FAILS(MPI_ERR_IN_STATUS, MPI_Waitall(2, requests, statuses));
    CHECK(statuses[0].MPI_ERROR == MPI_SUCCESS && statuses[1].MPI_ERROR == MPI_ERR_TRUNCATE && handled == 1);
    CHECK(MPI_Recv(values, 2, MPI_INT, rank, 0, comm, MPI_STATUS_IGNORE) == MPI_SUCCESS);

    MPI_Add_error_class(&class), MPI_Add_error_code(class, &code), MPI_Add_error_string(code, "out of cheese");
    MPI_Error_class(code, values), MPI_Comm_call_errhandler(comm, code);
    CHECK(*values == class && class > MPI_ERR_LASTCODE && says(code, "out of cheese") && handled == 2);
}

static void short_arrays(void) {
    enum { GUARD = -77 };
    int all[4] = {0, 1, 2, 0}, index[3] = {2, 4, 6}, edges[6] = {1, 2, 0, 2, 0, 1}, in[3] = {0, 1, 2};
    MPI_Comm grid, graph, distributed;
    MPI_Cart_create(WORLD, 3, (int[]){1, 3, 1}, all, 0, &grid);
    MPI_Graph_create(WORLD, 3, index, edges, 0, &graph);
    MPI_Dist_graph_create_adjacent(WORLD, 3, in, in, 3, all, all, MPI_INFO_NULL, 0, &distributed);
    for (int query = 0; query < 5; query++)
        for (int room = 0; room < 2; room++) {
            int out[4][8], arrays = (int[]){3, 1, 2, 1, 4}[query];
            for (int i = 0; i < 32; i++) out[i / 8][i % 8] = GUARD;
            if (query == 0) MPI_Cart_get(grid, room, out[0], out[1], out[2]);
            if (query == 1) MPI_Cart_coords(grid, rank, room, out[0]);
            if (query == 2) MPI_Graph_get(graph, room, room, out[0], out[1]);
            if (query == 3) MPI_Graph_neighbors(graph, rank, room, out[0]);
            if (query == 4) MPI_Dist_graph_neighbors(distributed, room, out[0], out[1], room, out[2], out[3]);
            for (int i = 0; i < 32; i++) CHECK((out[i / 8][i % 8] == GUARD) == (i % 8 >= room || i / 8 >= arrays));
        }
    MPI_Dist_graph_neighbors(distributed, 0, NULL, MPI_WEIGHTS_EMPTY, 3, all, MPI_UNWEIGHTED);

    MPI_Graph_create(WORLD, 3, (int[]){1, 2, 3}, (int[]){1, 2, 0}, 0, &graph);
    MPI_Comm_set_errhandler(graph, MPI_ERRORS_RETURN), MPI_Graph_neighbors(graph, rank, 1, all);
    CHECK(*all == (rank + 1) % 3);
    FAILS(MPI_ERR_TOPOLOGY, MPI_Neighbor_allgather(in, 1, MPI_INT, all, 1, MPI_INT, graph));
}

static void add_ints(void *in, void *inout, int *count, MPI_Datatype *type) {
    int bytes;
    MPI_Type_size(*type, &bytes);
    for (size_t i = 0; i < *count * bytes / sizeof(int); i++) ((int *)inout)[i] += ((int *)in)[i];
}

static void requests(void) {
    int a[3], b[4], flag, index, next = (rank + 1) % size, last = (rank + size - 1) % size;
    MPI_Request pair[2];
    MPI_Status status;
    MPI_Datatype two, spaced;
    MPI_Op add;
    MPI_Comm comm = lenient();
    MPI_Type_contiguous(2, MPI_INT, &two), MPI_Type_vector(2, 1, 2, MPI_INT, &spaced), MPI_Op_create(add_ints, 1, &add);
    MPI_Type_commit(&two), MPI_Type_commit(&spaced);

    /* Persistent collectives start in any order, see new data, and outlive what they were made of. */
    MPI_Allreduce_init(MPI_IN_PLACE, b, 2, two, add, comm, MPI_INFO_NULL, &pair[0]);
    MPI_Bcast_init(a, 1, spaced, 0, comm, MPI_INFO_NULL, &pair[1]);
    MPI_Type_free(&two), MPI_Op_free(&add), MPI_Comm_free(&comm);
    for (int round = 0; round < 3; round++) {
        a[0] = a[1] = a[2] = b[0] = b[1] = b[2] = b[3] = rank + round;
        MPI_Start(&pair[rank % 2]), MPI_Start(&pair[1 - rank % 2]);
        MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
        CHECK(a[0] == round && a[1] == rank + round && a[2] == round && b[3] == size * (size - 1) / 2 + size * round);
    }
    MPI_Waitany(2, pair, &index, &status);
    CHECK(index == MPI_UNDEFINED && status.MPI_SOURCE == MPI_ANY_SOURCE);
    MPI_Request_free(&pair[0]), MPI_Request_free(&pair[1]);

    MPI_Irecv(a, 1, spaced, MPI_ANY_SOURCE, 5, WORLD, pair), MPI_Request_get_status(*pair, &flag, &status);
    CHECK(!flag);
    MPI_Cancel(pair), MPI_Wait(pair, &status), MPI_Test_cancelled(&status, &flag);
    CHECK(flag);

    a[0] = a[2] = rank, pair[0] = MPI_REQUEST_NULL;
    MPI_Isendrecv_replace(a, 1, spaced, next, 6, last, 6, WORLD, &pair[1]);
    for (flag = 0; !flag;) MPI_Request_get_status_any(2, pair, &index, &flag, &status);
    CHECK(index == 1 && pair[1] != MPI_REQUEST_NULL && a[2] == last);
    MPI_Waitany(2, pair, &index, &status);
    CHECK(index == 1 && pair[1] == MPI_REQUEST_NULL && status.MPI_SOURCE == last && status.MPI_TAG == 6);

    MPI_Issend(&rank, 1, MPI_INT, next, 7, WORLD, pair), MPI_Test(pair, &flag, &status);
    CHECK(!flag);
    MPI_Request_free(pair), MPI_Barrier(WORLD), MPI_Recv(a, 1, MPI_INT, last, 7, WORLD, &status);
    CHECK(a[0] == last);
}

static void odd_buffers(void) {
    /* Absolute addresses. */
    static int first;
    double second = rank;
    MPI_Aint addresses[2];
    MPI_Datatype both, triple;
    MPI_Get_address(&first, &addresses[0]), MPI_Get_address(&second, &addresses[1]), first = rank;
    MPI_Type_create_struct(2, (int[]){1, 1}, addresses, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &both), MPI_Type_commit(&both);
    MPI_Bcast(MPI_BOTTOM, 1, both, 2, WORLD);
    CHECK(first == 2 && second == 2);

    /* Buffers that overlap, displacements below the base, and no buffer where there is no result. */
    int values[3] = {1, 2, 3}, sum = 0;
    MPI_Type_contiguous(3, MPI_INT, &triple), MPI_Type_commit(&triple);
    MPI_Allreduce(values, values, 1, triple, MPI_SUM, WORLD);
    CHECK(values[0] == 3 && values[2] == 9);
    values[rank] = rank, MPI_Allgather(values + rank, 1, MPI_INT, values, 1, MPI_INT, WORLD);
    CHECK(values[0] == 0 && values[1] == 1 && values[2] == 2);
    MPI_Allgatherv(&rank, 1, MPI_INT, values + 2, (int[]){1, 1, 1}, (int[]){0, -1, -2}, MPI_INT, WORLD);
    CHECK(values[0] == 2 && values[2] == 0);
    MPI_Exscan(&size, rank ? &sum : NULL, 1, MPI_INT, MPI_SUM, WORLD);
    CHECK(sum == rank * size);

    /* All the bits of a long double count, and a NaN wins. */
    long double fine[] = {rank ? 0x1p-63L : 1, rank == 1 ? NAN : -1};
    MPI_Allreduce(MPI_IN_PLACE, fine, 1, MPI_LONG_DOUBLE, MPI_SUM, WORLD);
    MPI_Allreduce(MPI_IN_PLACE, fine + 1, 1, MPI_LONG_DOUBLE, MPI_MIN, WORLD);
    CHECK(fine[0] == 1 + 0x1p-62L && isnan(fine[1]));
}

/* The operator gets each item whole, although no frame holds one. */
static void large_items(void) {
    enum { INTS = 300001 };
    static int values[2 * INTS];
    MPI_Datatype type;
    MPI_Op add;
    MPI_Type_contiguous(INTS, MPI_INT, &type), MPI_Type_commit(&type), MPI_Op_create(add_ints, 1, &add);
    for (int i = 0; i < 2 * INTS; i++) values[i] = i + rank;
    MPI_Allreduce(MPI_IN_PLACE, values, 2, type, add, WORLD);
    for (int i = 0; i < 2 * INTS; i++) CHECK(values[i] == 3 * i + 3);
}

static void large_counts(void) {
    MPI_Count count = (1LL << 31) + 8, found;
    int small;
    char *bytes = calloc(count, 1);
    MPI_Status status;
    if (rank == 0) bytes[count - 1] = 42, MPI_Send_c(bytes, count, MPI_CHAR, 1, 0, WORLD);
    if (rank != 1) return;
    MPI_Recv_c(bytes, count, MPI_CHAR, 0, 0, WORLD, &status);
    MPI_Get_count(&status, MPI_CHAR, &small), MPI_Get_count_c(&status, MPI_CHAR, &found);
    CHECK(bytes[count - 1] == 42 && small == MPI_UNDEFINED && found == count);
}

static int deleted;
static int on_delete(MPI_Comm comm, int key, void *value, void *state) {
    int finalized;
    MPI_Finalized(&finalized), deleted++;
    if (comm == MPI_COMM_SELF && !finalized && key != MPI_KEYVAL_INVALID) printf("%s %s\n", (char *)state, (char *)value);
    return MPI_SUCCESS;
}

static void environment(void) {
    int a, b, flag, key, *attribute;
    char text[MPI_MAX_LIBRARY_VERSION_STRING], *memory;
    MPI_Get_version(&a, &b), MPI_Initialized(&flag);
    CHECK(a == MPI_VERSION && b == MPI_SUBVERSION && flag);
    MPI_Abi_get_version(&a, &b), MPI_Is_thread_main(&flag);
    CHECK(a == 1 && b == 0 && flag);
    MPI_Get_processor_name(text, &a);
    CHECK(a > 0 && a == (int)strlen(text));
    double before = MPI_Wtime();
    CHECK(MPI_Wtick() > 0 && MPI_Wtime() >= before && MPI_Pcontrol(1, "more") == MPI_SUCCESS);
    MPI_Alloc_mem(100, MPI_INFO_NULL, &memory), memset(memory, 1, 100), MPI_Free_mem(memory);
    CHECK(MPI_Comm_fromint(MPI_Comm_toint(WORLD)) == WORLD && MPI_Type_toint(MPI_INT) == 0x209);

    MPI_Info info, copy;
    MPI_Info_create(&info), MPI_Info_set(info, "a", "1"), MPI_Info_set(info, "b", "old"), MPI_Info_set(info, "b", "newer");
    MPI_Info_dup(info, &copy), MPI_Info_free(&info), MPI_Info_delete(copy, "a"), MPI_Info_get_nkeys(copy, &a);
    b = 4, MPI_Info_get_string(copy, "b", &b, text, &flag);
    CHECK(a == 1 && flag && b == 6 && !strcmp(text, "new") && info == MPI_INFO_NULL);

    MPI_Comm comm = lenient(), twin;
    MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &attribute, &flag);
    CHECK(flag && *attribute >= 32767);
    MPI_Sendrecv(&rank, 1, MPI_INT, rank, *attribute, &a, 1, MPI_INT, rank, *attribute, WORLD, MPI_STATUS_IGNORE);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, on_delete, &key, "deleted");
    MPI_Comm_set_attr(comm, key, &a), MPI_Comm_set_attr(comm, key, &b), MPI_Comm_set_name(comm, "mine");
    MPI_Comm_dup(comm, &twin), MPI_Comm_get_attr(twin, key, &attribute, &flag), MPI_Comm_get_name(comm, text, &a);
    MPI_Comm_free(&comm), MPI_Comm_free(&twin);
    CHECK(flag && attribute == &b && deleted == 3 && !strcmp(text, "mine"));
    MPI_Comm_set_attr(MPI_COMM_SELF, key, "at the end"), MPI_Comm_free_keyval(&key);
}

static void *thread(void *argument) {
    int tag = (int)(intptr_t)argument, main;
    MPI_Group everyone;
    MPI_Comm comm;
    MPI_Comm_group(WORLD, &everyone), MPI_Comm_create_group(WORLD, everyone, tag, &comm), MPI_Is_thread_main(&main);
    for (int round = 0; round < 200; round++) {
        int values[3] = {tag, 0, round}, got[2];
        MPI_Datatype spaced;
        MPI_Request requests[3];
        MPI_Type_vector(2, 1, 2, MPI_INT, &spaced), MPI_Type_commit(&spaced);
        MPI_Isend(values, 1, spaced, (rank + 1) % size, tag, WORLD, &requests[0]), MPI_Type_free(&spaced);
        MPI_Irecv(got, 2, MPI_INT, MPI_ANY_SOURCE, tag, WORLD, &requests[1]);
        MPI_Iallreduce(&tag, &values[1], 1, MPI_INT, MPI_SUM, comm, &requests[2]);
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
        CHECK(!main && got[0] == tag && got[1] == round && values[1] == tag * size);
    }
    return NULL;
}

static void threads(void) {
    pthread_t all[4];
    int level;
    MPI_Query_thread(&level);
    CHECK(level == MPI_THREAD_MULTIPLE);
    for (intptr_t i = 0; i < 4; i++) pthread_create(&all[i], NULL, thread, (void *)((i + rank) % 4));
    for (int i = 0; i < 4; i++) pthread_join(all[i], NULL);
}

static void revoke(void) {
    MPI_Comm comm = lenient();
    MPI_Request request;
    MPI_Barrier_init(comm, MPI_INFO_NULL, &request), MPI_Barrier(WORLD);
    if (rank == 0) MPIX_Comm_revoke(comm);
    if (rank == 1) FAILS(MPIX_ERR_REVOKED, MPI_Recv(&rank, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE));
    if (rank == 2) {
        int code = MPI_Start(&request);
        FAILS(MPIX_ERR_REVOKED, code ? code : MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    int flag = ~(1 << rank);
    CHECK(MPIX_Comm_agree(comm, &flag) == MPI_SUCCESS && flag == ~7);
}

static void shrink(void) {
    int sum, flag = 3, lost;
    MPI_Comm survivors;
    MPI_Group gone;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN), MPIX_Comm_agree(WORLD, &flag);
    if (rank == 1) raise(SIGKILL);
    int code = MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    CHECK(code == MPIX_ERR_PROC_FAILED && says(code, "rank 1 died"));
    flag = rank ? 3 : 6;
    CHECK(MPIX_Comm_agree(WORLD, &flag) == MPIX_ERR_PROC_FAILED && flag == 2);
    MPIX_Comm_get_failed(WORLD, &gone), MPI_Group_size(gone, &lost);
    CHECK(lost == 1 && MPIX_Comm_shrink(WORLD, &survivors) == MPI_SUCCESS);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, survivors), MPI_Comm_size(survivors, &size);
    printf("%d survivors have the sum %d\n", size, sum);
}

static void fatal(void) { MPI_Bcast(&rank, 1, MPI_INT, rank == 1 ? size : 0, WORLD), MPI_Barrier(WORLD); }

static void give_up(void *in, void *inout, int *count, MPI_Datatype *type) {
    (void)in, (void)inout, (void)count, (void)type;
    printf("last words"), MPI_Abort(WORLD, 7);
}

static void abort_in_operator(void) {
    MPI_Op op;
    MPI_Op_create(give_up, 1, &op);
    MPI_Reduce(&size, &rank, 1, MPI_INT, op, 0, WORLD), MPI_Barrier(WORLD);
}

int main(int argc, char **argv) {
#define CASE(name) {#name, name}
    static const struct { const char *name; void (*run)(void); } CASES[] = {
        CASE(bad_handles), CASE(errors_reach_everyone), CASE(short_arrays), CASE(requests), CASE(odd_buffers),
        CASE(large_items), CASE(large_counts), CASE(environment), CASE(threads), CASE(revoke), CASE(shrink),
        CASE(fatal), CASE(abort_in_operator),
    };
    int level, found = 0;
    if (!strcmp(argv[1], "too_early")) MPI_Barrier(WORLD);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(WORLD, &rank), MPI_Comm_size(WORLD, &size);
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++)
        if (!strcmp(CASES[i].name, argv[1])) found = 1, CASES[i].run();
    CHECK(found && MPI_Finalize() == MPI_SUCCESS);
    return 0;
}
