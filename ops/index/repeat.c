/* NumPy's repeat. One count for all is an assignment from a broadcast. With a count for each, words
 * that lie in a row are repeated directly; for anything else their positions are, and a gather
 * follows. */
#include "ops/index/repeat.h"

#include "core/shape.h"
#include "core/view.h"
#include "ops/base/planner.h"
#include "ops/base/scalar.h"
#include "ops/base/tiling.h"
#include "ops/copy/copy.h"
#include "ops/index/assume.h"
#include "ops/index/index.h"
#include "ops/index/job.h"
#include "scheduler/graph/dry_run.h"

#include <cleave/copy.h>
#include <cleave/index.h>

#include <inttypes.h>

/* A GPU numbers a chunk's counts in 32 bits. */
#define LONGEST_CHUNK ((int64_t)1 << 30)
/* A chunk's result is shared among cores in pieces of at least this. */
#define SHORTEST_PIECE_BYTES (4 * MIB)

/* The axis that is repeated stands for `axes` of the input's. */
typedef struct repeated_axis {
    int axis, axes;
    int64_t length;
} repeated_axis;

static cleave_array_spec result_spec(const cleave_view *in, repeated_axis r, int64_t total) {
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = in->dtype, .ndim = in->ndim - r.axes + 1);
    for (int d = 0; d < spec.ndim; d++)
        spec.shape[d] = d == r.axis ? total : in->shape[d];
    return spec;
}

/* A new output is split where the input's rows are. */
static cleave_status repeat_evenly(operation *op, cleave_view *out, cleave_view in, repeated_axis r,
                                   const cleave_view *scalar) {
    number times;
    int64_t total;
    CLEAVE_TRY(scalar_convert(scalar, NUMBER_INT64, &times));
    if (times.i < 0 || __builtin_mul_overflow(r.length, times.i, &total))
        return FAIL(CLEAVE_ERR_INVALID, "cannot repeat %" PRId64 " elements %" PRId64 " times",
                    r.length, times.i);
    cleave_array_spec spec = result_spec(&in, r, total);
    if (cleave_count(in) > 0 && !view_has_repeats(&in))
        CLEAVE_TRY(layout_like_rows(&in, spec.shape[0] / in.shape[0], &spec.layout));
    CLEAVE_TRY(layout_free(&spec.layout, operation_output(op, out, &spec, NULL)));
    if (cleave_count(*out) == 0)
        return CLEAVE_OK;
    CLEAVE_TRY(view_new_axis(&in, r.axis + r.axes));
    int64_t shape[CLEAVE_MAX_DIMS];
    memcpy(shape, in.shape, sizeof shape);
    shape[r.axis + r.axes] = times.i;
    return cleave_assign(cleave_reshape(*out, in.ndim, shape), in, WITHIN(op));
}

typedef struct repeat_chunk {
    row_range range;
    int64_t first_strip;
} repeat_chunk;

/* The planner's params. */
typedef struct expansion {
    cleave_view out, starts, counts;
    cleave_view values; /* zeroed, to repeat positions */
    cleave_group *group;
    int64_t longest_piece, chunk_count;
    repeat_chunk chunks[];
} expansion;

typedef struct repeater {
    cleave_view counts, totals;
    VECTOR(repeat_chunk) chunks;
    int64_t strips;
    expansion *plan;
    cleave_share *shares;
} repeater;

static int64_t strips_of(const repeat_chunk *c) {
    return ceil_div(c->range.end - c->range.begin, REPEAT_STRIP);
}

static cleave_view starts_of(const expansion *e, const repeat_chunk *c) {
    return cleave_rows(e->starts, c->first_strip, c->first_strip + strips_of(c));
}

static cleave_status add_chunks(const operation *op, const cleave_part *tile, void *context) {
    repeater *w = context;
    for (int64_t begin = tile->begin[0]; begin < tile->end[0]; begin += LONGEST_CHUNK) {
        repeat_chunk chunk = {
            {begin, min64(begin + LONGEST_CHUNK, tile->end[0]), job_device_of(op, tile)},
            w->strips};
        CLEAVE_TRY(VECTOR_PUSH(&w->chunks, chunk));
        w->strips += strips_of(&chunk);
    }
    return CLEAVE_OK;
}

