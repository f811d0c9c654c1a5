/* random SEED STEPS FOLDER: writes each rank's log to FOLDER/RANK. */
#include <stdarg.h>
#include <stdint.h>

#include "random.h"

MPI_Comm comm;
int rank, size;

static FILE *log_file;
static uint64_t step_seed, shared_state, own_state;
static void *memories[1024];
static MPI_Datatype types[1024];
static int memory_count, type_count;

static uint64_t mix(uint64_t x) {
    for (int round = 0; round < 3; round++) x = (x ^ x >> 29) * 0x9e3779b97f4a7c15u + 1;
    return x ^ x >> 32;
}

int shared(int limit) { return mix(shared_state++) % limit; }
int own(int limit) { return mix(own_state++) % limit; }
int keyed(int key, int limit) { return mix(mix(~step_seed) + key) % limit; }

void shuffle(int *values, int count, int (*random)(int)) {
    for (int i = 0; i < count; i++) {
        int j = random(i + 1);
        values[i] = j < i ? values[j] : i, values[j] = i;
    }
}

void note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(log_file, format, arguments), fputc('\n', log_file), fflush(log_file);
    va_end(arguments);
}

void note_list(const char *name, const int *values, int count) {
    for (int i = 0; i < count; i++) fprintf(log_file, "%d ", values[i]);
    note("are the %s", name);
}

void note_bytes(const void *bytes, size_t length) {
    uint64_t digest = 0;
    for (size_t i = 0; i < length; i++) digest = digest * 1000003 + ((const unsigned char *)bytes)[i];
    note("%zu bytes: %016lx", length, (unsigned long)digest);
}

void *scratch(size_t bytes) { return memories[memory_count++] = calloc(bytes + 1, 1); }
MPI_Datatype kept(MPI_Datatype type) { return types[type_count++] = type; }

Buffer buffer_for(MPI_Datatype type, int count) {
    enum { GUARD = 64 };
    MPI_Aint lb, extent;
    MPI_Type_get_extent(type, &lb, &extent);
    Buffer buffer = {.bytes = count * extent + 2 * GUARD};
    buffer.memory = scratch(buffer.bytes), buffer.start = buffer.memory + GUARD - lb;
    uint32_t noise = own(1 << 30);
    for (size_t i = 0; i < buffer.bytes; i++) buffer.memory[i] = (noise = noise * 1664525 + 1013904223) >> 24;
    return buffer;
}

void note_buffer(Buffer buffer) { note_bytes(buffer.memory, buffer.bytes); }

int random_units(void) { return shared(12) ? shared(5) : shared(900); }

void complete(MPI_Request *request) {
    int done = 0, index, way = own(4);
    while (!done) {
        if (way == 0) done = MPI_Wait(request, MPI_STATUS_IGNORE) == MPI_SUCCESS;
        if (way == 1) done = MPI_Waitany(1, request, &index, MPI_STATUS_IGNORE) == MPI_SUCCESS;
        if (way == 2) MPI_Test(request, &done, MPI_STATUS_IGNORE);
        /* Not MPI_Testall, in which MPICH refuses a persistent collective. */
        if (way == 3) MPI_Testany(1, request, &index, &done, MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv) {
    static void (*const steps[])(void) = {
        step_regular, step_regular,  step_varied,   step_varied, step_reduction, step_reduction,
        step_reduction, step_messages, step_sendrecv, step_grid,   step_graph,     step_distributed_graph,
        step_groups,  step_datatype, step_distributed_array,
    };
    int world_rank, length;
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Get_library_version(text, &length);
    if (world_rank == 0) printf("%.5s\n", text);
    snprintf(text, sizeof text, "%s/%d", argv[3], world_rank);
    log_file = fopen(text, "w");

    for (int step = 0; step < atoi(argv[2]); step++) {
        step_seed = mix(mix(atoi(argv[1])) + step);
        shared_state = step_seed, own_state = mix(step_seed + world_rank);
        note("step %d", step);
        comm = MPI_COMM_WORLD;
        MPI_Comm_rank(comm, &rank), MPI_Comm_size(comm, &size);
        if (shared(4) == 0 && (comm = random_communicator()) == MPI_COMM_NULL) continue;
        MPI_Comm_rank(comm, &rank), MPI_Comm_size(comm, &size);
        note("rank %d of %d", rank, size);

        steps[shared(COUNT_OF(steps))]();

        if (comm != MPI_COMM_WORLD) MPI_Comm_free(&comm);
        while (memory_count) free(memories[--memory_count]);
        while (type_count) MPI_Type_free(&types[--type_count]);
    }
    note("the end");
    return MPI_Finalize();
}
