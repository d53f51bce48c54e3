/* Reduces a source. Its levels are those of cleave_reduce, run depth first, so that each has only
 * one block of values in hand. */
#include "core/shape.h"
#include "ops/feed/selection.h"
#include "ops/reduce/reduce.h"

#include <cleave/copy.h>

/* SHORT_BLOCK to this power is more than any length. */
#define MOST_LEVELS 7

#define OUTER_AND_INNER (1u << 0 | 1u << 2)

/* The source in its own order is (outer, length, inner), and the middle axis is reduced. Chunks
 * and values have those three axes too. A *tile* is a box of the other two. */
typedef struct streamer {
    feeder *feeder;
    const reduction *reduction;
    int64_t outer, length, inner;
    int64_t chunk_length;
    int level_count;
    reduce_step steps[MOST_LEVELS];
    int64_t spans[MOST_LEVELS]; /* the elements behind one value of each level */
    struct {
        int64_t outer, outers, inner, inners;
    } tile;
} streamer;

static cleave_status run_step(const streamer *s, reduce_step step, int64_t begin, cleave_view in,
                              cleave_view values) {
    step.first_index = begin;
    unsigned dropped = step.axis == CLEAVE_ALL_AXES ? OUTER_AND_INNER : 0;
    terms t;
    terms_of_view(&t, without_axes(in, dropped));
    return level_submit(&s->feeder->op, &step, &t, without_axes(values, dropped));
}

static cleave_status reduce_chunk(const streamer *s, int64_t begin, int64_t end,
                                  cleave_view values) {
    int64_t first = (s->tile.outer * s->length + begin) * s->inner + s->tile.inner;
    int64_t shape[] = {s->tile.outers, end - begin, s->tile.inners};
    cleave_view chunk;
    CLEAVE_TRY(feeder_load(s->feeder, (source_runs){first, shape[2], shape[0] * shape[1], s->inner},
                           &chunk));
    return run_step(s, s->steps[0], begin, cleave_reshape(chunk, 3, shape), values);
}

static cleave_status produce(const streamer *s, int level, int64_t begin, int64_t end,
                             cleave_view values);

static cleave_status reduce_lower_values(const streamer *s, int level, int64_t begin, int64_t end,
                                         cleave_view value) {
    cleave_view lower;
    CLEAVE_TRY(cleave_array_create(
        s->feeder->op.runtime,
        &CLEAVE_ARRAY(.dtype = s->reduction->partial, .layout.parts = 1,
                      CLEAVE_SHAPE(s->tile.outers, ceil_div(end - begin, s->spans[level - 1]),
                                   s->tile.inners)),
        &lower));
    cleave_status status = produce(s, level - 1, begin, end, lower);
    if (status == CLEAVE_OK)
        status = run_step(s, s->steps[level], begin, lower, value);
    (void)cleave_array_destroy(lower);
    return status;
}

/* Gives `values` what a level makes of positions [begin, end) of the tile. */
static cleave_status produce(const streamer *s, int level, int64_t begin, int64_t end,
                             cleave_view values) {
    int64_t span = s->spans[level], stride = level == 0 ? s->chunk_length : span;
    for (int64_t at = begin; at < end; at += stride) {
        int64_t stop = min64(at + stride, end);
        cleave_view to = cleave_range(values, 1, (at - begin) / span, ceil_div(stop - begin, span));
        CLEAVE_TRY(level == 0 ? reduce_chunk(s, at, stop, to)
                              : reduce_lower_values(s, level, at, stop, to));
    }
    return CLEAVE_OK;
}

static void plan_levels(streamer *s) {
    reduce_step step = s->reduction->first;
    if (step.axis != CLEAVE_ALL_AXES)
        step.axis = 1;
    step.index_strides[1] = 1;
    for (int64_t span = 1; !step.is_last; s->level_count++) {
        step = s->level_count == 0 ? step : step_after(&step);
        step.is_last = ceil_div(s->length, span) <= step.block;
        span = step.is_last ? s->length : span * step.block;
        s->steps[s->level_count] = step;
        s->spans[s->level_count] = span;
    }
}

