/* Searches CSR offsets from the host, by ever denser samples around the cuts. */
#include "runtime/balance.h"

#include "core/error.h"
#include "core/grid.h"
#include "core/shape.h"
#include "core/view.h"

#include <inttypes.h>
#include <string.h>

#define SAMPLES 256

typedef struct sample {
    int64_t row, offset;
} sample;

typedef struct search {
    const cleave_view *offsets;
    axis_split *rows;
    int64_t first_entry, entries;
    int64_t next_cut;
} search;

/* Reads `count` offsets, from row `first` on and `step` apart. */
static cleave_status read_offsets(const cleave_view *offsets, int64_t first, int64_t step,
                                  int64_t count, int64_t *values) {
    const size_t size = (size_t)cleave_dtype_size(offsets->dtype);
    const int sign_shift =
        cleave_dtype_kind(offsets->dtype) == CLEAVE_KIND_INT ? 64 - 8 * (int)size : 0;
    CLEAVE_TRY(cleave_read(cleave_slice(*offsets, 0, first, first + (count - 1) * step + 1, step),
                           values, (size_t)count * size));
    for (int64_t i = count - 1; i >= 0; i--) {
        uint64_t bits = 0; /* little-endian */
        memcpy(&bits, (char *)values + (size_t)i * size, size);
        values[i] = (int64_t)(bits << sign_shift) >> sign_shift;
    }
    return CLEAVE_OK;
}

static cleave_status check_order(sample earlier, sample later) {
    if (earlier.offset >= 0 && earlier.offset <= later.offset)
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_INVALID,
                "they must not be negative or fall, but go from %" PRId64 " at %" PRId64
                " to %" PRId64 " at %" PRId64,
                earlier.offset, earlier.row, later.offset, later.row);
}

static int64_t next_target(const search *s) {
    return s->first_entry + grid_cut(s->entries, s->rows->parts, s->next_cut);
}

static bool has_cut_up_to(const search *s, sample end) {
    return s->next_cut < s->rows->parts && next_target(s) <= end.offset;
}

/* Places the cuts whose targets lie after `low`, up to `high`. */
static cleave_status place_cuts(search *s, sample low, sample high) {
    CLEAVE_TRY(check_order(low, high));
    while (high.row - low.row == 1 && has_cut_up_to(s, high)) {
        int64_t target = next_target(s);
        s->rows->cuts[s->next_cut++] =
            target - low.offset < high.offset - target ? low.row : high.row;
    }
    if (!has_cut_up_to(s, high))
        return CLEAVE_OK;
    int64_t values[SAMPLES], step = ceil_div(high.row - low.row, SAMPLES);
    int64_t count = (high.row - low.row - 1) / step;
    CLEAVE_TRY(read_offsets(s->offsets, low.row + step, step, count, values));
    for (int64_t i = 0; i <= count; i++) {
        sample next = i < count ? (sample){low.row + step, values[i]} : high;
        CLEAVE_TRY(place_cuts(s, low, next));
        low = next;
    }
    return CLEAVE_OK;
}

static cleave_status balance(const cleave_view *offsets, axis_split *rows) {
    CLEAVE_TRY(view_check(offsets));
    const cleave_kind kind = cleave_dtype_kind(offsets->dtype);
    if (!rows)
        return FAIL(CLEAVE_ERR_INVALID, "the array has no axis to cut");
    if ((kind != CLEAVE_KIND_INT && kind != CLEAVE_KIND_UINT) || offsets->ndim != 1 ||
        offsets->shape[0] != rows->length + 1)
        return FAIL(CLEAVE_ERR_INVALID,
                    "%" PRId64 " rows need %" PRId64 " integers, not %s of shape %s", rows->length,
                    rows->length + 1, cleave_dtype_name(offsets->dtype),
                    shape_format(offsets->ndim, offsets->shape).text);
    if (rows->length == 0 || rows->parts == 1)
        return CLEAVE_OK;
    int64_t ends[2];
    CLEAVE_TRY(read_offsets(offsets, 0, rows->length, 2, ends));
    const sample first = {0, ends[0]}, last = {rows->length, ends[1]};
    CLEAVE_TRY(check_order(first, last));
    search s = {offsets, rows, first.offset, last.offset - first.offset, .next_cut = 1};
    return s.entries > 0 ? place_cuts(&s, first, last) : CLEAVE_OK;
}

cleave_status balance_rows(const cleave_view *offsets, axis_split *rows) {
    cleave_status status = balance(offsets, rows);
    if (status != CLEAVE_OK)
        cleave_fail(status, "the offsets that balance the layout: %s", cleave_error_message());
    return status;
}
