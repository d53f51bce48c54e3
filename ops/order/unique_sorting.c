/* Distinct elements as the runs of a sorted vector: count them, wait, then list them. */
#include "core/device_range.h"
#include "ops/order/order.h"
#include "ops/order/unique.h"
#include "ops/order/unique_kernels.h"
#include "ops/sort/plan.h"
#include "ops/sort/ranges.h"
#include "ops/sort/sort.h"
#include "ops/sort/words.h"

#include <cleave/elementwise.h>
#include <cleave/index.h>

#define SHORTEST_STRIP 2048
#define MOST_STRIPS 8192

typedef struct run_finder {
    operation *op;
    cleave_view sorted, order; /* the latter may be zeroed */
    comparable keys;
    ranges ranges;
    int64_t *runs; /* that start in each range */
    cleave_view strip_counts, picked, starts, ranks;
    bool with_counts, with_ranks;
} run_finder;

static int64_t strips_in(const ranges *r, int64_t i) {
    return min64(ceil_div(range_length(r, i), SHORTEST_STRIP), MOST_STRIPS);
}

/* A task for each range, which counts unless there is somewhere to list. */
static cleave_status submit_ranges(const run_finder *f) {
    const ranges *r = &f->ranges;
    bool lists = f->picked.array;
    for (int64_t i = 0, strip = 0, run = 0; i < ranges_count(r); strip += strips_in(r, i++)) {
        int64_t begin = r->cuts.items[i], end = r->cuts.items[i + 1];
        unique_params params = {f->keys.format, f->keys.words, begin, run,
                                f->with_counts, f->with_ranks};
        cleave_view counts = cleave_rows(f->strip_counts, strip, strip + strips_in(r, i));
        cleave_arg args[RUN_STARTS + 2] = {
            cleave_in(cleave_range(f->keys.view, -1, begin - (begin > 0), end)),
            lists ? cleave_in(counts) : cleave_out(counts)};
        int count = RUN_SOURCE;
        if (lists) {
            args[count++] = cleave_in(range_in(f->order.array ? f->order : f->sorted, r, i));
            args[count++] = cleave_out(cleave_rows(f->picked, run, run + f->runs[i]));
            if (f->with_counts)
                args[count++] = cleave_out(cleave_rows(f->starts, run, run + f->runs[i]));
            if (f->with_ranks)
                args[count++] = cleave_out(range_in(f->ranks, r, i));
            run += f->runs[i];
        }
        CLEAVE_TRY(operation_submit(
            f->op, CLEAVE_TASK(.kernel = lists ? &unique_list : &unique_count, .args = args,
                               .arg_count = count, CLEAVE_PARAMS(params), .on_host = r->on_host,
                               .home_range = on_device(
                                   home_of_range(range_in(f->sorted, r, i), r->dealt, i)))));
    }
    return CLEAVE_OK;
}

static cleave_status count_runs(run_finder *f) {
    const ranges *r = &f->ranges;
    /* The source, the three lists, and a byte for the strips. */
    int64_t bytes = comparable_bytes(&f->keys) + 4 * (int64_t)sizeof(int64_t) + 1, strips = 0;
    CLEAVE_TRY(ranges_cut_for_pass(&f->ranges, f->op, f->sorted, bytes, SORT_MOST_PARTS));
    for (int64_t i = 0; i < ranges_count(r); i++)
        strips += strips_in(r, i);
    CLEAVE_TRY(operation_temporary(f->op,
                                   &CLEAVE_ARRAY(.name = "run counts", .dtype = CLEAVE_UINT32,
                                                 CLEAVE_SHAPE(strips), .layout.replicated = true),
                                   &f->strip_counts));
    f->runs = calloc((size_t)ranges_count(r) + 1, sizeof *f->runs);
    if (!f->runs)
        return out_of_memory();
    CLEAVE_TRY(submit_ranges(f));
    const cleave_buffer *counts;
    CLEAVE_TRY(cleave_acquire(f->strip_counts, CLEAVE_IN, &counts));
    for (int64_t i = 0, strip = 0; i < ranges_count(r); i++)
        for (int64_t end = strip + strips_in(r, i); strip < end; strip++)
            f->runs[i] += CLEAVE_AT(uint32_t, *counts, strip);
    cleave_release(counts);
    return ranges_temporary(f->op, r, f->sorted, f->runs,
                            CLEAVE_ARRAY(.name = "run starts", .dtype = CLEAVE_INT64, .ndim = 1),
                            &f->starts);
}

