/* The layout of DLPack's structs. Distributions still ship headers from before version 1.0. */
#ifndef CLEAVE_INTEROP_DLPACK_ABI_H
#define CLEAVE_INTEROP_DLPACK_ABI_H

#include <cleave/dtype.h>

#define DLPACK_MAJOR 1
#define DLPACK_MINOR 1

enum {
    DLPACK_READ_ONLY = 1,
    DLPACK_COPIED = 2
};

/* Device types are numbered as in Arrow. */
typedef struct dlpack_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; /* strides count elements */
    uint64_t byte_offset;
} dlpack_tensor;

struct DLManagedTensor {
    dlpack_tensor dl_tensor;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensor *self);
};

struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    dlpack_tensor dl_tensor;
};

#define DLPACK_CODES 7

/* The kind that a type code stands for, or 0. */
static inline cleave_kind dlpack_kind(int code) {
    static const cleave_kind kinds[DLPACK_CODES] = {
        [0] = CLEAVE_KIND_INT,    [1] = CLEAVE_KIND_UINT,    [2] = CLEAVE_KIND_FLOAT,
        [4] = CLEAVE_KIND_BFLOAT, [5] = CLEAVE_KIND_COMPLEX, [6] = CLEAVE_KIND_BOOL};
    return code < DLPACK_CODES ? kinds[code] : 0;
}

#endif
