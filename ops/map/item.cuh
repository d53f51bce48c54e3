/* Up to 16 bytes in registers, and the unrolled loops that keep them there. For tile.cuh. */
#ifndef CLEAVE_OPS_MAP_ITEM_CUH
#define CLEAVE_OPS_MAP_ITEM_CUH

#include "ops/map/layout.h"

template <int value>
struct constant {
    __device__ constexpr operator int() const {
        return value;
    }
};

/* Calls `body` with each constant from `first` up to `end`. */
template <int end, int first = 0, typename Body>
ELEMENT_FUNCTION void unrolled(Body body) {
    if constexpr (first < end) {
        body(constant<first>{});
        unrolled<end, first + 1>(body);
    }
}

struct item {
    uint32_t words[CHUNK_BYTES / 4];
};

/* Makes the compiler hold a value in a register, which it would work out again at each use. */
ELEMENT_FUNCTION void keep(uint32_t &value) {
    asm volatile("" : "+r"(value));
}

ELEMENT_FUNCTION void keep(int64_t &value) {
    asm volatile("" : "+l"(value));
}

/* An address of 64 bits is in global memory, and one of 32 in shared. The accesses are spelled out
 * because the compiler splits wide stores through such addresses. */
#define DEFINE_ACCESSES(space, address_type, in_register)                                          \
    template <int width>                                                                           \
    ELEMENT_FUNCTION void load_words(address_type from, uint32_t *w) {                             \
        if constexpr (width == 16)                                                                 \
            asm volatile("ld." space ".v4.u32 {%0, %1, %2, %3}, [%4];"                             \
                         : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])                          \
                         : in_register(from));                                                     \
        else if constexpr (width == 8)                                                             \
            asm volatile("ld." space ".v2.u32 {%0, %1}, [%2];"                                     \
                         : "=r"(w[0]), "=r"(w[1])                                                  \
                         : in_register(from));                                                     \
        else                                                                                       \
            asm volatile("ld." space ".u%2 %0, [%1];"                                              \
                         : "=r"(w[0])                                                              \
                         : in_register(from), "n"(8 * width));                                     \
    }                                                                                              \
    template <int width>                                                                           \
    ELEMENT_FUNCTION void store_words(address_type to, const uint32_t *w) {                        \
        if constexpr (width == 16)                                                                 \
            asm volatile("st." space ".v4.u32 [%0], {%1, %2, %3, %4};"                             \
                         :                                                                         \
                         : in_register(to), "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]));           \
        else if constexpr (width == 8)                                                             \
            asm volatile("st." space ".v2.u32 [%0], {%1, %2};"                                     \
                         :                                                                         \
                         : in_register(to), "r"(w[0]), "r"(w[1]));                                 \
        else                                                                                       \
            asm volatile("st." space ".u%2 [%0], %1;"                                              \
                         :                                                                         \
                         : in_register(to), "r"(w[0]), "n"(8 * width));                            \
    }

DEFINE_ACCESSES("global", int64_t, "l")
DEFINE_ACCESSES("shared", uint32_t, "r")

/* Both move `size` bytes, `width` at a time. Only whole words can be moved in several steps. */
template <int size, int width, typename Address>
ELEMENT_FUNCTION item load(Address from) {
    item loaded = {};
#pragma unroll
    for (int at = 0; at < size; at += width)
        load_words<width>(from + at, loaded.words + at / 4);
    return loaded;
}

template <int size, int width, typename Address>
ELEMENT_FUNCTION void store(Address to, const item &stored) {
#pragma unroll
    for (int at = 0; at < size; at += width)
        store_words<width>(to + at, stored.words + at / 4);
}

template <int size>
ELEMENT_FUNCTION any_element element_of(const item &pack, int index) {
    uint32_t words[CHUNK_BYTES / 4] = {};
    for (int w = 0; 4 * w < size; w++)
        words[w] = pack.words[index * size / 4 + w] >> index * size % 4 * 8;
    any_element element;
    memcpy(&element, words, sizeof element);
    return element;
}

/* The elements of a pack are set in rising order. */
template <int size>
ELEMENT_FUNCTION void set_element(item &pack, int index, const any_element &element) {
    uint32_t words[CHUNK_BYTES / 4] = {};
    memcpy(words, &element, size);
    const int shift = index * size % 4 * 8;
    for (int w = 0; 4 * w < size; w++) {
        uint32_t &word = pack.words[index * size / 4 + w];
        word = shift == 0 ? words[w] : word | words[w] << shift;
    }
}

#endif