static cleave_status create_table(operation *op, const char *name, int64_t length,
                                  cleave_view *table) {
    return operation_temporary(op,
                               &CLEAVE_ARRAY(.name = name, .dtype = CLEAVE_INT64,
                                             CLEAVE_SHAPE(length), .layout.replicated = true),
                               table);
}

static size_t plan_size(const repeater *w) {
    return sizeof(expansion) + (size_t)w->chunks.count * sizeof(repeat_chunk);
}

/* The chunks follow the values, if there are any. A further byte leaves room for the starts. */
static cleave_status add_up_counts(operation *op, repeater *w, cleave_view values) {
    int64_t value_size = values.array ? cleave_dtype_size(values.dtype) : 0;
    CLEAVE_TRY(tile_each(op, values.array ? &values : &w->counts,
                         cleave_dtype_size(w->counts.dtype) + value_size + 1, add_chunks, w));
    expansion *e = w->plan = malloc(plan_size(w));
    if (!e)
        return out_of_memory();
    *e = (expansion){.counts = w->counts, .values = values, .chunk_count = w->chunks.count};
    CLEAVE_TRY(create_table(op, "strip starts", w->strips, &e->starts));
    CLEAVE_TRY(create_table(op, "chunk totals", e->chunk_count, &w->totals));
    repeat_params p = {number_type_of(w->counts.dtype)};
    for (int64_t i = 0; i < e->chunk_count; i++) {
        const repeat_chunk *c = &w->chunks.items[i];
        e->chunks[i] = *c;
        CLEAVE_TRY(operation_submit(
            op, CLEAVE_TASK(.kernel = &repeat_add_up_kernel,
                            .home_range = on_device((int)c->range.device), CLEAVE_PARAMS(p),
                            CLEAVE_ARGS(cleave_out(cleave_at(w->totals, 0, i)),
                                        cleave_out(starts_of(e, c)),
                                        cleave_in(rows_in(w->counts, &c->range))))));
    }
    return CLEAVE_OK;
}

static cleave_status check_totals(const expansion *e, const int64_t *totals, int64_t *sum) {
    *sum = 0;
    for (int64_t i = 0; i < e->chunk_count; i++) {
        *sum += totals[i];
        if ((uint64_t)*sum >= TOO_MANY_REPEATS)
            return FAIL(CLEAVE_ERR_INVALID,
                        "a count from position %" PRId64 " to %" PRId64
                        " is negative, or brings their sum to 2^48",
                        e->chunks[i].range.begin, e->chunks[i].range.end - 1);
    }
    return CLEAVE_OK;
}

static cleave_status submit_chunk(const expansion *e, const repeat_chunk *c, cleave_view out) {
    repeat_params p = {number_type_of(e->counts.dtype), c->range.begin};
    for (int64_t i = 0, pieces = ceil_div(out.shape[0], e->longest_piece); i < pieces; i++) {
        p.skipped = even_cut(out.shape[0], pieces, i);
        cleave_view piece = cleave_rows(out, p.skipped, even_cut(out.shape[0], pieces, i + 1));
        cleave_arg args[REPEAT_VALUES + 1] = {[REPEAT_OUT] = cleave_out(piece),
                                              [REPEAT_STARTS] = cleave_in(starts_of(e, c)),
                                              [REPEAT_COUNTS] =
                                                  cleave_in(rows_in(e->counts, &c->range))};
        int count = REPEAT_VALUES;
        if (e->values.array)
            args[count++] = cleave_in(rows_in(e->values, &c->range));
        CLEAVE_TRY(submit_plain(cleave_runtime_of(out),
                                &CLEAVE_TASK(.kernel = &repeat_expand_kernel, .args = args,
                                             .arg_count = count, .group = e->group,
                                             .home_range = on_device((int)c->range.device),
                                             CLEAVE_PARAMS(p)),
                                NULL));
    }
    return CLEAVE_OK;
}

static cleave_status submit_chunks(const expansion *e, const int64_t *totals) {
    for (int64_t i = 0, at = 0; i < e->chunk_count; at += totals[i++])
        CLEAVE_TRY(submit_chunk(e, &e->chunks[i], cleave_rows(e->out, at, at + totals[i])));
    return CLEAVE_OK;
}

