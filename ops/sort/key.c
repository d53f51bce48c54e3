/* The key format of each type, and the CPU's loops between elements and keys. */
#include "ops/sort/key.h"

#include "core/time_unit.h"
#include "ops/base/loop.h"

bool has_equal_patterns(const cleave_dtype *dtype) {
    number_type type = number_type_of(dtype);
    return type != NUMBER_NONE && number_kind(type) == CLEAVE_KIND_FLOAT;
}

bool has_key_format(const cleave_dtype *dtype) {
    number_type type = number_type_of(dtype);
    return type == NUMBER_NONE ? dtype_is_time(dtype) : number_kind(type) != CLEAVE_KIND_COMPLEX;
}

key_format key_format_of(const cleave_dtype *dtype, bool merges_equals) {
    bool is_time = dtype_is_time(dtype), is_float = has_equal_patterns(dtype);
    bool is_signed = is_time || is_float || cleave_dtype_kind(dtype) == CLEAVE_KIND_INT;
    int bytes = (int)cleave_dtype_size(dtype);
    uint64_t sign = (uint64_t)1 << (8 * bytes - 1);
    key_format f = {.bytes = bytes,
                    .mask = sign | (sign - 1),
                    .sign = sign,
                    .flip = is_signed ? sign : 0,
                    .rotation = is_time};
    if (is_float) {
        uint64_t fraction = ((uint64_t)1 << (number_digits(number_type_of(dtype)) - 1)) - 1;
        f.negative_flip = sign - 1;
        f.rotation = fraction;
        f.infinity = merges_equals ? sign - 1 - fraction : 0;
    }
    return f;
}

/* ~(x - r) is ~x + r, so the kernels need no step of their own for it. */
key_format key_format_reversed(key_format f) {
    f.flip ^= f.mask;
    f.rotation = 0 - f.rotation;
    return f;
}

ALWAYS_INLINE void encode_sized(int bytes, key_format f, uint64_t *restrict keys, const char *from,
                                int64_t stride, int64_t count) {
    f.bytes = bytes;
    if (stride == bytes)
        for (int64_t i = 0; i < count; i++)
            keys[i] = key_of(f, load_bits(from + i * bytes, bytes));
    else
        for (int64_t i = 0; i < count; i++)
            keys[i] = key_of(f, load_bits(from + i * stride, bytes));
}

WIDEST_VECTORS static void encode(key_format f, uint64_t *keys, const void *from, int64_t stride,
                                  int64_t count) {
    WITH_SIZE(f.bytes, encode_sized, f, keys, from, stride, count);
}

void keys_encode(key_format f, uint64_t *keys, const void *from, int64_t stride, int64_t count) {
    encode(f, keys, from, stride, count);
}

ALWAYS_INLINE void decode_sized(int bytes, key_format f, char *to, int64_t stride,
                                const uint64_t *restrict keys, int64_t count) {
    f.bytes = bytes;
    if (stride == bytes)
        for (int64_t i = 0; i < count; i++)
            store_bits(to + i * bytes, bytes, bits_of(f, keys[i]));
    else
        for (int64_t i = 0; i < count; i++)
            store_bits(to + i * stride, bytes, bits_of(f, keys[i]));
}

WIDEST_VECTORS static void decode(key_format f, void *to, int64_t stride, const uint64_t *keys,
                                  int64_t count) {
    WITH_SIZE(f.bytes, decode_sized, f, to, stride, keys, count);
}

void keys_decode(key_format f, void *to, int64_t stride, const uint64_t *keys, int64_t count) {
    decode(f, to, stride, keys, count);
}
