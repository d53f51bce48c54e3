/* The two halves of a step of k-means, for each element type. */
#include <cleave/kernel.h>

/* Of equally near centres the first wins, and as in NumPy's argmin a NaN beats any distance. */
#define DEFINE_TALLY(name, point_type, centre_type)                                                \
    CLEAVE_DEFINE_KERNEL(name, (i), sum(double, sums), in(point_type, points),                     \
                         in(centre_type, centres, .whole = true)) {                                \
        const int64_t dimensions = CLEAVE_LENGTH(points, 1);                                       \
        int64_t nearest = 0;                                                                       \
        double least = INFINITY;                                                                   \
        for (int64_t c = 0; c < CLEAVE_LENGTH(centres, 0) && !isnan(least); c++) {                 \
            double distance = 0;                                                                   \
            for (int64_t j = 0; j < dimensions; j++) {                                             \
                double gap = (double)CLEAVE_REF(points, i, j) - CLEAVE_REF(centres, c, j);         \
                distance += gap * gap;                                                             \
            }                                                                                      \
            nearest = distance >= least ? nearest : c;                                             \
            least = distance >= least ? least : distance;                                          \
        }                                                                                          \
        for (int64_t j = 0; j < dimensions; j++)                                                   \
            CLEAVE_CONTRIBUTE(sums, CLEAVE_REF(points, i, j), nearest, j);                         \
        CLEAVE_CONTRIBUTE(sums, 1, nearest, dimensions);                                           \
    }

DEFINE_TALLY(tally_64_64, double, double)
DEFINE_TALLY(tally_64_32, double, float)
DEFINE_TALLY(tally_32_64, float, double)
DEFINE_TALLY(tally_32_32, float, float)

#define DEFINE_MOVE(name, real)                                                                    \
    CLEAVE_DEFINE_KERNEL(name, (c, j), inout(real, centres), in(double, sums, .whole = true)) {    \
        double members = CLEAVE_REF(sums, c, CLEAVE_LENGTH(centres, 1));                           \
        if (members > 0)                                                                           \
            CLEAVE_REF(centres, c, j) = (real)(CLEAVE_REF(sums, c, j) / members);                  \
    }

DEFINE_MOVE(move_64, double)
DEFINE_MOVE(move_32, float)

#ifndef CLEAVE_GPU_PASS
#include "kernels.h"
#include "tiles.h"

/* It takes cleave_launch to replace one variant of a kernel. */
cleave_status kmeans_tally(cleave_view sums, cleave_view points, cleave_view centres) {
    static const cleave_kernel *const tallies[2][2] = {{&tally_64_64_kernel, &tally_64_32_kernel},
                                                       {&tally_32_64_kernel, &tally_32_32_kernel}};
    if (cleave_count(points) == 0)
        return CLEAVE_OK;
    cleave_kernel kernel =
        *tallies[points.dtype == CLEAVE_FLOAT32][centres.dtype == CLEAVE_FLOAT32];
    kernel.name = "kmeans";
#ifdef CLEAVE_GPU_VARIANTS
    if (kmeans_tiles_fit(points, centres))
        kernel.cuda = kmeans_tiles_cuda;
#endif
    cleave_arg args[] = {cleave_accumulate(sums, CLEAVE_SUM), cleave_in(points),
                         cleave_shared(cleave_in(centres)),
                         cleave_over(cleave_at(points, 1, 0))}; /* one index, for the rows */
    cleave_task task = CLEAVE_TASK(.kernel = &kernel, .args = args, .arg_count = 4);
    return cleave_launch(cleave_runtime_of(points), &task, NULL);
}

cleave_status kmeans_move(cleave_view centres, cleave_view sums) {
    cleave_kernel kernel = centres.dtype == CLEAVE_FLOAT32 ? move_32_kernel : move_64_kernel;
    kernel.name = "move centres";
    cleave_task task = CLEAVE_TASK(.kernel = &kernel, CLEAVE_ARGS(cleave_inout(centres),
                                                                  cleave_shared(cleave_in(sums))));
    return cleave_launch(cleave_runtime_of(centres), &task, NULL);
}
#endif
