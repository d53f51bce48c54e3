/* What imports share: another library's memory, and arrays that lie in it. */
#ifndef CLEAVE_INTEROP_BASE_FOREIGN_H
#define CLEAVE_INTEROP_BASE_FOREIGN_H

#include "runtime/producer.h"

#include <stdatomic.h>

/* The first member of a block from malloc. The import has a reference, as does each array. */
typedef struct foreign {
    atomic_long references;
    void (*give_back)(struct foreign *self);
    cleave_runtime *runtime;
    int gpu; /* the GPU that holds it or can order work on it, else -1 */
    bool is_on_gpu;
    cleave_host_memory host_memory;
    fence *produced; /* NULL if the contents are complete */
} foreign;

/* Finds the memory that a device type and id of Arrow or DLPack stand for. */
cleave_status foreign_locate(foreign *f, cleave_runtime *rt, int32_t device_type,
                             int64_t device_id);

/* Drops the import's reference, and returns `status` with its message intact. */
cleave_status foreign_end(foreign *f, cleave_status status);

/* Elements in foreign memory. The shape has passed shape_check. */
typedef struct foreign_elements {
    const char *name;
    const cleave_dtype *dtype;
    const void *first;
    int ndim;
    const int64_t *shape;
    const int64_t *strides; /* in elements; NULL for C order */
    bool is_read_only;
} foreign_elements;

/* A new array for what must be copied, at home where the memory is. */
cleave_status foreign_create(const foreign *f, const char *name, const cleave_dtype *dtype,
                             int ndim, const int64_t *shape, cleave_view *array);

/* A view of a new array that lies there, or that holds a copy if they are misaligned. */
cleave_status foreign_view(foreign *f, const foreign_elements *elements, cleave_view *view);

#endif
