/* Reduces a source. Its levels are those of cleave_reduce, run depth first, so that each has only
 * one block of values in hand. */
#include "core/shape.h"
#include "ops/feed/selection.h"
#include "ops/reduce/chain.h"
#include "ops/reduce/request.h"
#include "ops/reduce/subject.h"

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
    cleave_view means; /* in the second pass of a variance, shaped as the results; else zeroed */
    int64_t chunk_length;
    int level_count;
    reduce_step steps[MOST_LEVELS];
    int64_t spans[MOST_LEVELS]; /* the elements behind one value of each level */
    struct {
        int64_t outer, outers, inner, inners;
    } tile;
} streamer;

static cleave_view as_step_sees(const reduce_step *step, cleave_view view) {
    return without_axes(view, step->axis == CLEAVE_ALL_AXES ? OUTER_AND_INNER : 0);
}

static cleave_view tile_in(const streamer *s, cleave_view results) {
    return cleave_range(cleave_rows(results, s->tile.outer, s->tile.outer + s->tile.outers), 2,
                        s->tile.inner, s->tile.inner + s->tile.inners);
}

static cleave_status run_step(const streamer *s, reduce_step step, int64_t begin, const terms *in,
                              cleave_view values) {
    step.first_index = begin;
    return level_submit(&s->feeder->op, &step, in, as_step_sees(&step, values));
}

static cleave_status reduce_chunk(const streamer *s, int64_t begin, int64_t end,
                                  cleave_view values) {
    int64_t first = (s->tile.outer * s->length + begin) * s->inner + s->tile.inner;
    int64_t shape[] = {s->tile.outers, end - begin, s->tile.inners};
    cleave_view chunk;
    CLEAVE_TRY(feeder_load(s->feeder, (source_runs){first, shape[2], shape[0] * shape[1], s->inner},
                           &chunk));
    const reduce_step *step = &s->steps[0];
    const subject elements = {as_step_sees(step, cleave_reshape(chunk, 3, shape))};
    terms t;
    program room;
    if (s->means.array) {
        const cleave_view means = as_step_sees(step, tile_in(s, s->means));
        CLEAVE_TRY(subject_terms(&elements, step->op, &means, &t, &room));
    } else {
        CLEAVE_TRY(subject_terms(&elements, is_spread(step->op) ? CLEAVE_MEAN : step->op, NULL, &t,
                                 &room));
        t.centres = is_spread(step->op);
    }
    return run_step(s, *step, begin, &t, values);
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
    terms t;
    terms_of_view(&t, as_step_sees(&s->steps[level], lower));
    if (status == CLEAVE_OK)
        status = run_step(s, s->steps[level], begin, &t, value);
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
            CLEAVE_TRY(produce(s, s->level_count - 1, 0, s->length, tile_in(s, results)));
        }
    }
    return CLEAVE_OK;
}

/* Reads the source once. `s` has its lengths and any means. */
static cleave_status take_pass(streamer s, const reduction *r, cleave_view *results) {
    s.reduction = r;
    plan_levels(&s);
    CLEAVE_TRY(operation_temporary(
        &s.feeder->op, &CLEAVE_ARRAY(.dtype = r->result.dtype, CLEAVE_SHAPE(s.outer, 1, s.inner)),
        results));
    return reduce_tiles(&s, *results);
}

static bool takes_two_passes(const reduction *r) {
    return is_spread(r->first.op) && !reduction_can_centre_in_tasks(r);
}

/* The feeder now gives the elements of `in`, in C or in Fortran order. */
static cleave_status reduce_elements(feeder *f, const reduction *r, cleave_view in,
                                     cleave_view out) {
    int axis = r->first.axis;
    streamer s = {.feeder = f, .outer = 1, .length = r->first.total, .inner = 1};
    for (int d = 0; axis != CLEAVE_ALL_AXES && d < in.ndim; d++)
        if (d != axis)
            *((d < axis) != f->source.fortran_order ? &s.outer : &s.inner) *= in.shape[d];
    cleave_view results;
    if (takes_two_passes(r)) {
        const reduction first_pass = reduction_of_means(r, in.dtype);
        CLEAVE_TRY(take_pass(s, &first_pass, &results));
        s.means = results;
    }
    CLEAVE_TRY(take_pass(s, r, &results));
    out = without_axes(out, r->keeps_dims ? r->axes : 0);
    if (f->source.fortran_order)
        out = cleave_transpose(out, NULL);
    return cleave_assign(out, cleave_reshape(results, out.ndim, out.shape), WITHIN(&f->op));
}

/* Keeps all of a source that cannot be read twice, and reduces that. */
static cleave_status reduce_held(feeder *f, const reduction *r, const char *field,
                                 cleave_view *out) {
    const int64_t count = cleave_count(f->outline);
    const cleave_view stored =
        f->source.fortran_order ? cleave_transpose(f->outline, NULL) : f->outline;
    cleave_view held, chunk;
    CLEAVE_TRY(operation_check_size(f->op.runtime, 1, &count, stored.dtype));
    CLEAVE_TRY(operation_temporary(
        &f->op, &CLEAVE_ARRAY(.name = f->source.name, .dtype = stored.dtype, CLEAVE_SHAPE(count)),
        &held));
    f->capacity = min64(max64(f->source.chunk_bytes / cleave_dtype_size(stored.dtype), 1), count);
    for (int64_t at = 0, length; at < count; at += length) {
        length = min64(f->capacity, count - at);
        CLEAVE_TRY(feeder_load(f, (source_runs){at, length, 1, length}, &chunk));
        CLEAVE_TRY(cleave_assign(cleave_rows(held, at, at + length), chunk, WITHIN(&f->op)));
    }
    held = cleave_reshape(held, stored.ndim, stored.shape);
    held = f->source.fortran_order ? cleave_transpose(held, NULL) : held;
    return cleave_reduce(out, field ? cleave_field(held, field) : held, r->first.op, r->first.axis,
                         &CLEAVE_OPTIONS(.group = f->op.group, .keep_dims = r->keeps_dims,
                                         .correction = r->first.correction));
}

static cleave_status reduce_selected(feeder *f, const reduction *r, cleave_view in,
                                     const char *field, cleave_view *out) {
    CLEAVE_TRY(operation_output(&f->op, out, &r->result, NULL));
    if (cleave_count(in) == 0)
        return reduction_fill_empty(&f->op, r, *out);
    if (takes_two_passes(r) && f->source.sequential)
        return reduce_held(f, r, field, out);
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
    CLEAVE_TRY(feeder_begin(&f, runtime, source, options, reduction_keywords(op)));
    cleave_view in = field ? cleave_field(f.outline, field) : f.outline;
    cleave_status status = cleave_view_check(in);
    if (status == CLEAVE_OK)
        status = reduction_init(&r, &f.op, &in, f.source.name, (reduction_request){op, &axis, 1});
    if (status == CLEAVE_OK) {
        status = reduce_selected(&f, &r, in, field, out);
        reduction_free(&r);
    }
    return feeder_end(&f, status);
}