static void assume_totals(const cleave_call *call, const expansion *e) {
    int64_t *totals = call->args[0].data, length = e->out.shape[0], counts = e->counts.shape[0];
    for (int64_t i = 0; i < e->chunk_count; i++)
        totals[i] = assumed_share(length, e->chunks[i].range.end, counts) -
                    assumed_share(length, e->chunks[i].range.begin, counts);
    dry_run_assume(call->runtime, "The counts of a repeat are spread evenly.");
}

static cleave_status plan_expansion(const cleave_call *call) {
    const expansion *e = call->params;
    int64_t sum;
    if (call->runtime->dry_run)
        assume_totals(call, e);
    CLEAVE_TRY(check_totals(e, call->args[0].data, &sum));
    if (sum != e->out.shape[0])
        return FAIL(CLEAVE_ERR_INVALID,
                    "the counts add up to %" PRId64 ", but the output's axis has length %" PRId64,
                    sum, e->out.shape[0]);
    return submit_chunks(e, call->args[0].data);
}

static void set_output(const operation *op, expansion *e, cleave_view out) {
    int64_t size = cleave_dtype_size(out.dtype), cores = operation_concurrency(op, NO_HOME);
    int64_t share =
        cores > 1 ? max64(ceil_div(out.shape[0], cores), SHORTEST_PIECE_BYTES / size) : INT64_MAX;
    e->out = out;
    e->longest_piece = max64(min64(operation_task_bytes(op) / size, share), 1);
}

/* Into an array that exists, without blocking. */
static cleave_status expand_later(operation *op, repeater *w, cleave_view out) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "repeat", .cpu = plan_expansion);
    expansion *e = w->plan;
    set_output(op, e, out);
    e->group = planner_group(op->runtime, op->group);
    cleave_arg args[] = {cleave_in(w->totals), cleave_inout(out), cleave_in(e->starts),
                         cleave_in(e->counts), cleave_in(e->values)};
    int count = COUNT_OF(args) - !e->values.array;
    for (int i = 1; i < count; i++)
        args[i] = cleave_for_children(args[i]);
    return planner_submit(
        op->runtime,
        &(submission){.traits = {.only_plans = true, .is_called_when_dry = true},
                      .task = CLEAVE_TASK(.kernel = &kernel, .on_host = true, .args = args,
                                          .arg_count = count, .group = op->group, .params = e,
                                          .params_size = plan_size(w))});
}

/* Into a new array, with a part for each chunk. Without `out` it is a temporary. */
static cleave_status expand_by(operation *op, repeater *w, const int64_t *totals,
                               cleave_view *out) {
    expansion *e = w->plan;
    cleave_array_spec spec =
        CLEAVE_ARRAY(.dtype = e->values.array ? e->values.dtype : CLEAVE_INT64, .ndim = 1,
                     .layout = {.parts = max64(e->chunk_count, 1), .shares = w->shares});
    CLEAVE_TRY(check_totals(e, totals, &spec.shape[0]));
    w->shares[0].device = runtime_scope(op->runtime).first; /* even if there is no chunk */
    for (int64_t i = 0; i < e->chunk_count; i++)
        w->shares[i] = (cleave_share){(int)e->chunks[i].range.device, totals[i], NULL};
    cleave_view made;
    CLEAVE_TRY(operation_check_size(op->runtime, 1, spec.shape, spec.dtype));
    CLEAVE_TRY(out ? operation_output(op, out, &spec, NULL)
                   : operation_temporary(op, &spec, &made));
    set_output(op, e, out ? *out : made);
    e->group = op->group;
    return submit_chunks(e, totals);
}

static cleave_status expand_now(operation *op, repeater *w, cleave_view *out) {
    if (op->runtime->dry_run)
        return dry_run_refuse(op->runtime, "a repeat whose counts decide the shape of the result");
    w->shares = calloc((size_t)w->chunks.count + 1, sizeof *w->shares);
    int64_t *totals = calloc((size_t)w->chunks.count + 1, sizeof *totals);
    cleave_status status =
        w->shares && totals
            ? cleave_read(w->totals, totals, (size_t)w->chunks.count * sizeof *totals)
            : out_of_memory();
    if (status == CLEAVE_OK)
        status = expand_by(op, w, totals, out);
    free(totals);
    return status;
}

