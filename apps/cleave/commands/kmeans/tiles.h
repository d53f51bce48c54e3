/* A GPU variant of the tally in kernels.c, tuned by hand. */
#ifndef CLEAVE_APP_KMEANS_TILES_H
#define CLEAVE_APP_KMEANS_TILES_H

#include <cleave/task.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Whether the centres, their sums and a tile of points fit a block's shared memory. */
bool kmeans_tiles_fit(cleave_view points, cleave_view centres);

/* Only for those that do. Its first arguments are the sums, the points and the centres. */
cleave_status kmeans_tiles_cuda(const cleave_call *call);

#ifdef __cplusplus
}
#endif

#endif
