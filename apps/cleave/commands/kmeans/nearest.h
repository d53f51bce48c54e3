/* The choice that the tally in kernels.c makes, for code that works on plain buffers: the serial
 * check, and the close calls of the GPU variant in tiles.cu. */
#ifndef CLEAVE_APP_KMEANS_NEAREST_H
#define CLEAVE_APP_KMEANS_NEAREST_H

#include "matrix.h"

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

#endif
