/* Kernels that are compiled at run time, by NVRTC. Only a build with CUDA has these functions.
 *
 * They are for kernel functions, which hold no lock and have their GPU current. A source is
 * compiled once in a process, and not at all if an earlier one has left its image on disk. */
#ifndef CLEAVE_DEVICE_JIT_H
#define CLEAVE_DEVICE_JIT_H

#include "device/device.h"

typedef struct jit_header {
    const char *name, *text;
} jit_header;

typedef struct jit_source {
    const char *text;
    const char *entry;         /* the name of its extern "C" kernel */
    const jit_header *headers; /* the same for every call with this text; ends in a NULL name */
} jit_source;

typedef struct jit_kernel jit_kernel;

/* Whether work on so many elements deserves a kernel of its own, as $CLEAVE_JIT has it. */
bool jit_is_wanted(const device *d, int64_t elements);

/* Blocks while this source is being compiled, and for no other. The kernel lasts as long as the
 * device. If it cannot be had, that gives NULL, or with CLEAVE_JIT=always an error. */
cleave_status jit_find(const device *d, const jit_source *source, const jit_kernel **found);

typedef struct jit_grid {
    int64_t blocks, threads, shared_bytes;
} jit_grid;

cleave_status jit_launch(const device *d, const jit_kernel *kernel, jit_grid grid, void *stream,
                         void **arguments);

#endif
