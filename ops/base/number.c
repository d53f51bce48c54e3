/* The numeric types, and conversions of runs of elements. */
#include "ops/base/number.h"

#include "ops/base/loop.h"

number_type number_type_of(const cleave_dtype *dtype) {
    cleave_kind kind = cleave_dtype_kind(dtype);
    int64_t size = cleave_dtype_size(dtype);
    if (kind == CLEAVE_KIND_BFLOAT)
        return NUMBER_BFLOAT16;
    number_type type = 0;
    while (type < NUMBER_NONE && (number_kind(type) != kind || number_size(type) != size))
        type++;
    return type;
}

const cleave_dtype *number_dtype(number_type type) {
    return type == NUMBER_BFLOAT16 ? CLEAVE_BFLOAT16
                                   : cleave_dtype_number(number_kind(type), number_size(type));
}

bool number_holds(number_type type, int64_t value) {
    if (type == NUMBER_UINT64)
        return value >= 0;
    return number_convert(type, NUMBER_INT64, (number){.i = value}).i == value;
}

typedef void (*convert_loop)(void *restrict to, const void *restrict from, int64_t count);

/* Vectors convert floats only to 32-bit integers. This does so, and says whether that was right. */
ELEMENT_FUNCTION bool truncate_small(number_type to_type, char *restrict to, number_type from_type,
                                     const char *restrict from, int64_t count) {
    const number_type wide = number_wide(from_type);
    const bool is_single = wide == NUMBER_FLOAT32 || wide == NUMBER_COMPLEX64;
    uint32_t singles_fit = UINT32_MAX;
    uint64_t doubles_fit = UINT64_MAX;
    for (int64_t i = 0; i < count; i++) {
        number n = number_load(from_type, from + i * number_size(from_type)), whole = number_zero();
        if (is_single) {
            float value = number_to_float(wide, n);
            uint32_t fits = 0u - (fabsf(value) < 0x1p31f);
            whole.i = (int32_t)float_of_bits(bits_of_float(value) & fits);
            singles_fit &= fits;
        } else {
            double value = number_to_double(wide, n);
            uint64_t fits = (uint64_t)0 - (fabs(value) < 0x1p31);
            whole.i = (int32_t)double_of_bits(bits_of_double(value) & fits);
            doubles_fit &= fits;
        }
        number_store(to_type, to + i * number_size(to_type), NUMBER_INT64, whole);
    }
    return singles_fit && doubles_fit;
}

/* An integer of up to 32 bits as a float that holds it, which vectors cannot make from 64 bits. */
ELEMENT_FUNCTION number exact_real(number_type real, number_type type, number n) {
    number exact = number_zero();
    if (real == NUMBER_FLOAT32)
        exact.f = (float)(int32_t)n.i;
    else
        exact.d = type == NUMBER_UINT32 ? (double)(uint32_t)n.i : (double)(int32_t)n.i;
    return exact;
}

ELEMENT_FUNCTION void convert_as(number_type to_type, char *restrict to, number_type from_type,
                                 const char *restrict from, int64_t count) {
    if (number_is_integer(to_type) && from_type >= NUMBER_FLOAT16 &&
        truncate_small(to_type, to, from_type, from, count))
        return;
    const bool is_double = to_type == NUMBER_FLOAT64 || to_type == NUMBER_COMPLEX128;
    const number_type real =
        is_double || number_size(from_type) == 4 ? NUMBER_FLOAT64 : NUMBER_FLOAT32;
    for (int64_t i = 0; i < count; i++) {
        number n = number_load(from_type, from + i * number_size(from_type));
        if (from_type <= NUMBER_INT32 && to_type >= NUMBER_FLOAT16)
            number_store(to_type, to + i * number_size(to_type), real,
                         exact_real(real, from_type, n));
        else
            number_store(to_type, to + i * number_size(to_type), number_wide(from_type), n);
    }
}

/* Signed integers are stored as unsigned ones are. */
/* clang-format off */
#define EACH_TARGET(X, from)                                                                       \
    X(BOOL, from) X(UINT8, from) X(UINT16, from) X(UINT32, from) X(UINT64, from)                   \
    X(FLOAT16, from) X(BFLOAT16, from) X(FLOAT32, from) X(FLOAT64, from) X(COMPLEX64, from)        \
    X(COMPLEX128, from)
/* clang-format on */

#define DEFINE_LOOP(to_type, from_type)                                                            \
    WIDEST_VECTORS static void to_type##_from_##from_type(                                         \
        void *restrict to, const void *restrict from, int64_t count) {                             \
        convert_as(NUMBER_##to_type, to, NUMBER_##from_type, from, count);                         \
    }
#define DEFINE_LOOPS(name, kind, size, wide) EACH_TARGET(DEFINE_LOOP, name)
EACH_NUMBER_TYPE(DEFINE_LOOPS)

#define TABLE_ENTRY(to_type, from_type)                                                            \
    [NUMBER_##to_type][NUMBER_##from_type] = to_type##_from_##from_type,
#define TABLE_ENTRIES(name, kind, size, wide) EACH_TARGET(TABLE_ENTRY, name)
static const convert_loop loops[NUMBER_NONE][NUMBER_NONE] = {EACH_NUMBER_TYPE(TABLE_ENTRIES)};

void number_convert_run(number_type to_type, void *to, number_type from_type, const void *from,
                        int64_t count) {
    if (to_type >= NUMBER_NONE || from_type >= NUMBER_NONE)
        __builtin_unreachable(); /* operations refuse other dtypes before they submit */
    if (number_same_bits(to_type, from_type))
        memcpy(to, from, (size_t)(count * number_size(to_type)));
    else
        loops[number_unsigned(to_type)][from_type](to, from, count);
}

void number_repeat(number_type type, void *to, const void *element, int64_t count) {
    const int64_t size = number_size(type);
    if (count > 0)
        memcpy(to, element, (size_t)size);
    for (int64_t done = 1; done < count; done *= 2)
        memcpy((char *)to + done * size, to, (size_t)(min64(done, count - done) * size));
}
