/* A vector cut into ranges, for tasks that must know their order. */
#ifndef CLEAVE_OPS_SORT_RANGES_H
#define CLEAVE_OPS_SORT_RANGES_H

#include "core/device_set.h"
#include "ops/base/operation.h"

/* Zero it to start, and end with ranges_free. */
typedef struct ranges {
    VECTOR(int64_t) cuts; /* range i is [cuts[i], cuts[i + 1]) */
    device_set dealt;     /* if they do not follow the partitions: the homes, which take turns */
    bool on_host;         /* see ranges_cut_for_pass */
} ranges;

/* The homes of a view's parts. Where they span more than 64 devices, all in between count too. */
device_set homes_under(cleave_view view);

/* Ranges end where the view's partitions do, unless there are more than `most_parts`, and more than
 * one for each device. */
cleave_status ranges_cut(ranges *r, cleave_view view, int64_t longest, int64_t most_parts);

/* For tasks that read the vector once, and need `element_bytes` for each element. They are for the
 * host if the devices cannot hold the vector, since most of it is then there. */
cleave_status ranges_cut_for_pass(ranges *r, const operation *op, cleave_view view,
                                  int64_t element_bytes, int64_t most_parts);

void ranges_free(ranges *r);

static inline int64_t ranges_count(const ranges *r) {
    return r->cuts.count - 1;
}

static inline int64_t range_length(const ranges *r, int64_t i) {
    return r->cuts.items[i + 1] - r->cuts.items[i];
}

/* That range of a view's last axis. */
cleave_view range_in(cleave_view view, const ranges *r, int64_t i);

/* A device, or NO_HOME. */
int home_of_range(cleave_view range, device_set dealt, int64_t i);

/* Creates a temporary whose last axis has lengths[i] elements at the home of range i of `vector`.
 * The spec's length of that axis and its layout are ignored. */
cleave_status ranges_temporary(operation *op, const ranges *r, cleave_view vector,
                               const int64_t *lengths, cleave_array_spec spec, cleave_view *array);

#endif
