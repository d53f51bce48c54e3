/* Pads the strings of a dictionary, on the host. */
#include "interop/arrow/strings.h"

#include "core/shape.h"

#include <cleave/elementwise.h>

#include <inttypes.h>
#include <stdio.h>

/* One long string among many short ones would otherwise take memory without bound. */
#define MOST_PADDING (256 * MIB)

typedef struct strings {
    int64_t count, width;
    int64_t *offsets; /* one more than there are strings */
    char *padded;
} strings;

/* Reads a run of integers, wherever they lie, as `wanted`. */
static cleave_status read_run(foreign *f, const arrow_run *run, const cleave_dtype *stored,
                              const cleave_dtype *wanted, void *to) {
    cleave_view view, copy = {0};
    CLEAVE_TRY(
        foreign_view(f,
                     &(foreign_elements){.name = "strings",
                                         .dtype = stored,
                                         .first = arrow_run_start(run, cleave_dtype_size(stored)),
                                         .ndim = 1,
                                         .shape = &run->count,
                                         .is_read_only = true},
                     &view));
    cleave_status status = stored == wanted ? CLEAVE_OK : cleave_cast(&copy, view, wanted, NULL);
    if (status == CLEAVE_OK)
        status = cleave_read(stored == wanted ? view : copy, to,
                             (size_t)(run->count * cleave_dtype_size(wanted)));
    (void)cleave_array_destroy(copy);
    (void)cleave_array_destroy(view);
    return status;
}

static cleave_status measure(foreign *f, const arrow_leaf *leaf, strings *s) {
    s->offsets = calloc((size_t)s->count + 1, sizeof *s->offsets);
    if (!s->offsets)
        return out_of_memory();
    arrow_run offsets = {leaf->values.buffer, leaf->values.first, s->count + 1};
    if (s->count > 0)
        CLEAVE_TRY(read_run(f, &offsets, leaf->dtype, CLEAVE_INT64, s->offsets));
    for (const int64_t *at = s->offsets; at < s->offsets + s->count; at++) {
        if (at[0] < 0 || at[1] < at[0] || at[1] > SHAPE_MAX_BYTES ||
            (at[1] > at[0] && !leaf->characters))
            return FAIL(CLEAVE_ERR_FORMAT, "string %td cannot lie from %" PRId64 " to %" PRId64,
                        at - s->offsets, at[0], at[1]);
        s->width = max64(s->width, at[1] - at[0]);
    }
    if (s->count > (s->offsets[s->count] - s->offsets[0] + MOST_PADDING) / s->width)
        return FAIL(CLEAVE_ERR_UNSUPPORTED,
                    "padding %" PRId64 " strings to the longest, of %" PRId64
                    " bytes, would add more than %" PRId64 " MiB",
                    s->count, s->width, MOST_PADDING / MIB);
    return CLEAVE_OK;
}

/* The strings are read to the front, and spread out from the last. */
static cleave_status pad(foreign *f, const arrow_leaf *leaf, strings *s) {
    arrow_run characters = {leaf->characters, s->offsets[0], s->offsets[s->count] - s->offsets[0]};
    s->padded = malloc((size_t)(s->count * s->width) + 1);
    if (!s->padded)
        return out_of_memory();
    CLEAVE_TRY(read_run(f, &characters, CLEAVE_UINT8, CLEAVE_UINT8, s->padded));
    for (int64_t i = s->count - 1; i >= 0; i--) {
        size_t length = (size_t)(s->offsets[i + 1] - s->offsets[i]);
        char *to = s->padded + i * s->width;
        memmove(to, s->padded + s->offsets[i] - characters.first, length);
        memset(to + length, 0, (size_t)s->width - length);
    }
    return CLEAVE_OK;
}

static cleave_status make_array(foreign *f, const arrow_leaf *leaf, strings *s,
                                cleave_view *result) {
    CLEAVE_TRY(measure(f, leaf, s));
    char code[24];
    const cleave_dtype *dtype;
    snprintf(code, sizeof code, "S%" PRId64, s->width);
    CLEAVE_TRY(cleave_dtype_parse(code, &dtype));
    cleave_status status = foreign_create(f, leaf->name, dtype, leaf->ndim, leaf->shape, result);
    cleave_dtype_release(dtype);
    CLEAVE_TRY(status);
    CLEAVE_TRY(pad(f, leaf, s));
    return cleave_write(*result, s->padded, (size_t)(s->count * s->width));
}

cleave_status import_strings(foreign *f, const arrow_leaf *leaf, cleave_view *result) {
    strings s = {.count = leaf->values.count, .width = 1};
    cleave_status status = make_array(f, leaf, &s, result);
    free(s.offsets);
    free(s.padded);
    return status;
}
