#include <stddef.h>

#include "random.h"

MPI_Datatype random_base(void) {
    MPI_Datatype bases[] = {MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE, MPI_C_DOUBLE_COMPLEX}, mixed;
    if (shared(5)) return bases[shared(COUNT_OF(bases))];
    struct fields { char a; double b[2]; int c; };
    MPI_Aint offsets[] = {offsetof(struct fields, a), offsetof(struct fields, b), offsetof(struct fields, c)};
    MPI_Type_create_struct(3, (int[]){1, 2, 1}, offsets, (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE, MPI_INT}, &mixed);
    MPI_Type_commit(&mixed);
    return kept(mixed);
}

static int divisor(int of) {
    for (;;) {
        int candidate = 1 + own(of);
        if (of % candidate == 0) return candidate;
    }
}

/* `count` blocks of `length` items of `old`, by any constructor. */
static MPI_Datatype wrap(MPI_Datatype old, int count, int length) {
    MPI_Datatype type, olds[UNIT];
    MPI_Aint lb, extent, bytes[UNIT];
    MPI_Count large_lengths[UNIT], large_places[UNIT];
    int order[UNIT], lengths[UNIT], places[UNIT], gap = own(3), start = own(5) - 2;
    int stride = own(4) ? length + gap : -length - gap;
    MPI_Type_get_extent(old, &lb, &extent);
    shuffle(order, count, own);
    for (int i = 0; i < count; i++) {
        large_lengths[i] = lengths[i] = length, olds[i] = old;
        large_places[i] = places[i] = start + order[i] * (length + gap), bytes[i] = places[i] * extent;
    }
    /* An array's bounds begin at 0, wherever those of its items do. */
    switch (own(lb == 0 ? 12 : 11)) {
    case 0: MPI_Type_contiguous(count * length, old, &type); break;
    case 1: MPI_Type_vector(count, length, stride, old, &type); break;
    case 2: MPI_Type_vector_c(count, length, stride, old, &type); break;
    case 3: MPI_Type_create_hvector(count, length, stride * extent, old, &type); break;
    case 4: MPI_Type_indexed(count, lengths, places, old, &type); break;
    case 5: MPI_Type_indexed_c(count, large_lengths, large_places, old, &type); break;
    case 6: MPI_Type_create_hindexed(count, lengths, bytes, old, &type); break;
    case 7: MPI_Type_create_indexed_block(count, length, places, old, &type); break;
    case 8: MPI_Type_create_hindexed_block(count, length, bytes, old, &type); break;
    case 9: MPI_Type_create_struct(count, lengths, bytes, olds, &type); break;
    case 10:
        MPI_Type_contiguous(count * length, old, &type);
        MPI_Type_create_resized(kept(type), lb - 16 * gap, count * length * extent + 32 * gap, &type);
        break;
    default: {
        int sizes[] = {count + gap, length + 1}, starts[] = {own(gap + 1), own(2)};
        MPI_Type_create_subarray(2, sizes, (int[]){count, length}, starts, own(2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN, old, &type);
    }
    }
    if (own(8) == 0) MPI_Type_dup(kept(type), &type);
    return kept(type);
}

Type random_type(MPI_Datatype base) {
    Type type = {base, 1};
    for (int depth = own(4); depth > 0; depth--) {
        int count = divisor(UNIT / type.items), length = divisor(UNIT / type.items / count);
        type = (Type){wrap(type.handle, count, length), type.items * count * length};
    }
    MPI_Type_commit(&type.handle);
    return type;
}

/* Its measures, and what packing and unpacking do. */
static void examine(MPI_Datatype type, int count) {
    MPI_Aint lb, extent;
    int bytes, room, position = 3;
    MPI_Type_size(type, &bytes);
    MPI_Type_get_extent(type, &lb, &extent);
    note("size %d, extent %ld from %ld", bytes, (long)extent, (long)lb);

    Buffer from = buffer_for(type, count), into = buffer_for(type, count);
    MPI_Pack_size(count, type, comm, &room);
    char *packed = scratch(room += position);
    MPI_Pack(from.start, count, type, packed, room, &position, comm);
    note_bytes(packed, position);
    position = 3;
    MPI_Unpack(packed, room, &position, into.start, count, type, comm);
    note_buffer(into);
}

void step_datatype(void) {
    MPI_Datatype base = random_base();
    for (int i = 0; i < 8; i++) {
        Type type = random_type(base);
        MPI_Aint lb, extent;
        examine(type.handle, own(4));
        /* Not for distributed arrays, whose empty blocks MPICH counts as data. */
        MPI_Type_get_true_extent(type.handle, &lb, &extent), note("data %ld from %ld", (long)extent, (long)lb);
    }
}

void step_distributed_array(void) {
    int dimensions = 1 + own(3), sizes[3], kinds[3], blocks[3], grid[3], ranks = 1;
    for (int d = 0; d < dimensions; d++) {
        kinds[d] = (int[]){MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC}[own(3)];
        sizes[d] = 1 + own(14), ranks *= grid[d] = kinds[d] == MPI_DISTRIBUTE_NONE ? 1 : 1 + own(3);
        int least = kinds[d] == MPI_DISTRIBUTE_BLOCK ? (sizes[d] + grid[d] - 1) / grid[d] : 1;
        blocks[d] = own(2) ? MPI_DISTRIBUTE_DFLT_DARG : least + own(3);
    }
    note_list("sizes", sizes, dimensions), note_list("kinds", kinds, dimensions);
    note_list("blocks", blocks, dimensions), note_list("ranks", grid, dimensions);
    for (int member = 0, order = own(2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN; member < ranks; member++) {
        MPI_Datatype type;
        MPI_Type_create_darray(ranks, member, dimensions, sizes, kinds, blocks, grid, order, MPI_INT, &type);
        MPI_Type_commit(&type);
        examine(kept(type), 2);
    }
}
