/* What one_source.cu defines. */
#ifndef CLEAVE_TESTS_GPU_ONE_SOURCE_H
#define CLEAVE_TESTS_GPU_ONE_SOURCE_H

#include <cleave/task.h>

#ifdef __cplusplus
extern "C" {
#endif

cleave_status relax(cleave_view v, cleave_view u, const cleave_options *options);
cleave_status scale_cells(cleave_view v, cleave_view u, double by, const cleave_options *options);
cleave_status dot(cleave_view x, cleave_view y, cleave_view total, const cleave_options *options);
cleave_status count_bins(cleave_view x, cleave_view bins, const cleave_options *options);

typedef struct shared_request {
    int bytes;
    bool asks_first;
} shared_request;

/* Stores the number of the last word of that much shared memory, by way of that word. */
cleave_status use_shared_memory(const cleave_call *call);

#ifdef __cplusplus
}
#endif

#endif
