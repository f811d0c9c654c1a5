/* Values are small whole numbers, so that every order of combining them gives the same result. */
#include <complex.h>
#include <stdint.h>

#include "random.h"

/* Writes an item from two numbers, and reads it back as two. Padding is no part of a result. */
typedef struct {
    void (*put)(void *item, int a, int b);
    void (*get)(const void *item, double *two);
} Access;

#define ACCESS(name, type, value, first, second)                                                    \
    typedef type name##_item;                                                                       \
    static void put_##name(void *item, int a, int b) { (void)b, *(name##_item *)item = value; }     \
    static void get_##name(const void *item, double *two) {                                         \
        name##_item x = *(const name##_item *)item;                                                 \
        two[0] = (double)(first) + 0.0, two[1] = (double)(second) + 0.0;                            \
    }                                                                                               \
    static const Access name = {put_##name, get_##name};
#define NUMBER(name, type) ACCESS(name, type, a, x, x & 0xffff)
#define REAL(name, type) ACCESS(name, type, a, x, 0)
#define COMPLEX(name, type) ACCESS(name, type complex, a + b * I, creall(x), cimagl(x))
#define PAIR(name, type) ACCESS(name, struct { type value; int index; }, ((name##_item){a, b}), x.value, x.index)

NUMBER(i8, int8_t) NUMBER(u8, uint8_t) NUMBER(i16, int16_t) NUMBER(u16, uint16_t)
NUMBER(i32, int32_t) NUMBER(u32, uint32_t) NUMBER(i64, int64_t) NUMBER(u64, uint64_t)
REAL(f32, float) REAL(f64, double) REAL(extended, long double) REAL(truth, _Bool)
COMPLEX(c32, float) COMPLEX(c64, double) COMPLEX(c_extended, long double)
PAIR(short_int, short) PAIR(int_int, int) PAIR(long_int, long)
PAIR(float_int, float) PAIR(double_int, double) PAIR(extended_int, long double)

static const MPI_Op OPS[] = {MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX,  MPI_BAND,   MPI_BOR,
                             MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR, MPI_MINLOC, MPI_MAXLOC};
enum { FIRST_LOGICAL = 7, FIRST_LOCATED = 10 };

/* Each type has a range of `OPS`. */
static const struct { MPI_Datatype type; const Access *access; int from, to; } TYPES[] = {
    {MPI_SIGNED_CHAR, &i8, 0, 10}, {MPI_UNSIGNED_CHAR, &u8, 0, 10}, {MPI_INT8_T, &i8, 0, 10}, {MPI_UINT8_T, &u8, 0, 10},
    {MPI_SHORT, &i16, 0, 10}, {MPI_UNSIGNED_SHORT, &u16, 0, 10}, {MPI_INT16_T, &i16, 0, 10}, {MPI_UINT16_T, &u16, 0, 10},
    {MPI_INT, &i32, 0, 10}, {MPI_UNSIGNED, &u32, 0, 10}, {MPI_INT32_T, &i32, 0, 10}, {MPI_UINT32_T, &u32, 0, 10},
    {MPI_LONG, &i64, 0, 10}, {MPI_UNSIGNED_LONG, &u64, 0, 10}, {MPI_INT64_T, &i64, 0, 10}, {MPI_UINT64_T, &u64, 0, 10},
    {MPI_LONG_LONG, &i64, 0, 10}, {MPI_UNSIGNED_LONG_LONG, &u64, 0, 10},
    {MPI_AINT, &i64, 0, 7}, {MPI_COUNT, &i64, 0, 7}, {MPI_OFFSET, &i64, 0, 7},
    {MPI_FLOAT, &f32, 0, 4}, {MPI_DOUBLE, &f64, 0, 4}, {MPI_LONG_DOUBLE, &extended, 0, 4},
    {MPI_C_FLOAT_COMPLEX, &c32, 0, 2}, {MPI_C_DOUBLE_COMPLEX, &c64, 0, 2}, {MPI_C_LONG_DOUBLE_COMPLEX, &c_extended, 0, 2},
    {MPI_BYTE, &u8, 4, 7}, {MPI_C_BOOL, &truth, 7, 10},
    {MPI_SHORT_INT, &short_int, 10, 12}, {MPI_2INT, &int_int, 10, 12}, {MPI_LONG_INT, &long_int, 10, 12},
    {MPI_FLOAT_INT, &float_int, 10, 12}, {MPI_DOUBLE_INT, &double_int, 10, 12}, {MPI_LONG_DOUBLE_INT, &extended_int, 10, 12},
};

/* The product of 2x2 matrices, which does not commute. Their entries are evenly spaced. */
static void multiply_c(void *in, void *inout, MPI_Count *count, MPI_Datatype *type) {
    MPI_Aint lb, extent, first, span;
    MPI_Type_get_extent(*type, &lb, &extent), MPI_Type_get_true_extent(*type, &first, &span);
    int s = (span / sizeof(unsigned) - 1) / 3;
    for (MPI_Count i = 0; i < *count; i++) {
        unsigned *a = (unsigned *)((char *)in + first + i * extent), *b = (unsigned *)((char *)inout + first + i * extent);
        unsigned product[] = {a[0] * b[0] + a[s] * b[2 * s], a[0] * b[s] + a[s] * b[3 * s],
                              a[2 * s] * b[0] + a[3 * s] * b[2 * s], a[2 * s] * b[s] + a[3 * s] * b[3 * s]};
        for (int entry = 0; entry < 4; entry++) b[entry * s] = product[entry];
    }
}

static void multiply(void *in, void *inout, int *count, MPI_Datatype *type) {
    multiply_c(in, inout, &(MPI_Count){*count}, type);
}

static MPI_Datatype matrix(void) {
    MPI_Datatype type;
    MPI_Type_vector(4, 1, 1 + shared(2), MPI_UNSIGNED, &type);
    MPI_Type_create_hindexed_block(1, 1, &(MPI_Aint){4 * shared(3)}, kept(type), &type);
    MPI_Type_commit(&type);
    return kept(type);
}

void step_reduction(void) {
    int count = random_units() * 7, root = shared(size), kind = shared(7), in_place = shared(3) == 0;
    int entry = shared(COUNT_OF(TYPES)), number = TYPES[entry].from + shared(TYPES[entry].to - TYPES[entry].from);
    const Access *access = shared(4) ? TYPES[entry].access : NULL;
    MPI_Datatype type = access ? TYPES[entry].type : matrix();
    MPI_Op op = OPS[number];
    if (!access) own(2) ? MPI_Op_create(multiply, 0, &op) : MPI_Op_create_c(multiply_c, 0, &op);
    note("%d of type %d, operator %d, root %d, in place %d", count, access ? entry : -1, number, root, in_place);

    int counts[MAX_RANKS], inputs = 0;
    MPI_Count counts_c[MAX_RANKS];
    for (int peer = 0; peer < size; peer++) inputs += counts_c[peer] = counts[peer] = kind == 5 ? shared(count + 1) : count;
    if (kind != 4 && kind != 5) inputs = count;
    Buffer in = buffer_for(type, inputs), out = buffer_for(type, inputs);
    MPI_Aint lb, extent;
    MPI_Type_get_extent(type, &lb, &extent);
    /* A library may or may not turn a lone truth into 1. */
    int truths = number >= FIRST_LOGICAL && number < FIRST_LOCATED && (size == 1 || kind == 2 || kind == 3);
    for (int i = 0; access && i < 2 * inputs; i++) {
        int a = truths ? own(2) : own(5) - 2, b = own(5) - 2;
        access->put((i % 2 ? in : out).start + i / 2 * extent, a, b);
    }

    void *from = in_place && kind != 6 && (kind != 0 || rank == root) ? MPI_IN_PLACE : in.start;
#define REDUCE_SCATTER(large) from, out.start, counts##large, type, op, comm
    if (kind == 0) REGULAR(Reduce, reduce, from, out.start, count, type, op, root, comm);
    if (kind == 1) REGULAR(Allreduce, allreduce, from, out.start, count, type, op, comm);
    if (kind == 2) REGULAR(Scan, scan, from, out.start, count, type, op, comm);
    if (kind == 3) REGULAR(Exscan, exscan, from, out.start, count, type, op, comm);
    if (kind == 4) REGULAR(Reduce_scatter_block, reduce_scatter_block, from, out.start, count, type, op, comm);
    if (kind == 5) VARIED(Reduce_scatter, reduce_scatter, REDUCE_SCATTER);
    if (kind == 6) MPI_Reduce_local(from, out.start, count, type, op);

    int outputs = (kind == 0 && rank != root) || (kind == 3 && rank == 0) ? 0 : counts[rank];
    double *values = scratch(2 * outputs * sizeof *values);
    for (int i = 0; access && i < outputs; i++) access->get(out.start + i * extent, values + 2 * i);
    if (access) note_bytes(values, 2 * outputs * sizeof *values);
    else note_bytes(out.start + lb, outputs * extent), MPI_Op_free(&op);
    note_buffer(in);
}
