/* The ring of pinned buffers behind streaming input. Each is an ordinary array at home on one
 * device, so acquiring it for the next chunk is all the waiting that bounds the memory. */
#ifndef CLEAVE_OPS_FEED_FEEDER_H
#define CLEAVE_OPS_FEED_FEEDER_H

#include "ops/base/operation.h"

#include <cleave/feed.h>

typedef struct feeder {
    operation op;
    cleave_source source; /* with its defaults filled in */
    cleave_view outline;  /* an array like the source, which never holds anything */
    int64_t capacity;     /* the elements in a buffer; to be set before the first load */
    int64_t loads;
    VECTOR(cleave_view) ring;
} feeder;

/* On success feeder_end is due, which is as operation_end. The keywords are those taken. */
cleave_status feeder_begin(feeder *f, cleave_runtime *runtime, const cleave_source *source,
                           const cleave_options *options, unsigned keywords);
cleave_status feeder_end(feeder *f, cleave_status status);

/* `count` runs of `length` elements of a source, `pitch` apart. */
typedef struct source_runs {
    int64_t first, length, count, pitch;
} source_runs;

/* Reads the runs into memory, `spacing` elements apart. */
cleave_status source_read_runs(const cleave_source *source, source_runs runs, char *to,
                               int64_t spacing);

/* Reads the runs into the next buffer, and gives a vector of them that is on its way to its home.
 */
cleave_status feeder_load(feeder *f, source_runs runs, cleave_view *chunk);

#endif
