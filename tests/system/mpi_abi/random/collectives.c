/* The collectives that move data. Each buffer on each rank has its own datatype. */
#include "random.h"

/* One buffer, with the arguments that describe it in every kind of call. */
typedef struct {
    Buffer buffer;
    char *start;
    MPI_Datatype type, types[MAX_SLOTS];
    int count, counts[MAX_SLOTS], places[MAX_SLOTS], bytes[MAX_SLOTS];
    MPI_Count counts_c[MAX_SLOTS];
    MPI_Aint places_c[MAX_SLOTS], bytes_c[MAX_SLOTS];
} Side;

static Side regular(MPI_Datatype base, int units, int blocks) {
    Type type = random_type(base);
    Side side = {.type = type.handle, .count = units * UNIT / type.items};
    side.buffer = buffer_for(side.type, side.count * blocks), side.start = side.buffer.start;
    return side;
}

/* Blocks in any order, with gaps. With `each`, every block has its own type. */
static Side varied(MPI_Datatype base, const int *units, int blocks, int each) {
    Type type = random_type(base);
    Side side = {.type = type.handle};
    int order[MAX_SLOTS], items = 0, bytes = 0;
    shuffle(order, blocks, own);
    for (int *block = order; block < order + blocks; block++) {
        MPI_Aint lb, extent;
        if (each) type = random_type(base);
        MPI_Type_get_extent(type.handle, &lb, &extent);
        int count = units[*block] * UNIT / type.items;
        items += own(2), bytes += 16 * own(2);
        side.types[*block] = type.handle, side.counts_c[*block] = side.counts[*block] = count;
        side.places_c[*block] = side.places[*block] = items, side.bytes_c[*block] = side.bytes[*block] = bytes - lb;
        items += count, bytes += count * extent;
    }
    side.buffer = each ? buffer_for(MPI_BYTE, bytes) : buffer_for(side.type, items), side.start = side.buffer.start;
    return side;
}

#define ONE(side) side.start, side.count, side.type
#define V(side, large) side.start, side.counts##large, side.places##large, side.type
#define W(side, large) side.start, side.counts##large, side.bytes##large, side.types

void step_regular(void) {
    MPI_Datatype base = random_base();
    int units = random_units(), root = shared(size), kind = shared(6), in_place = shared(3) == 0;
    Side one = regular(base, units, kind == 4 ? size : 1), all = regular(base, units, size);
    if (in_place && (kind >= 3 || (kind > 0 && rank == root))) one.start = MPI_IN_PLACE;
    note("%d units, root %d, in place %d", units, root, in_place);
    if (kind == 0) REGULAR(Bcast, bcast, ONE(one), root, comm);
    if (kind == 1) REGULAR(Gather, gather, ONE(one), ONE(all), root, comm);
    if (kind == 2) REGULAR(Scatter, scatter, ONE(all), ONE(one), root, comm);
    if (kind == 3) REGULAR(Allgather, allgather, ONE(one), ONE(all), comm);
    if (kind == 4) REGULAR(Alltoall, alltoall, ONE(one), ONE(all), comm);
    if (kind == 5) {
        int form = shared(3);
        IN_FORM(form, Barrier, barrier, , comm);
    }
    note_buffer(one.buffer), note_buffer(all.buffer);
}

static int units_between(int from, int to, int limit) { return keyed(from * MAX_RANKS + to, limit); }

void step_varied(void) {
    MPI_Datatype base = random_base();
    int limit = random_units() + 1, root = shared(size), kind = shared(5), in_place = shared(3) == 0;
    int sent[MAX_RANKS], received[MAX_RANKS];
    for (int peer = 0; peer < size; peer++) {
        sent[peer] = units_between(rank, peer, limit), received[peer] = units_between(peer, rank, limit);
        if (in_place && peer < rank) sent[peer] = received[peer];
        if (in_place) received[peer] = sent[peer];
        if (kind < 3) received[peer] = units_between(peer, 0, limit);
    }
    Side one = kind < 3 ? regular(base, received[rank], 1) : varied(base, sent, size, kind == 4);
    Side all = varied(base, received, size, kind == 4);
    if (in_place && (kind >= 2 || rank == root)) one.start = MPI_IN_PLACE;
    note("under %d units, root %d, in place %d", limit, root, in_place);
#define GATHERV(large) ONE(one), V(all, large), root, comm
#define SCATTERV(large) V(all, large), ONE(one), root, comm
#define ALLGATHERV(large) ONE(one), V(all, large), comm
#define ALLTOALLV(large) V(one, large), V(all, large), comm
#define ALLTOALLW(large) W(one, large), W(all, large), comm
    if (kind == 0) VARIED(Gatherv, gatherv, GATHERV);
    if (kind == 1) VARIED(Scatterv, scatterv, SCATTERV);
    if (kind == 2) VARIED(Allgatherv, allgatherv, ALLGATHERV);
    if (kind == 3) VARIED(Alltoallv, alltoallv, ALLTOALLV);
    if (kind == 4) VARIED(Alltoallw, alltoallw, ALLTOALLW);
    note_buffer(one.buffer), note_buffer(all.buffer);
}

void step_neighbors(MPI_Comm comm, int in, const int *sources, int out, const int *destinations) {
    MPI_Datatype base = random_base();
    int units = random_units(), kind = shared(5), sent[MAX_SLOTS], received[MAX_SLOTS], self;
    MPI_Comm_rank(comm, &self);
    for (int slot = 0; slot < out; slot++) sent[slot] = units_between(self, destinations[slot], units + 1);
    for (int slot = 0; slot < in; slot++) received[slot] = units_between(sources[slot], kind == 2 ? 0 : self, units + 1);
    Side one = kind < 2 ? regular(base, units, kind ? out : 1)
               : kind == 2 ? regular(base, units_between(self, 0, units + 1), 1)
                           : varied(base, sent, out, kind == 4);
    Side all = kind < 2 ? regular(base, units, in) : varied(base, received, in, kind == 4);
#define NEIGHBOR_W(large) one.start, one.counts##large, one.bytes_c, one.types, all.start, all.counts##large, all.bytes_c, all.types, comm
    if (kind == 0) REGULAR(Neighbor_allgather, neighbor_allgather, ONE(one), ONE(all), comm);
    if (kind == 1) REGULAR(Neighbor_alltoall, neighbor_alltoall, ONE(one), ONE(all), comm);
    if (kind == 2) VARIED(Neighbor_allgatherv, neighbor_allgatherv, ALLGATHERV);
    if (kind == 3) VARIED(Neighbor_alltoallv, neighbor_alltoallv, ALLTOALLV);
    if (kind == 4) VARIED(Neighbor_alltoallw, neighbor_alltoallw, NEIGHBOR_W);
    note_buffer(one.buffer), note_buffer(all.buffer);
}
