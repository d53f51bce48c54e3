/* Making, parsing and describing element types. */
#include "core/dtype.h"

#include "core/error.h"
#include "core/shape.h"
#include "core/time_unit.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct cleave_dtype {
    cleave_kind kind;
    int64_t size, alignment;
    char code[32];
    const char *name;       /* NULL where the code serves */
    atomic_long references; /* 0 for the static types */
    int nesting;
    int member_count;
    cleave_member *members; /* sorted by offset; owns their names and types */
    const cleave_dtype *element;
    int ndim;
    int64_t shape[CLEAVE_MAX_DIMS];
};

/* Complex numbers are aligned like their parts, as in C and NumPy. */
#define NUMBER(KIND, letter, bytes, aligned, text)                                                 \
    {                                                                                              \
        .kind = CLEAVE_KIND_##KIND, .size = (bytes), .alignment = (aligned),                       \
        .code = #letter #bytes, .name = (text)                                                     \
    }

static const cleave_dtype numbers[] = {
    NUMBER(FLOAT, f, 8, 8, "float64"),      NUMBER(INT, i, 8, 8, "int64"),
    NUMBER(FLOAT, f, 4, 4, "float32"),      NUMBER(INT, i, 4, 4, "int32"),
    NUMBER(UINT, u, 1, 1, "uint8"),         NUMBER(UINT, u, 2, 2, "uint16"),
    NUMBER(UINT, u, 4, 4, "uint32"),        NUMBER(UINT, u, 8, 8, "uint64"),
    NUMBER(BOOL, b, 1, 1, "bool"),          NUMBER(INT, i, 1, 1, "int8"),
    NUMBER(INT, i, 2, 2, "int16"),          NUMBER(FLOAT, f, 2, 2, "float16"),
    NUMBER(COMPLEX, c, 8, 4, "complex64"),  NUMBER(COMPLEX, c, 16, 8, "complex128"),
    NUMBER(FLOAT, f, 16, 16, "longdouble"), NUMBER(COMPLEX, c, 32, 16, "clongdouble"),
    NUMBER(BFLOAT, E, 2, 2, "bfloat16"),
};

const cleave_dtype *cleave_dtype_number(cleave_kind kind, int64_t size) {
    for (int i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i].kind == kind && numbers[i].size == size)
            return &numbers[i];
    return NULL;
}

static cleave_dtype *dtype_new(cleave_kind kind, int64_t size, int64_t alignment) {
    cleave_dtype *dtype = calloc(1, sizeof *dtype);
    if (!dtype)
        return NULL;
    dtype->kind = kind;
    dtype->size = size;
    dtype->alignment = alignment;
    atomic_init(&dtype->references, 1);
    snprintf(dtype->code, sizeof dtype->code, "V%" PRId64, size);
    return dtype;
}

cleave_status dtype_opaque(int64_t size, const cleave_dtype **dtype) {
    *dtype = dtype_new(CLEAVE_KIND_VOID, size, 1);
    return *dtype ? CLEAVE_OK : out_of_memory();
}

cleave_status cleave_dtype_parse(const char *text, const cleave_dtype **dtype) {
    if (!text || !dtype)
        return FAIL(CLEAVE_ERR_INVALID, "cleave_dtype_parse needs a text and an output");
    for (int i = 0; i < COUNT_OF(numbers); i++)
        if (strcmp(text, numbers[i].code) == 0 || strcmp(text, numbers[i].name) == 0) {
            *dtype = &numbers[i];
            return CLEAVE_OK;
        }
    cleave_kind kind = (cleave_kind)text[0];
    if (text[0] == 'O')
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "the object dtype holds Python objects, not values");
    bool is_time = kind_is_time(kind);
    bool is_text =
        kind == CLEAVE_KIND_BYTES || kind == CLEAVE_KIND_UNICODE || kind == CLEAVE_KIND_VOID;
    if (!(is_time || is_text) || !isdigit((unsigned char)text[1]))
        return FAIL(CLEAVE_ERR_INVALID, "unknown dtype '%.40s'", text);

    char *rest;
    time_unit unit = {TIME_GENERIC};
    int64_t length = strtoll(text + 1, &rest, 10);
    if (is_time ? length != 8 || !time_unit_parse(rest, &unit) : *rest != '\0')
        return FAIL(CLEAVE_ERR_INVALID, "unknown dtype '%.40s'", text);
    int64_t character = kind == CLEAVE_KIND_UNICODE ? 4 : 1;
    if (length > INT32_MAX / character)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "dtype '%.40s' is 2 GiB or more an element", text);

    cleave_dtype *result = dtype_new(kind, length * character, is_time ? 8 : character);
    if (!result)
        return out_of_memory();
    if (is_time)
        snprintf(result->code, sizeof result->code, "%s", time_code_of(kind, unit).text);
    else
        snprintf(result->code, sizeof result->code, "%c%d", text[0], (int)length);
    *dtype = result;
    return CLEAVE_OK;
}

