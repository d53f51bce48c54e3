/* The kernels of `cleave kmeans`. The points and the centres may each be float32 or float64.
 *
 * Row c of the sums, which are float64, holds the total of cluster c's points and then their
 * number. */
#ifndef CLEAVE_APP_KMEANS_KERNELS_H
#define CLEAVE_APP_KMEANS_KERNELS_H

#include <cleave/cleave.h>

/* Submits the tasks that add each point to the sums of its nearest centre. */
cleave_status kmeans_tally(cleave_view sums, cleave_view points, cleave_view centres);

/* Submits the task that moves each centre to the mean of its points, if it has any. */
cleave_status kmeans_move(cleave_view centres, cleave_view sums);

#endif
