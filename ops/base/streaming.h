/* Stores that go past the CPU's caches, so that a large output is not read before it is written. */
#ifndef CLEAVE_OPS_BASE_STREAMING_H
#define CLEAVE_OPS_BASE_STREAMING_H

#include "core/base.h"

#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

/* Copies to any address. Calls that continue one another at multiples of 4 bytes still write each
 * line only once. */
static inline void stream_bytes(char *to, const char *from, int64_t bytes) {
    int64_t at = 0;
#ifdef __x86_64__
    for (; at < bytes && (uintptr_t)(to + at) % 4 != 0; at++)
        to[at] = from[at];
    while (at + 4 <= bytes) {
        if ((uintptr_t)(to + at) % 16 == 0)
#pragma GCC unroll 4
            for (; at + 16 <= bytes; at += 16)
                _mm_stream_si128((void *)(to + at), _mm_loadu_si128((const void *)(from + at)));
        if (at + 4 <= bytes) {
            int word;
            memcpy(&word, from + at, sizeof word);
            _mm_stream_si32((void *)(to + at), word);
            at += 4;
        }
    }
#endif
    if (at < bytes)
        memcpy(to + at, from + at, (size_t)(bytes - at));
}

/* Streamed stores are not ordered by locks, so a kernel ends with this. */
static inline void finish_streaming(void) {
#ifdef __x86_64__
    _mm_sfence();
#endif
}

#endif
