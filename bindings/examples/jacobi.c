/* Solves Laplace's equation on a square by Jacobi sweeps, with a tile on each rank.
 *
 *   mpicc jacobi.c -o jacobi -lm && mpiexec -n 6 ./jacobi [POINTS]
 *
 * The halos are subarray datatypes, so one persistent neighbor exchange moves rows and columns
 * straight from and into the tile. The boundary is x^2 - y^2, which is also the exact solution. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DIMENSIONS = 2, SIDES = 2 * DIMENSIONS };
static int points, first[DIMENSIONS], inner[DIMENSIONS], padded[DIMENSIONS];

#define AT(tile, i, j) (tile)[(i) * padded[1] + (j)]

static double exact(int i, int j) {
    double x = (first[0] + i) / (points + 1.0), y = (first[1] + j) / (points + 1.0);
    return x * x - y * y;
}

/* The row or column of the tile that has `index` in one dimension, without its corners. */
static MPI_Datatype line(int dimension, int index) {
    int sizes[] = {inner[0], inner[1]}, starts[] = {1, 1};
    sizes[dimension] = 1, starts[dimension] = index;
    MPI_Datatype type;
    MPI_Type_create_subarray(DIMENSIONS, padded, sizes, starts, MPI_ORDER_C, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    return type;
}

/* Returns the largest change. */
static double sweep(double *tile, double *next) {
    double change = 0;
    for (int i = 1; i <= inner[0]; i++)
        for (int j = 1; j <= inner[1]; j++) {
            AT(next, i, j) = (AT(tile, i - 1, j) + AT(tile, i + 1, j) + AT(tile, i, j - 1) + AT(tile, i, j + 1)) / 4;
            change = fmax(change, fabs(AT(next, i, j) - AT(tile, i, j)));
        }
    for (int i = 1; i <= inner[0]; i++) memcpy(&AT(tile, i, 1), &AT(next, i, 1), inner[1] * sizeof *tile);
    return change;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, size, dims[DIMENSIONS] = {0}, periodic[DIMENSIONS] = {0}, place[DIMENSIONS];
    MPI_Comm grid;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Dims_create(size, DIMENSIONS, dims);
    MPI_Cart_create(MPI_COMM_WORLD, DIMENSIONS, dims, periodic, 1, &grid);
    MPI_Comm_rank(grid, &rank);
    MPI_Cart_coords(grid, rank, DIMENSIONS, place);
    points = argc > 1 ? atoi(argv[1]) : 48;
    if (points < dims[0]) {
        fprintf(stderr, "usage: jacobi [POINTS], with at least %d points\n", dims[0]);
        MPI_Abort(grid, 2);
    }
    for (int d = 0; d < DIMENSIONS; d++) {
        first[d] = points * place[d] / dims[d];
        inner[d] = points * (place[d] + 1) / dims[d] - first[d];
        padded[d] = inner[d] + 2;
    }

    size_t cells = (size_t)padded[0] * padded[1];
    double *tile = calloc(cells, sizeof *tile), *next = calloc(cells, sizeof *next);
    for (int i = 0; i < padded[0]; i++)
        for (int j = 0; j < padded[1]; j++)
            if ((first[0] + i) % (points + 1) == 0 || (first[1] + j) % (points + 1) == 0) AT(tile, i, j) = exact(i, j);

    MPI_Datatype edges[SIDES], halos[SIDES];
    for (int d = 0; d < DIMENSIONS; d++) {
        edges[2 * d] = line(d, 1), edges[2 * d + 1] = line(d, inner[d]);
        halos[2 * d] = line(d, 0), halos[2 * d + 1] = line(d, inner[d] + 1);
    }
    int ones[SIDES] = {1, 1, 1, 1};
    MPI_Aint zeros[SIDES] = {0};
    MPI_Request exchange;
    MPI_Neighbor_alltoallw_init(tile, ones, zeros, edges, tile, ones, zeros, halos, grid, MPI_INFO_NULL, &exchange);

    int sweeps = 0;
    for (double change = 1; change > 1e-10; sweeps++) {
        MPI_Start(&exchange);
        MPI_Wait(&exchange, MPI_STATUS_IGNORE);
        change = sweep(tile, next);
        MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_MAX, grid);
    }

    double own = 0, error = 0;
    for (int i = 1; i <= inner[0]; i++)
        for (int j = 1; j <= inner[1]; j++) own = fmax(own, fabs(AT(tile, i, j) - exact(i, j)));
    MPI_Reduce(&own, &error, 1, MPI_DOUBLE, MPI_MAX, 0, grid);
    if (rank == 0) printf("%d sweeps, largest error %.3e\n", sweeps, error);

    MPI_Request_free(&exchange);
    for (int side = 0; side < SIDES; side++) MPI_Type_free(&edges[side]), MPI_Type_free(&halos[side]);
    MPI_Comm_free(&grid);
    free(tile), free(next);
    MPI_Finalize();
    return 0;
}
