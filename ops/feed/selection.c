/* A source that rearranges another. */
#include "ops/feed/selection.h"

#include "core/strided.h"

#include <string.h>

/* Records pass through a window that stays in the cache. */
#define RECORD_WINDOW_BYTES (256 * KIB)

/* Reading columns in shorter runs than this takes longer than making room for all of them. */
#define SHORTEST_RUN_BYTES 256

static int64_t row_length(const selection *s) {
    return cleave_count(s->window) / s->window.shape[0];
}

static cleave_status load_rows(selection *s, int64_t begin, int64_t end) {
    const cleave_view *window = &s->window;
    s->begin = s->end = 0;
    CLEAVE_TRY(source_read_runs(&s->from, (source_runs){begin, end - begin, s->runs, s->length},
                                s->raw, window->shape[0]));
    strided_copy copy = {.to = s->dense,
                         .from = s->raw + window->offset,
                         .width = cleave_dtype_size(window->dtype),
                         .depth = window->ndim};
    for (int64_t d = window->ndim - 1, dense = copy.width; d >= 0; dense *= window->shape[d--])
        copy.axis[d] = (struct strided_axis){d > 0 ? window->shape[d] : end - begin, dense,
                                             window->strides[d]};
    strided_simplify(&copy);
    strided_run(&copy);
    s->begin = begin;
    s->end = end;
    return CLEAVE_OK;
}

static cleave_status read_selected(void *context, int64_t first, int64_t count, void *values) {
    selection *s = context;
    int64_t row = row_length(s), size = cleave_dtype_size(s->window.dtype), stop = first + count;
    for (int64_t at = first, taken; at < stop; at += taken) {
        if (at < s->begin * row || at >= s->end * row) {
            /* Columns are read as far ahead as fits, to keep their runs long. */
            int64_t begin = s->runs > 1 && s->window.shape[0] == s->length ? 0 : at / row;
            int64_t end = s->runs > 1 ? s->length : ceil_div(stop, row);
            CLEAVE_TRY(load_rows(s, begin, min64(end, begin + s->window.shape[0])));
        }
        taken = min64(stop, s->end * row) - at;
        memcpy((char *)values + (at - first) * size, s->dense + (at - s->begin * row) * size,
               (size_t)(taken * size));
    }
    return CLEAVE_OK;
}

cleave_status selection_insert(selection *s, feeder *f, const char *field, bool transposes) {
    s->from = f->source;
    int64_t count = cleave_count(f->outline), size = cleave_dtype_size(s->from.dtype);
    s->length = transposes ? s->from.shape[0] : count;
    s->runs = count / s->length;
    int64_t rows =
        max64((transposes ? s->from.chunk_bytes : RECORD_WINDOW_BYTES) / (s->runs * size), 1);
    if (transposes && (s->from.sequential || rows * size < SHORTEST_RUN_BYTES))
        rows = s->length;

    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = s->from.dtype, .fortran_order = transposes,
                                          .ndim = transposes ? s->from.ndim : 1);
    memcpy(spec.shape, s->from.shape, sizeof spec.shape);
    spec.shape[0] = min64(rows, s->length);
    CLEAVE_TRY(operation_temporary(&f->op, &spec, &s->window));
    if (field)
        s->window = cleave_field(s->window, field);
    CLEAVE_TRY(cleave_view_check(s->window));
    s->raw = malloc((size_t)(spec.shape[0] * s->runs * size));
    s->dense = malloc((size_t)(cleave_count(s->window) * cleave_dtype_size(s->window.dtype)));
    if (!s->raw || !s->dense)
        return out_of_memory();

    f->source.dtype = s->window.dtype;
    f->source.fortran_order &= !transposes;
    f->source.sequential |= transposes; /* anything else would load a window for every run */
    f->source.read = read_selected;
    f->source.context = s;
    return CLEAVE_OK;
}

void selection_free(selection *s) {
    free(s->raw);
    free(s->dense);
}