/* Whether the kernels can take the view as it lies. */
static bool is_row_of_words(const cleave_view *view) {
    return view->ndim == 1 && is_word(view->dtype) && has_plain_rows(view);
}

static cleave_status repeat_by_positions(operation *op, repeater *w, cleave_view *out,
                                         cleave_view in, repeated_axis r) {
    CLEAVE_TRY(add_up_counts(op, w, (cleave_view){0}));
    if (out->array) {
        cleave_view positions;
        CLEAVE_TRY(operation_temporary(op,
                                       &CLEAVE_ARRAY(.name = "positions", .dtype = CLEAVE_INT64,
                                                     CLEAVE_SHAPE(out->shape[r.axis])),
                                       &positions));
        CLEAVE_TRY(expand_later(op, w, positions));
    } else {
        CLEAVE_TRY(expand_now(op, w, NULL));
    }
    op->options.no_plan_cache = true;
    selection s = {in, w->plan->out, r.axis, r.axes};
    CLEAVE_TRY(selection_shape(&s));
    if (r.axis > 0 && r.axis == in.ndim - 1) { /* a gather would transpose the data */
        const lane_taking lanes = {in, cleave_broadcast(s.index, in.ndim, s.result.shape), r.axis};
        CLEAVE_TRY(view_check(&lanes.index));
        if (lanes_suit(op, &lanes, out))
            return lanes_take(op, &lanes, out);
    }
    return selection_gather(op, &s, out);
}

static cleave_status repeat_by_counts(operation *op, repeater *w, cleave_view *out, cleave_view in,
                                      repeated_axis r) {
    bool is_new = !out->array && out->status == CLEAVE_OK;
    if (!is_new) {
        cleave_array_spec spec = result_spec(&in, r, out->shape[r.axis]);
        CLEAVE_TRY(operation_output(op, out, &spec, NULL));
    }
    if (w->counts.ndim > 1 || (cleave_count(w->counts) != 1 && cleave_count(w->counts) != r.length))
        return FAIL(CLEAVE_ERR_INVALID, "counts of shape %s do not suit %" PRId64 " elements",
                    shape_format(w->counts.ndim, w->counts.shape).text, r.length);
    w->counts = cleave_broadcast(w->counts, 1, &r.length);
    if (!has_plain_rows(&w->counts) || views_overlap(out, &w->counts))
        CLEAVE_TRY(operation_snapshot(op, &w->counts));
    if (!is_row_of_words(&in) || (!is_new && (!is_row_of_words(out) || views_overlap(out, &in))))
        return repeat_by_positions(op, w, out, in, r);
    CLEAVE_TRY(add_up_counts(op, w, in));
    return is_new ? expand_now(op, w, out) : expand_later(op, w, *out);
}

static cleave_status repeat(operation *op, cleave_view *out, cleave_view in, cleave_view counts,
                            int axis) {
    if (!out || !has_only_bits(number_type_of(counts.dtype)))
        return FAIL(CLEAVE_ERR_INVALID, "repeating needs an output and counts of integers, not %s",
                    cleave_dtype_name(counts.dtype));
    if (in.ndim == 0)
        CLEAVE_TRY(view_new_axis(&in, 0));
    repeated_axis r = {0, in.ndim, cleave_count(in)};
    if (axis != CLEAVE_ALL_AXES) {
        CLEAVE_TRY(shape_resolve_axis(in.ndim, &axis));
        r = (repeated_axis){axis, 1, in.shape[axis]};
    }
    if (view_is_scalar(&counts))
        return repeat_evenly(op, out, in, r, &counts);
    repeater w = {counts};
    cleave_status status = repeat_by_counts(op, &w, out, in, r);
    VECTOR_FREE(&w.chunks);
    free(w.plan);
    free(w.shares);
    return status;
}

cleave_status cleave_repeat(cleave_view *out, cleave_view in, cleave_view counts, int axis,
                            const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin(&op, (cleave_view[]){in, counts}, view_is_scalar(&counts) ? 1 : 2,
                               options));
    return operation_end(&op, repeat(&op, out, in, counts, axis));
}