static cleave_status sort_input(run_finder *f, cleave_view in, bool needs_order) {
    operation *op = f->op;
    bool is_composite = !has_key_format(in.dtype);
    CLEAVE_TRY(operation_temporary_like(op, in, NULL, &f->sorted));
    if (needs_order || is_composite)
        CLEAVE_TRY(operation_temporary_like(op, in, CLEAVE_INT64, &f->order));
    if (is_composite) {
        CLEAVE_TRY(order_lines(op, f->order, &in, 1, false));
        CLEAVE_TRY(follow_order(op, f->sorted, in, f->order));
    } else {
        CLEAVE_TRY(sort_vector(op, (sorting){.keys = in, .sorted = f->sorted, .order = f->order}));
    }
    return comparable_make(&f->keys, op, f->sorted, NULL,
                           cleave_dtype_kind(in.dtype) == CLEAVE_KIND_COMPLEX);
}

static cleave_status subtract_starts(const operation *op, cleave_view counts, cleave_view starts,
                                     int64_t length) {
    int64_t last = counts.shape[0] - 1;
    if (last < 0)
        return CLEAVE_OK;
    cleave_view head = cleave_rows(counts, 0, last), tail = cleave_at(counts, 0, last);
    CLEAVE_TRY(cleave_subtract(&head, cleave_rows(starts, 1, last + 1),
                               cleave_rows(starts, 0, last), WITHIN(op)));
    return cleave_subtract(&tail, cleave_int(length), cleave_at(starts, 0, last), WITHIN(op));
}

cleave_status unique_make_outputs(operation *op, unique_outputs out, const cleave_dtype *dtype,
                                  cleave_view like) {
    if (out.values)
        CLEAVE_TRY(output_like(op, out.values, dtype, like));
    if (out.counts)
        CLEAVE_TRY(output_like(op, out.counts, CLEAVE_INT64, like));
    return out.first ? output_like(op, out.first, CLEAVE_INT64, like) : CLEAVE_OK;
}

static cleave_status find_runs(run_finder *f, unique_outputs out, cleave_view in) {
    operation *op = f->op;
    CLEAVE_TRY(sort_input(f, in, out.first || out.inverse));
    CLEAVE_TRY(count_runs(f));
    /* Without repeats the sorted vector is the result, which saves a copy and its memory. */
    bool only_values = !out.counts && !f->order.array;
    if (only_values && f->starts.shape[0] == in.shape[0] &&
        operation_promote(op, out.values, f->sorted))
        return CLEAVE_OK;
    CLEAVE_TRY(unique_make_outputs(op, out, in.dtype, f->starts));
    if (out.inverse)
        CLEAVE_TRY(operation_temporary_like(op, f->order, NULL, &f->ranks));
    const cleave_view *picked = f->order.array ? out.first : out.values;
    if (picked)
        f->picked = *picked;
    else
        CLEAVE_TRY(
            operation_temporary_like(op, f->starts, f->order.array ? NULL : in.dtype, &f->picked));
    CLEAVE_TRY(submit_ranges(f));
    if (out.counts)
        CLEAVE_TRY(subtract_starts(op, *out.counts, f->starts, in.shape[0]));
    if (out.values && f->order.array)
        CLEAVE_TRY(follow_order(op, *out.values, in, f->picked));
    return out.inverse ? cleave_scatter(*out.inverse, f->order, f->ranks, 0, WITHIN(op))
                       : CLEAVE_OK;
}

cleave_status unique_by_sorting(operation *op, unique_outputs out, cleave_view in) {
    run_finder f = {.op = op, .with_counts = out.counts, .with_ranks = out.inverse};
    cleave_status status = find_runs(&f, out, in);
    ranges_free(&f.ranges);
    free(f.runs);
    return status;
}