static cleave_status check_compound(int nesting, int64_t size) {
    if (nesting > CLEAVE_MAX_NESTING)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "records nest more than %d deep", CLEAVE_MAX_NESTING);
    if (size > INT32_MAX)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "an element of %" PRId64 " bytes is 2 GiB or more",
                    size);
    return CLEAVE_OK;
}

cleave_status cleave_dtype_subarray(const cleave_dtype *element, int ndim, const int64_t *shape,
                                    const cleave_dtype **dtype) {
    int64_t size;
    if (!element || !dtype || (ndim > 0 && !shape))
        return FAIL(CLEAVE_ERR_INVALID, "a sub-array needs an element type, a shape and an output");
    CLEAVE_TRY(shape_check(ndim, shape, element->size, &size));
    if (ndim == 0) {
        *dtype = cleave_dtype_retain(element);
        return CLEAVE_OK;
    }
    /* Only a sub-array of sub-arrays is a level of its own, which keeps recursion bounded. */
    int nesting = element->nesting + (element->kind == CLEAVE_KIND_SUBARRAY);
    CLEAVE_TRY(check_compound(nesting, size));
    cleave_dtype *result = dtype_new(CLEAVE_KIND_SUBARRAY, size, element->alignment);
    if (!result)
        return out_of_memory();
    result->name = "sub-array";
    result->nesting = nesting;
    result->element = cleave_dtype_retain(element);
    result->ndim = ndim;
    memcpy(result->shape, shape, (size_t)ndim * sizeof *shape);
    *dtype = result;
    return CLEAVE_OK;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static cleave_status check_distinct_names(const cleave_member *members, int count) {
    const char **names = malloc(((size_t)count * 2 + 1) * sizeof *names);
    if (!names)
        return out_of_memory();
    size_t total = 0;
    for (int i = 0; i < count; i++) {
        names[total++] = members[i].name;
        if (members[i].title)
            names[total++] = members[i].title;
    }
    qsort(names, total, sizeof *names, compare_names);
    cleave_status status = CLEAVE_OK;
    for (size_t i = 1; i < total && status == CLEAVE_OK; i++)
        if (strcmp(names[i - 1], names[i]) == 0)
            status = FAIL(CLEAVE_ERR_INVALID, "field '%.60s' occurs twice", names[i]);
    free(names);
    return status;
}

static cleave_status check_members(const cleave_member *members, int count, int64_t size) {
    int64_t end = 0;
    for (const cleave_member *member = members; member < members + count; member++) {
        if (!member->name || !member->dtype)
            return FAIL(CLEAVE_ERR_INVALID, "field %d lacks a name or a dtype",
                        (int)(member - members));
        if (member->offset < end || member->offset > size - member->dtype->size)
            return FAIL(CLEAVE_ERR_INVALID,
                        "field '%.60s' at offset %" PRId64
                        " overlaps an earlier one or passes the record's %" PRId64 " bytes",
                        member->name, member->offset, size);
        CLEAVE_TRY(check_compound(member->dtype->nesting + 1, size));
        end = member->offset + member->dtype->size;
    }
    return check_distinct_names(members, count);
}

static int64_t record_alignment(const cleave_member *members, int count, int64_t size) {
    int64_t alignment = 1;
    for (int i = 0; i < count; i++) {
        if (members[i].offset % members[i].dtype->alignment != 0)
            return 1;
        alignment = max64(alignment, members[i].dtype->alignment);
    }
    return size % alignment == 0 ? alignment : 1;
}

static char *copy_text(const char *text, bool *complete) {
    char *copy = text ? malloc(strlen(text) + 1) : NULL;
    if (copy)
        memcpy(copy, text, strlen(text) + 1);
    *complete &= !text || copy;
    return copy;
}

cleave_status cleave_dtype_record(const cleave_member *members, int count, int64_t size,
                                  const cleave_dtype **dtype) {
    if (count < 0 || size < 0 || !dtype || (count > 0 && !members))
        return FAIL(CLEAVE_ERR_INVALID, "a record needs members, a size and an output");
    CLEAVE_TRY(check_compound(1, size));
    if (count > 0)
        CLEAVE_TRY(check_members(members, count, size));
    cleave_dtype *record =
        dtype_new(CLEAVE_KIND_RECORD, size, record_alignment(members, count, size));
    if (!record)
        return out_of_memory();
    record->name = "record";
    record->nesting = 1;
    record->members = calloc((size_t)count + 1, sizeof *members);
    bool complete = record->members != NULL;
    for (int i = 0; i < count && complete; i++) {
        record->members[record->member_count++] = (cleave_member){
            copy_text(members[i].name, &complete), cleave_dtype_retain(members[i].dtype),
            members[i].offset, copy_text(members[i].title, &complete)};
        record->nesting = (int)max64(record->nesting, members[i].dtype->nesting + 1);
    }
    if (!complete) {
        cleave_dtype_release(record);
        return out_of_memory();
    }
    *dtype = record;
    return CLEAVE_OK;
}

static bool is_counted(const cleave_dtype *dtype) {
    return dtype && atomic_load_explicit(&dtype->references, memory_order_relaxed) > 0;
}

const cleave_dtype *cleave_dtype_retain(const cleave_dtype *dtype) {
    if (is_counted(dtype))
        atomic_fetch_add(&((cleave_dtype *)dtype)->references, 1);
    return dtype;
}

void cleave_dtype_release(const cleave_dtype *dtype) {
    cleave_dtype *owned = (cleave_dtype *)dtype;
    if (!is_counted(dtype) || atomic_fetch_sub(&owned->references, 1) != 1)
        return;
    for (int i = 0; i < owned->member_count; i++) {
        free((char *)owned->members[i].name);
        free((char *)owned->members[i].title);
        cleave_dtype_release(owned->members[i].dtype);
    }
    cleave_dtype_release(owned->element);
    free(owned->members);
    free(owned);
}

cleave_kind cleave_dtype_kind(const cleave_dtype *dtype) {
    return dtype->kind;
}

int64_t cleave_dtype_size(const cleave_dtype *dtype) {
    return dtype->size;
}

int64_t cleave_dtype_alignment(const cleave_dtype *dtype) {
    return dtype->alignment;
}

const char *cleave_dtype_name(const cleave_dtype *dtype) {
    return dtype->name ? dtype->name : dtype->code;
}

const char *cleave_dtype_code(const cleave_dtype *dtype) {
    return dtype->code;
}

bool cleave_dtype_equal(const cleave_dtype *a, const cleave_dtype *b) {
    if (a == b)
        return true;
    if (!a || !b || a->kind != b->kind || strcmp(a->code, b->code) != 0 ||
        a->member_count != b->member_count || !shape_equal(a->ndim, a->shape, b->ndim, b->shape))
        return false;
    for (int i = 0; i < a->member_count; i++)
        if (a->members[i].offset != b->members[i].offset ||
            strcmp(a->members[i].name, b->members[i].name) != 0 ||
            !cleave_dtype_equal(a->members[i].dtype, b->members[i].dtype))
            return false;
    return cleave_dtype_equal(a->element, b->element);
}

const cleave_member *cleave_dtype_members(const cleave_dtype *dtype, int *count) {
    *count = dtype->member_count;
    return dtype->members;
}

const cleave_dtype *cleave_dtype_element(const cleave_dtype *dtype, int *ndim,
                                         const int64_t **shape) {
    *ndim = dtype->ndim;
    *shape = dtype->shape;
    return dtype->element ? dtype->element : dtype;
}
