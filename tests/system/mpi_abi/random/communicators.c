/* Groups, communicators and topologies. */
#include "random.h"

static MPI_Group random_group(void) {
    MPI_Group all, group;
    int ranks[MAX_RANKS], count = shared(size + 1), way = shared(4), first = shared(size), last = shared(size);
    int range[1][3] = {{first, last, (first <= last ? 1 : -1) * (1 + shared(3))}};
    shuffle(ranks, size, shared);
    MPI_Comm_group(comm, &all);
    if (way == 0) MPI_Group_incl(all, count, ranks, &group);
    if (way == 1) MPI_Group_excl(all, count, ranks, &group);
    if (way == 2) MPI_Group_range_incl(all, 1, range, &group);
    if (way == 3) MPI_Group_range_excl(all, 1, range, &group);
    MPI_Group_free(&all);
    return group;
}

static void note_group(MPI_Group group) {
    MPI_Group world;
    int count, position, likeness, ranks[MAX_RANKS + 1], members[MAX_RANKS + 1];
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_size(group, &count), MPI_Group_rank(group, &position), MPI_Group_compare(group, world, &likeness);
    for (int i = 0; i <= count; i++) ranks[i] = i < count ? i : MPI_PROC_NULL;
    MPI_Group_translate_ranks(group, count + 1, ranks, world, members);
    note_list("members", members, count + 1), note("at %d, likeness %d", position, likeness);
    MPI_Group_free(&world);
}

void step_groups(void) {
    MPI_Group groups[5] = {random_group()};
    groups[1] = random_group();
    MPI_Group_union(groups[0], groups[1], &groups[2]);
    MPI_Group_intersection(groups[0], groups[1], &groups[3]);
    MPI_Group_difference(groups[0], groups[1], &groups[4]);
    for (int i = 0; i < COUNT_OF(groups); i++) note_group(groups[i]), MPI_Group_free(&groups[i]);
}

MPI_Comm random_communicator(void) {
    MPI_Comm made;
    MPI_Request request;
    MPI_Group group = random_group();
    int way = shared(6), colour = own(6), key = own(5) - 2, likeness;
    note("communicator %d", way);
    if (way == 0) MPI_Comm_dup(comm, &made);
    if (way == 1) MPI_Comm_idup(comm, &made, &request), complete(&request);
    if (way == 2) MPI_Comm_split(comm, colour ? colour % 2 : MPI_UNDEFINED, key, &made);
    if (way == 3) MPI_Comm_split_type(comm, colour ? MPI_COMM_TYPE_SHARED : MPI_UNDEFINED, key, MPI_INFO_NULL, &made);
    if (way == 4) MPI_Comm_create(comm, group, &made);
    if (way == 5) MPI_Comm_create_group(comm, group, shared(3), &made);
    MPI_Group_free(&group);
    if (made == MPI_COMM_NULL) return made;
    MPI_Comm_compare(comm, made, &likeness), note("likeness %d", likeness);
    MPI_Comm_group(made, &group), note_group(group), MPI_Group_free(&group);
    return made;
}

/* Sometimes a duplicate, which must have the same topology. */
static MPI_Comm perhaps_duplicated(MPI_Comm topology) {
    MPI_Comm used = topology;
    int kind;
    if (shared(3) == 0) MPI_Comm_dup(topology, &used), MPI_Comm_free(&topology);
    MPI_Topo_test(used, &kind), note("topology %d", kind);
    return used;
}

