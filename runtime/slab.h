/* Joining the ranks' slabs into one array. */
#ifndef CLEAVE_RUNTIME_SLAB_H
#define CLEAVE_RUNTIME_SLAB_H

#include <cleave/array.h>

typedef struct slab_memory {
    bool is_on_devices; /* in the shares of the spec's layout */
    void *on_host;      /* otherwise */
    bool is_read_only;  /* on any rank, and so is the whole array */
} slab_memory;

/* As cleave_slab_bind or cleave_slab_adopt. */
cleave_status slab_join(cleave_runtime *rt, const cleave_array_spec *spec, slab_memory memory,
                        cleave_view *array);

#endif
