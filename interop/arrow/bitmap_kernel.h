/* The element logic of packing and unpacking bitmaps, for the CPU and a GPU alike. */
#ifndef CLEAVE_INTEROP_ARROW_BITMAP_KERNEL_H
#define CLEAVE_INTEROP_ARROW_BITMAP_KERNEL_H

#include "ops/base/kernel.h"

static inline CLEAVE_HOST_DEVICE void pack_byte(const cleave_buffer *bytes,
                                                const cleave_buffer *booleans, int64_t i) {
    unsigned byte = 0;
    for (int64_t bit = 0; bit < min64(8, booleans->count - 8 * i); bit++)
        byte |= (unsigned)(CLEAVE_AT(const uint8_t, *booleans, 8 * i + bit) != 0) << bit;
    CLEAVE_AT(uint8_t, *bytes, i) = (uint8_t)byte;
}

/* Boolean i comes from bit (skipped + i) / repeat. */
typedef struct unpack_params {
    int64_t skipped, repeat;
    bool narrows; /* it stays false if it is false already */
} unpack_params;

static inline CLEAVE_HOST_DEVICE void unpack_boolean(const cleave_buffer *booleans,
                                                     const cleave_buffer *bytes, unpack_params p,
                                                     int64_t i) {
    int64_t bit = p.repeat == 1 ? p.skipped + i : (p.skipped + i) / p.repeat;
    bool is_set = CLEAVE_AT(const uint8_t, *bytes, bit / 8) >> bit % 8 & 1;
    if (!p.narrows || !is_set)
        CLEAVE_AT(uint8_t, *booleans, i) = is_set;
}

CUDA_VARIANT(pack_bits_cuda);
CUDA_VARIANT(unpack_bits_cuda);

#endif