void step_grid(void) {
    int dimensions = 1 + shared(3), dims[3] = {0}, periods[3], keep[3], coords[3], slots[6], found;
    for (int d = 0; d < dimensions; d++) periods[d] = shared(2), keep[d] = d == 0 || shared(2);
    MPI_Dims_create(size - shared(size > 1 ? 2 : 1), dimensions, dims);
    MPI_Comm grid, slice;
    MPI_Cart_create(comm, dimensions, dims, periods, 0, &grid);
    if (grid == MPI_COMM_NULL) return;
    grid = perhaps_duplicated(grid);
    MPI_Cartdim_get(grid, &dimensions), MPI_Cart_get(grid, dimensions, dims, periods, coords);
    note_list("extents", dims, dimensions), note_list("periods", periods, dimensions), note_list("coordinates", coords, dimensions);
    for (int d = 0; d < dimensions; d++) {
        MPI_Cart_shift(grid, d, own(7) - 3, &slots[0], &slots[1]), note_list("shifted", slots, 2);
        coords[d] += periods[d] * (own(9) - 4);
    }
    MPI_Cart_rank(grid, coords, &found), MPI_Cart_coords(grid, found, dimensions, coords), note_list("wrapped", coords, dimensions);
    for (int d = 0; d < dimensions; d++) MPI_Cart_shift(grid, d, 1, &slots[2 * d], &slots[2 * d + 1]);
    step_neighbors(grid, 2 * dimensions, slots, 2 * dimensions, slots);

    MPI_Cart_sub(grid, keep, &slice);
    MPI_Cartdim_get(slice, &dimensions), MPI_Cart_get(slice, dimensions, dims, periods, coords);
    note_list("slice's extents", dims, dimensions), note_list("coordinates there", coords, dimensions);
    MPI_Comm_free(&slice), MPI_Comm_free(&grid);
}

/* How many edges lead from one rank to another, which may be the same. */
static int edges_between(int from, int to) { return keyed(1000 + from * MAX_RANKS + to, 2); }

void step_graph(void) {
    int nodes = size - shared(size > 1 ? 2 : 1), index[MAX_RANKS], edges[MAX_RANKS * MAX_RANKS], count = 0, neighbors[MAX_SLOTS];
    for (int from = 0; from < nodes; index[from++] = count)
        for (int to = nodes - 1; to >= 0; to--)
            if (edges_between(from, to) || edges_between(to, from)) edges[count++] = to;
    MPI_Comm graph;
    MPI_Graph_create(comm, nodes, index, edges, 0, &graph);
    if (graph == MPI_COMM_NULL) return;
    graph = perhaps_duplicated(graph);
    memset(index, 0, sizeof index), memset(edges, 0, sizeof edges);
    MPI_Graphdims_get(graph, &nodes, &count), MPI_Graph_get(graph, nodes, count, index, edges);
    note_list("totals", index, nodes), note_list("edges", edges, count);
    MPI_Graph_neighbors_count(graph, rank, &count), MPI_Graph_neighbors(graph, rank, count, neighbors);
    note_list("neighbors", neighbors, count);
    step_neighbors(graph, count, neighbors, count, neighbors);
    MPI_Comm_free(&graph);
}

void step_distributed_graph(void) {
    int in = 0, out = 0, weighted = shared(2), adjacent = shared(3);
    int sources[MAX_SLOTS], destinations[MAX_SLOTS], in_weights[MAX_SLOTS], out_weights[MAX_SLOTS];
    for (int peer = size - 1; peer >= 0; peer--) {
        if (edges_between(peer, rank)) in_weights[in] = 10 * peer + rank, sources[in++] = peer;
        if (edges_between(rank, peer)) out_weights[out] = 10 * rank + peer, destinations[out++] = peer;
    }
    int *given_in = weighted ? in_weights : MPI_UNWEIGHTED, *given_out = weighted ? out_weights : MPI_UNWEIGHTED;
    MPI_Comm graph;
    if (adjacent) MPI_Dist_graph_create_adjacent(comm, in, sources, given_in, out, destinations, given_out, MPI_INFO_NULL, 0, &graph);
    else MPI_Dist_graph_create(comm, 1, &rank, &out, destinations, given_out, MPI_INFO_NULL, 0, &graph);
    graph = perhaps_duplicated(graph);
    MPI_Dist_graph_neighbors_count(graph, &in, &out, &weighted), note("%d in, %d out, weighted %d", in, out, weighted);
    MPI_Dist_graph_neighbors(graph, in, sources, given_in, out, destinations, given_out);

    /* The order of the neighbors is the library's choice, unless the program gave it. */
    int by_rank[2][MAX_RANKS] = {{0}};
    for (int i = 0; i < in; i++) by_rank[0][sources[i]] += 1 + (weighted ? in_weights[i] : 0);
    for (int i = 0; i < out; i++) by_rank[1][destinations[i]] += 1 + (weighted ? out_weights[i] : 0);
    note_list("weights in", by_rank[0], size), note_list("weights out", by_rank[1], size);
    if (adjacent) step_neighbors(graph, in, sources, out, destinations);
    MPI_Comm_free(&graph);
}
