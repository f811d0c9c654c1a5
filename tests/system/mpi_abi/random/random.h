/* Seeded random MPI calls, whose every result goes into a log that two libraries must agree on. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RANKS = 16, MAX_SLOTS = 32 };
/* Every random type holds a number of its base that divides this. */
enum { UNIT = 12 };

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* The communicator that calls are made on now. */
extern MPI_Comm comm;
extern int rank, size;

/* Below `limit`: the same on all ranks of `comm`, on this rank alone, or a function of `key`. */
int shared(int limit);
int own(int limit);
int keyed(int key, int limit);
void shuffle(int *values, int count, int (*random)(int));

void note(const char *format, ...);
void note_list(const char *name, const int *values, int count);
void note_bytes(const void *bytes, size_t length);

/* Memory and types that last until the step is over. */
void *scratch(size_t bytes);
MPI_Datatype kept(MPI_Datatype type);

/* A committed type of `items` of `base`, whose data does not overlap and lies within its bounds. */
typedef struct { MPI_Datatype handle; int items; } Type;
MPI_Datatype random_base(void);
Type random_type(MPI_Datatype base);

/* Random bytes for `count` items, between guards. */
typedef struct { char *start, *memory; size_t bytes; } Buffer;
Buffer buffer_for(MPI_Datatype type, int count);
void note_buffer(Buffer buffer);

/* Mostly a few, sometimes none, and now and then enough for several segments. */
int random_units(void);

void complete(MPI_Request *request);

/* Makes a collective in a random form. Ranks may differ in whether they use large counts. */
#define IN_FORM(form, Name, name, large, ...)                                 \
    do {                                                                      \
        MPI_Request request;                                                  \
        if (form == 0) {                                                      \
            MPI_##Name##large(__VA_ARGS__);                                   \
        } else if (form == 1) {                                               \
            MPI_I##name##large(__VA_ARGS__, &request), complete(&request);    \
        } else {                                                              \
            MPI_##Name##_init##large(__VA_ARGS__, MPI_INFO_NULL, &request);   \
            MPI_Start(&request), complete(&request);                          \
            MPI_Request_free(&request);                                       \
        }                                                                     \
    } while (0)

/* `ARGUMENTS` is a macro that takes the suffix of the lists to use. */
#define VARIED(Name, name, ARGUMENTS)                                         \
    do {                                                                      \
        int form = shared(3);                                                 \
        note("%s in form %d", #Name, form);                                   \
        if (own(2)) IN_FORM(form, Name, name, _c, ARGUMENTS(_c));             \
        else IN_FORM(form, Name, name, , ARGUMENTS());                        \
    } while (0)

#define REGULAR(Name, name, ...)                                              \
    do {                                                                      \
        int form = shared(3);                                                 \
        note("%s in form %d", #Name, form);                                   \
        if (own(2)) IN_FORM(form, Name, name, _c, __VA_ARGS__);               \
        else IN_FORM(form, Name, name, , __VA_ARGS__);                        \
    } while (0)

void step_datatype(void), step_distributed_array(void);
void step_regular(void), step_varied(void), step_neighbors(MPI_Comm topology, int in, const int *sources, int out, const int *destinations);
void step_reduction(void), step_messages(void), step_sendrecv(void);
void step_groups(void), step_grid(void), step_graph(void), step_distributed_graph(void);
MPI_Comm random_communicator(void);
