/* Streaming input: data too large to hold goes from a host source through the devices in chunks.
 *
 * Chunks take turns in a ring of pinned buffers, so one is read and uploaded while those before it
 * are computed on. The calls return when the last chunk is read and its tasks are submitted. They
 * wait for buffers and fail as cleave_acquire does, so they are not for kernels. */
#ifndef CLEAVE_FEED_H
#define CLEAVE_FEED_H

#include <cleave/npy.h>
#include <cleave/reduce.h>

/* An array that exists only as a function that reads it. */
typedef struct cleave_source {
    size_t size;
    const char *name;          /* for messages */
    const cleave_dtype *dtype; /* not a sub-array */
    int ndim;
    bool fortran_order;
    bool sequential; /* each read must start where the last one ended, as in a pipe */
    int64_t shape[CLEAVE_MAX_DIMS];
    /* Stores `count` elements, from the `first` in the source's own order. It runs on the calling
     * thread. A failure ends the feed and is returned; tasks of earlier chunks still run. */
    cleave_status (*read)(void *context, int64_t first, int64_t count, void *values);
    void *context;
    int64_t chunk_bytes; /* default: 8 MiB, or less to suit the devices' budgets */
    int64_t buffers;     /* in the ring; default: two for each device, from 4 to 128 */
} cleave_source;

/* A cleave_source with its size and the given members. */
#define CLEAVE_SOURCE(...) ((cleave_source){.size = sizeof(cleave_source), __VA_ARGS__})

/* A source that reads an open file, which must outlive it. */
CLEAVE_API cleave_source cleave_npy_source(cleave_npy *file);

/* A piece of a source, on its way to a device. */
typedef struct cleave_chunk {
    cleave_view view;    /* whole rows: along axis 0, or in Fortran order along the last axis */
    int64_t first;       /* the position of the first of them in the source */
    int device;          /* its home, where it is being sent; chunks go to the devices in turn */
    cleave_group *group; /* tasks and operations that join it share the feed's options */
} cleave_chunk;

/* Submits the work for one chunk, and should not wait for it. The tasks may use the view for as
 * long as they run, but none may be submitted with it later. */
typedef cleave_status (*cleave_consumer)(const cleave_chunk *chunk, void *context);

/* Calls `consume` for each chunk in order, on the calling thread, until it fails. A chunk is at
 * least one row; to cut finer, describe the source with fewer dimensions. A source without
 * elements has no chunks, and one without dimensions has one, of length 1. */
CLEAVE_API cleave_status cleave_feed(cleave_runtime *runtime, const cleave_source *source,
                                     cleave_consumer consume, void *context,
                                     const cleave_options *options);

/* cleave_reduce of a source, or if `field` is not NULL of that field of its records, with the same
 * bits. Memory is that of the result and a few chunks; docs/reductions.md has the exceptions. */
CLEAVE_API cleave_status cleave_reduce_source(cleave_runtime *runtime, cleave_view *out,
                                              const cleave_source *source, const char *field,
                                              cleave_reduction op, int axis,
                                              const cleave_options *options);

#endif