static cleave_status reduce_tiles(streamer *s, cleave_view results) {
    const cleave_source *source = &s->feeder->source;
    int64_t most = max64(source->chunk_bytes / cleave_dtype_size(source->dtype), 1);
    int64_t block = s->spans[0];
    /* A chunk needs a whole block of each sequence. Wide rows are read in strips, if they can be.
     */
    int64_t inners = source->sequential ? s->inner : min64(max64(most / block, 1), s->inner);
    int64_t outers = inners < s->inner ? 1 : min64(max64(most / (s->length * inners), 1), s->outer);
    s->chunk_length = outers > 1 ? s->length : max64(most / inners / block, 1) * block;
    s->feeder->capacity = outers * min64(s->chunk_length, s->length) * inners;
    for (int64_t outer = 0; outer < s->outer; outer += outers) {
        for (int64_t inner = 0; inner < s->inner; inner += inners) {
            s->tile.outer = outer;
            s->tile.outers = min64(outers, s->outer - outer);
            s->tile.inner = inner;
            s->tile.inners = min64(inners, s->inner - inner);
            cleave_view to = cleave_range(cleave_rows(results, outer, outer + s->tile.outers), 2,
                                          inner, inner + s->tile.inners);
            CLEAVE_TRY(produce(s, s->level_count - 1, 0, s->length, to));
        }
    }
    return CLEAVE_OK;
}

/* The feeder now gives the elements of `in`, in C or in Fortran order. */
static cleave_status reduce_elements(feeder *f, const reduction *r, cleave_view in,
                                     cleave_view out) {
    int axis = r->first.axis;
    streamer s = {.feeder = f, .reduction = r, .outer = 1, .length = r->first.total, .inner = 1};
    for (int d = 0; axis != CLEAVE_ALL_AXES && d < in.ndim; d++)
        if (d != axis)
            *((d < axis) != f->source.fortran_order ? &s.outer : &s.inner) *= in.shape[d];
    plan_levels(&s);
    cleave_view results;
    CLEAVE_TRY(operation_temporary(
        &f->op, &CLEAVE_ARRAY(.dtype = out.dtype, CLEAVE_SHAPE(s.outer, 1, s.inner)), &results));
    CLEAVE_TRY(reduce_tiles(&s, results));
    if (f->source.fortran_order)
        out = cleave_transpose(out, NULL);
    return cleave_assign(out, cleave_reshape(results, out.ndim, out.shape), WITHIN(&f->op));
}

static cleave_status reduce_selected(feeder *f, const reduction *r, cleave_view in,
                                     const char *field, cleave_view *out) {
    CLEAVE_TRY(operation_output(&f->op, out, &r->result, NULL));
    if (cleave_count(in) == 0)
        return reduction_fill_empty(&f->op, r, *out);
    f->source.fortran_order &= !cleave_is_contiguous(f->outline);
    /* Fortran order suits an axis as well as C order does, unless a field adds dimensions. */
    bool transposes =
        f->source.fortran_order &&
        (r->first.axis == CLEAVE_ALL_AXES ? r->order != ORDER_IS_FREE : in.ndim > f->outline.ndim);
    selection selected = {0};
    cleave_status status =
        field || transposes ? selection_insert(&selected, f, field, transposes) : CLEAVE_OK;
    if (status == CLEAVE_OK)
        status = reduce_elements(f, r, in, *out);
    selection_free(&selected);
    return status;
}

cleave_status cleave_reduce_source(cleave_runtime *runtime, cleave_view *out,
                                   const cleave_source *source, const char *field,
                                   cleave_reduction op, int axis, const cleave_options *options) {
    feeder f;
    reduction r;
    CLEAVE_TRY(feeder_begin(&f, runtime, source, options));
    cleave_view in = field ? cleave_field(f.outline, field) : f.outline;
    cleave_status status = cleave_view_check(in);
    if (status == CLEAVE_OK)
        status =
            op > CLEAVE_XOR && !is_defined_operator(op)
                ? (cleave_status)FAIL(CLEAVE_ERR_INVALID, "%d is no reduction", (int)op)
                : reduction_init(&r, &f.op, &in, f.source.name, (reduction_request){op, &axis, 1});
    if (status == CLEAVE_OK) {
        status = reduce_selected(&f, &r, in, field, out);
        reduction_free(&r);
    }
    return feeder_end(&f, status);
}
