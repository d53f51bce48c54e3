/* Compares the ranks' values by a digest. */
#include "ranks/same_values.h"

#include "ranks/agreement.h"
#include "scheduler/graph/array.h"

#include <float.h>

/* x87's long double leaves the rest of its 16 bytes as they were. */
#define LONG_DOUBLE_BYTES (LDBL_MANT_DIG == 64 ? 10 : sizeof(long double))

static void add_bytes(uint64_t *digest, const char *bytes, int64_t size) {
    for (int64_t at = 0; at < size; at += (int64_t)sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, (size_t)min64(size - at, sizeof word));
        *digest = scramble(*digest + 1) + word;
    }
}

static void add_element(uint64_t *digest, const cleave_dtype *dtype, const char *element) {
    int count, ndim;
    const int64_t *shape;
    const cleave_member *members = cleave_dtype_members(dtype, &count);
    const cleave_dtype *inner = cleave_dtype_element(dtype, &ndim, &shape);
    cleave_kind kind = cleave_dtype_kind(dtype);
    int64_t size = cleave_dtype_size(dtype), part = kind == CLEAVE_KIND_COMPLEX ? size / 2 : size;
    if (kind == CLEAVE_KIND_RECORD) {
        for (int i = 0; i < count; i++)
            add_element(digest, members[i].dtype, element + members[i].offset);
    } else if (kind == CLEAVE_KIND_SUBARRAY) {
        for (int64_t at = 0; at < size; at += cleave_dtype_size(inner))
            add_element(digest, inner, element + at);
    } else if ((kind == CLEAVE_KIND_FLOAT || kind == CLEAVE_KIND_COMPLEX) &&
               part > (int64_t)sizeof(double)) {
        for (int64_t at = 0; at < size; at += part)
            add_bytes(digest, element + at, LONG_DOUBLE_BYTES);
    } else {
        add_bytes(digest, element, size);
    }
}

cleave_status same_values_find_odd_rank(const cluster *c, const cleave_buffer *values, int *rank) {
    uint64_t digest = 0;
    for (int64_t i = 0; i < values->count && values->item_size > 0; i++)
        add_element(&digest, values->dtype, cleave_element(values, i));
    const char *what = "comparing values";
    /* Digests that differ share a bit with their complements. */
    int64_t either[] = {(int64_t)digest, (int64_t)~digest};
    CLEAVE_TRY(agreement_reduce(c, what, CLEAVE_OK, either, COUNT_OF(either), WORDS_OR));
    *rank = 0;
    if (!(either[0] & either[1]))
        return CLEAVE_OK;
    uint64_t first = digest;
    CLEAVE_TRY(agreement_broadcast(c, what, CLEAVE_OK, &first, sizeof first, 0));
    int64_t negated = digest != first ? -c->position.rank : INT64_MIN;
    CLEAVE_TRY(agreement_reduce(c, what, CLEAVE_OK, &negated, 1, WORDS_MAX));
    *rank = (int)-negated;
    return CLEAVE_OK;
}

cleave_status same_values_check(const cluster *c, const cleave_buffer *values, const char *name) {
    int rank;
    CLEAVE_TRY(same_values_find_odd_rank(c, values, &rank));
    if (rank == 0)
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_INVALID,
                "ranks 0 and %d give array '%s' different values; what a program writes from the "
                "host must be the same on all, so write a rank's own part with a task",
                rank, name);
}

cleave_status same_values_check_bound_inputs(const cluster *c, const cleave_task *description) {
    for (int i = 0; i < description->arg_count; i++) {
        const cleave_arg *arg = &description->args[i];
        const cleave_view *view = &arg->view;
        if (arg->mode != CLEAVE_IN || (arg->flags & (ARG_SCRATCH | ARG_FOR_CHILDREN)))
            continue;
        const array_object *array = array_of(view);
        if (!array->bound_memory || array->last_write != 0)
            continue;
        cleave_buffer values = {.data = (char *)array->bound_memory + view->offset,
                                .dtype = view->dtype,
                                .count = cleave_count(*view),
                                .item_size = cleave_dtype_size(view->dtype),
                                .ndim = view->ndim,
                                .contiguous = cleave_is_contiguous(*view)};
        memcpy(values.shape, view->shape, sizeof values.shape);
        memcpy(values.strides, view->strides, sizeof values.strides);
        CLEAVE_TRY(same_values_check(c, &values, array->name));
    }
    return CLEAVE_OK;
}
