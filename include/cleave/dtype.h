/* Element types. They are immutable, in the machine's byte order, and mean what NumPy's mean.
 *
 * cleave_dtype_parse, cleave_dtype_subarray and cleave_dtype_record give the caller one reference,
 * to drop with cleave_dtype_release. Arrays and enclosing types take references of their own. The
 * three fail with CLEAVE_ERR_UNSUPPORTED past CLEAVE_MAX_NESTING or CLEAVE_MAX_DIMS.
 *
 * The queries cannot fail. What they return lives as long as the dtype. */
#ifndef CLEAVE_DTYPE_H
#define CLEAVE_DTYPE_H

#include <cleave/status.h>

/* The most levels to which records can nest. */
#define CLEAVE_MAX_NESTING 32

/* An element type. */
typedef struct cleave_dtype cleave_dtype;

/* The class of a dtype. The values are NumPy's kind letters, where it has one. */
typedef enum cleave_kind {
    CLEAVE_KIND_BOOL = 'b',
    CLEAVE_KIND_INT = 'i',
    CLEAVE_KIND_UINT = 'u',
    CLEAVE_KIND_FLOAT = 'f',
    CLEAVE_KIND_COMPLEX = 'c',
    CLEAVE_KIND_BYTES = 'S',
    CLEAVE_KIND_UNICODE = 'U',
    CLEAVE_KIND_VOID = 'V',
    CLEAVE_KIND_DATETIME = 'M',
    CLEAVE_KIND_TIMEDELTA = 'm',
    CLEAVE_KIND_RECORD = 'R',
    CLEAVE_KIND_SUBARRAY = 'A',
    CLEAVE_KIND_BFLOAT = 'E' /* so that a FLOAT of 2 bytes is always float16 */
} cleave_kind;

/* The boolean or numeric type of `size` bytes, or NULL if there is none. Never needs releasing. */
CLEAVE_API const cleave_dtype *cleave_dtype_number(cleave_kind kind, int64_t size);

/* A boolean or numeric dtype. It never needs releasing. */
#define CLEAVE_BOOL cleave_dtype_number(CLEAVE_KIND_BOOL, 1)
#define CLEAVE_INT8 cleave_dtype_number(CLEAVE_KIND_INT, 1)
#define CLEAVE_INT16 cleave_dtype_number(CLEAVE_KIND_INT, 2)
#define CLEAVE_INT32 cleave_dtype_number(CLEAVE_KIND_INT, 4)
#define CLEAVE_INT64 cleave_dtype_number(CLEAVE_KIND_INT, 8)
#define CLEAVE_UINT8 cleave_dtype_number(CLEAVE_KIND_UINT, 1)
#define CLEAVE_UINT16 cleave_dtype_number(CLEAVE_KIND_UINT, 2)
#define CLEAVE_UINT32 cleave_dtype_number(CLEAVE_KIND_UINT, 4)
#define CLEAVE_UINT64 cleave_dtype_number(CLEAVE_KIND_UINT, 8)
#define CLEAVE_FLOAT16 cleave_dtype_number(CLEAVE_KIND_FLOAT, 2)
#define CLEAVE_BFLOAT16 cleave_dtype_number(CLEAVE_KIND_BFLOAT, 2) /* a float32's upper half */
#define CLEAVE_FLOAT32 cleave_dtype_number(CLEAVE_KIND_FLOAT, 4)
#define CLEAVE_FLOAT64 cleave_dtype_number(CLEAVE_KIND_FLOAT, 8)
#define CLEAVE_COMPLEX64 cleave_dtype_number(CLEAVE_KIND_COMPLEX, 8)
#define CLEAVE_COMPLEX128 cleave_dtype_number(CLEAVE_KIND_COMPLEX, 16)

/* A type without fields, from a name such as "float32" or a NumPy type string without its byte
 * order: "f4", "S12", "U3", "V7", "M8[25s]". Objects ("O") are CLEAVE_ERR_UNSUPPORTED. */
CLEAVE_API cleave_status cleave_dtype_parse(const char *text, const cleave_dtype **dtype);

/* A fixed C-order block of `element`, for use as a field. */
CLEAVE_API cleave_status cleave_dtype_subarray(const cleave_dtype *element, int ndim,
                                               const int64_t *shape, const cleave_dtype **dtype);

/* One field of a record. */
typedef struct cleave_member {
    const char *name; /* UTF-8 */
    const cleave_dtype *dtype;
    int64_t offset;
    const char *title; /* NumPy's second name for a field, or NULL */
} cleave_member;

/* Describes one member of a C struct. */
#define CLEAVE_MEMBER(type, member, member_dtype)                                                  \
    { #member, (member_dtype), (int64_t)offsetof(type, member), NULL }

/* A record of `size` bytes, packed or padded as the offsets say. The members must be in order of
 * offset, must not overlap and must have distinct names. */
CLEAVE_API cleave_status cleave_dtype_record(const cleave_member *members, int count, int64_t size,
                                             const cleave_dtype **dtype);

/* Take or drop a reference. Both accept NULL, and retain returns its argument. */
CLEAVE_API const cleave_dtype *cleave_dtype_retain(const cleave_dtype *dtype);
CLEAVE_API void cleave_dtype_release(const cleave_dtype *dtype);

/* The kind, and the bytes of one element. */
CLEAVE_API cleave_kind cleave_dtype_kind(const cleave_dtype *dtype);
CLEAVE_API int64_t cleave_dtype_size(const cleave_dtype *dtype);
/* What kernels may assume of an element's address. It is 1 for a packed record. */
CLEAVE_API int64_t cleave_dtype_alignment(const cleave_dtype *dtype);
/* A name for people: "float64", "S12", "M8[s]", "record". */
CLEAVE_API const char *cleave_dtype_name(const cleave_dtype *dtype);
/* As cleave_dtype_parse reads it: "f8", "S12", "M8[s]". Records and sub-arrays give "V<size>". */
CLEAVE_API const char *cleave_dtype_code(const cleave_dtype *dtype);
/* Whether the two describe the same type. */
CLEAVE_API bool cleave_dtype_equal(const cleave_dtype *a, const cleave_dtype *b);
/* A record's members, and their number in `count`; none for other kinds. */
CLEAVE_API const cleave_member *cleave_dtype_members(const cleave_dtype *dtype, int *count);
/* A sub-array's element type and shape. Other kinds give themselves and no dimensions. */
CLEAVE_API const cleave_dtype *cleave_dtype_element(const cleave_dtype *dtype, int *ndim,
                                                    const int64_t **shape);

#endif
