/* What the CPU and GPU kernels of `cleave kmeans` share.
 *
 * Row c of the sums holds the total of cluster c's points, followed by their number. */
#ifndef CLEAVE_APP_KMEANS_H
#define CLEAVE_APP_KMEANS_H

#include "matrix.h"

enum {
    TALLY_POINTS,
    TALLY_CENTRES,
    TALLY_SUMS
};
enum {
    MOVE_CENTRES,
    MOVE_SUMS
};

/* Of equally near centres the first wins, and as in NumPy's argmin a NaN beats any distance. */
static inline CLEAVE_HOST_DEVICE int64_t nearest_centre(const cleave_buffer *points, int64_t i,
                                                        const cleave_buffer *centres) {
    int64_t nearest = 0;
    double least = 0;
    for (int64_t c = 0; c < centres->shape[0]; c++) {
        double distance = 0;
        for (int64_t j = 0; j < centres->shape[1]; j++) {
            double gap = matrix_get(points, i, j) - matrix_get(centres, c, j);
            distance += gap * gap;
        }
        if (distance != distance)
            return c;
        nearest = c == 0 || distance < least ? c : nearest;
        least = c == 0 || distance < least ? distance : least;
    }
    return nearest;
}

/* Moves the `i`th of all the centres' coordinates to its mean, unless the cluster is empty. */
static inline CLEAVE_HOST_DEVICE void move_centre(const cleave_buffer *centres,
                                                  const cleave_buffer *sums, int64_t i) {
    int64_t dimensions = centres->shape[1], c = i / dimensions, j = i % dimensions;
    double members = CLEAVE_AT2(double, *sums, c, dimensions);
    if (members > 0)
        matrix_set(centres, c, j, CLEAVE_AT2(double, *sums, c, j) / members);
}

#endif
