/* The numeric types, and conversions of runs of elements. */
#include "ops/base/number.h"

#include "ops/base/loop.h"

number_type number_type_of(const cleave_dtype *dtype) {
    cleave_kind kind = cleave_dtype_kind(dtype);
    int64_t size = cleave_dtype_size(dtype);
    number_type type = 0;
    while (type < NUMBER_NONE && (number_kind(type) != kind || number_size(type) != size))
        type++;
    return type;
}

const cleave_dtype *number_dtype(number_type type) {
    return cleave_dtype_number(number_kind(type), number_size(type));
}

bool number_holds(number_type type, int64_t value) {
    if (type == NUMBER_UINT64)
        return value >= 0;
    return number_convert(type, NUMBER_INT64, (number){.i = value}).i == value;
}

/* Every conversion goes through a wide type, which takes a third of the loops of going directly. */
typedef void (*convert_loop)(void *restrict to, const void *restrict from, int64_t count);

#define CONSTANTS(name, kind, size, wide) SIZE_##name = (size), WIDE_##name = NUMBER_##wide,
enum {
    EACH_NUMBER_TYPE(CONSTANTS)
};

#define PLAIN_LOOP(to_type, from_type)                                                             \
    static void to_type##_from_##from_type(void *restrict to, const void *restrict from,           \
                                           int64_t count) {                                        \
        for (int64_t i = 0; i < count; i++)                                                        \
            number_store(                                                                          \
                NUMBER_##to_type, (char *)to + i * SIZE_##to_type, (number_type)WIDE_##from_type,  \
                number_load(NUMBER_##from_type, (const char *)from + i * SIZE_##from_type));       \
    }
#define VECTOR_LOOP(to_type, from_type) WIDE_VECTORS PLAIN_LOOP(to_type, from_type)

/* Signed integers are stored as unsigned ones are. */
/* clang-format off */
#define TO_INTEGERS(X, wide) X(UINT8, wide) X(UINT16, wide) X(UINT32, wide) X(UINT64, wide)
#define TO_FLOATS(X, wide) X(FLOAT16, wide) X(FLOAT32, wide) X(FLOAT64, wide)
#define TO_COMPLEX(X, wide) X(COMPLEX64, wide) X(COMPLEX128, wide)
#define TO_ALL(X, wide) X(BOOL, wide) TO_INTEGERS(X, wide) TO_FLOATS(X, wide) TO_COMPLEX(X, wide)

#define EACH_VECTOR_LOOP(X)                                                                        \
    X(INT64, BOOL) X(INT64, UINT8) X(INT64, INT8) X(INT64, UINT16) X(INT64, INT16)                 \
    X(INT64, UINT32) X(INT64, INT32) X(FLOAT32, FLOAT16) TO_INTEGERS(X, INT64)                     \
    X(BOOL, INT64) X(BOOL, FLOAT32) X(BOOL, FLOAT64) TO_FLOATS(X, FLOAT32) TO_FLOATS(X, FLOAT64)
#define EACH_PLAIN_LOOP(X)                                                                         \
    TO_FLOATS(X, INT64) TO_INTEGERS(X, FLOAT32) TO_INTEGERS(X, FLOAT64)                            \
    TO_COMPLEX(X, INT64) TO_COMPLEX(X, FLOAT32) TO_COMPLEX(X, FLOAT64)                             \
    TO_ALL(X, UINT64) TO_ALL(X, COMPLEX64) TO_ALL(X, COMPLEX128)
/* clang-format on */

EACH_VECTOR_LOOP(VECTOR_LOOP)
EACH_PLAIN_LOOP(PLAIN_LOOP)

#define TABLE_ENTRY(to_type, from_type)                                                            \
    [NUMBER_##to_type][NUMBER_##from_type] = to_type##_from_##from_type,
static const convert_loop loops[NUMBER_NONE][NUMBER_NONE] = {EACH_VECTOR_LOOP(TABLE_ENTRY)
                                                                 EACH_PLAIN_LOOP(TABLE_ENTRY)};

void number_convert_run(number_type to_type, void *to, number_type from_type, const void *from,
                        int64_t count) {
    number_type wide = number_wide(from_type);
    if (to_type >= NUMBER_NONE || wide >= NUMBER_NONE)
        __builtin_unreachable(); /* operations refuse other dtypes before they submit */
    if (to_type == from_type) {
        memcpy(to, from, (size_t)(count * number_size(to_type)));
        return;
    }
    if (to_type == wide) {
        loops[wide][from_type](to, from, count);
        return;
    }
    convert_loop store =
        loops[number_kind(to_type) == CLEAVE_KIND_INT ? to_type - 1 : to_type][wide];
    if (from_type == wide) {
        store(to, from, count);
        return;
    }
    block_storage widened;
    for (int64_t at = 0; at < count; at += BLOCK_LENGTH) {
        int64_t length = min64(BLOCK_LENGTH, count - at);
        loops[wide][from_type](&widened, (const char *)from + at * number_size(from_type), length);
        store((char *)to + at * number_size(to_type), &widened, length);
    }
}
