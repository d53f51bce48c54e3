/* Decides whether lanes can be read where they lie, and submits the tasks that do so. */
#include "ops/index/lanes.h"

#include "core/float_mode.h"
#include "core/shape.h"
#include "core/view.h"
#include "ops/base/planner.h"
#include "ops/base/tiling.h"
#include "ops/index/index.h"
#include "ops/index/job.h"

/* A host whose lanes reach further than this does better to sort the indices. */
#define LONGEST_HOST_LANE (2 * MIB)
/* Each part takes a task, so beyond a few they must have this many elements. */
#define SMALLEST_PART 16384

static int64_t lane_bytes(const lane_taking *t) {
    const int64_t size = cleave_dtype_size(t->data.dtype);
    return t->data.shape[t->axis] * size +
           t->index.shape[t->axis] * (size + cleave_dtype_size(t->index.dtype));
}

static bool has_lanes_in_parts(const operation *op, const cleave_view *view, int axis) {
    const int64_t most = max64(cleave_count(*view) / SMALLEST_PART,
                               (int64_t)MOST_RUNS_PER_DEVICE * runtime_scope(op->runtime).count);
    for (cleave_part part = {0}; cleave_next_part(*view, &part);) {
        const bool is_whole = part.device != NO_HOME && part.view.shape[axis] == view->shape[axis];
        if (part.number > most || !(is_whole || operation_has_one_memory(op)))
            return false;
    }
    return true;
}

/* A bad output is left for the gather to refuse. */
static bool suits_output(const lane_taking *t, const cleave_view *out) {
    if (!out || out->status != CLEAVE_OK)
        return false;
    return !out->array || (view_check(out) == CLEAVE_OK && view_is_regular(out) &&
                           !views_overlap(out, &t->data) && !views_overlap(out, &t->index));
}

static bool suits_shapes(const lane_taking *t) {
    for (int d = 0; d < t->data.ndim; d++)
        if (d != t->axis && t->data.shape[d] != t->index.shape[d])
            return false;
    return cleave_count(t->data) > 0 && cleave_count(t->index) > 0 && !view_has_repeats(&t->data) &&
           view_is_regular(&t->data) && view_is_regular(&t->index);
}

bool lanes_suit(const operation *op, const lane_taking *t, const cleave_view *out) {
    USE_STANDARD_FLOAT_MODE(); /* routing weighs sizes */
    const cleave_view *data = &t->data;
    if (!is_word(data->dtype) || !suits_shapes(t) || !suits_output(t, out) ||
        t->index.shape[t->axis] > operation_task_bytes(op) / (int64_t)(2 * sizeof(int64_t)) ||
        lane_bytes(t) > operation_task_bytes(op))
        return false;
    const int64_t reach = data->shape[t->axis] * abs64(data->strides[t->axis]);
    if (operation_has_one_memory(op) && max64(reach, lane_bytes(t)) > LONGEST_HOST_LANE)
        return false;
    table_survey table;
    if (survey_table(data, data->ndim, cleave_count(t->index), operation_budget(op), &table) !=
        CLEAVE_OK)
        return false;
    /* An index that outweighs the data should not be the one to move. */
    const bool is_index_heavy =
        cleave_count(t->index) > cleave_count(*data) && !view_has_repeats(&t->index);
    return !routing_stays_in_place(&table) && has_lanes_in_parts(op, data, t->axis) &&
           (!is_index_heavy || has_lanes_in_parts(op, &t->index, t->axis));
}

typedef VECTOR(cleave_part) tile_list;

static cleave_status add_tile(const operation *op, const cleave_part *tile, void *tiles) {
    (void)op;
    return VECTOR_PUSH((tile_list *)tiles, *tile);
}

static cleave_view lanes_in(cleave_view view, const cleave_part *tile, int axis) {
    for (int d = 0; d < view.ndim; d++)
        if (d != axis)
            view_narrow(&view, d, tile->begin[d], tile->end[d]);
    return view;
}

static cleave_status refuse_first_bad_index(const cleave_call *call) {
    const cleave_buffer *verdicts = &call->args[0];
    lanes_verdict first = {0};
    for (int64_t i = 0; i < verdicts->shape[0]; i++)
        if (CLEAVE_AT2(uint64_t, *verdicts, i, 0) > first.inverted_position)
            first = (lanes_verdict){CLEAVE_AT2(uint64_t, *verdicts, i, 0),
                                    CLEAVE_AT2(uint64_t, *verdicts, i, 1)};
    return first.inverted_position == 0
               ? CLEAVE_OK
               : refuse_ravelled(call->params, (int64_t)~first.inverted_position, first.bad_row);
}

/* It declares the output, so that a failure poisons that before anything can read it. */
static cleave_status submit_verdict(const operation *op, const lane_taking *t, cleave_view verdicts,
                                    cleave_view out) {
    static const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = "gather", .cpu = refuse_first_bad_index);
    ravelled_axes axes = {1};
    axes.lengths[t->axis] = t->data.shape[t->axis];
    return planner_submit(
        op->runtime,
        &(submission){.traits = {.only_plans = true, .is_called_when_dry = true},
                      .task = CLEAVE_TASK(.kernel = &kernel, .on_host = true, .group = op->group,
                                          CLEAVE_PARAMS(axes),
                                          CLEAVE_ARGS(cleave_in(verdicts),
                                                      cleave_for_children(cleave_inout(out))))});
}

static cleave_status submit_tiles(operation *op, const lane_taking *t, const tile_list *tiles,
                                  cleave_view out) {
    cleave_view verdicts;
    CLEAVE_TRY(operation_temporary(
        op,
        &CLEAVE_ARRAY(.name = "verdicts", .dtype = CLEAVE_UINT64,
                      CLEAVE_SHAPE(tiles->count, sizeof(lanes_verdict) / sizeof(uint64_t)),
                      .layout.replicated = true),
        &verdicts));
    lanes_params p = {number_type_of(t->index.dtype), t->axis, t->data.shape[t->axis]};
    shape_dense_strides(out.ndim, out.shape, 1, p.steps);
    operation_note(op, &p.axis, sizeof p.axis);
    for (int64_t i = 0; i < tiles->count; i++) {
        const cleave_part *tile = &tiles->items[i];
        p.first_position = 0;
        for (int d = 0; d < out.ndim; d++)
            p.first_position += tile->begin[d] * p.steps[d];
        CLEAVE_TRY(operation_submit(
            op, CLEAVE_TASK(.kernel = &index_lanes_kernel, .home_range = on_device(tile->device),
                            CLEAVE_PARAMS(p),
                            CLEAVE_ARGS(cleave_out(lanes_in(out, tile, t->axis)),
                                        cleave_in(lanes_in(t->index, tile, t->axis)),
                                        cleave_in(lanes_in(t->data, tile, t->axis)),
                                        cleave_out(cleave_at(verdicts, 0, i))))));
    }
    return submit_verdict(op, t, verdicts, out);
}

cleave_status lanes_take(operation *op, const lane_taking *t, cleave_view *out) {
    cleave_view starts = t->data;
    starts.shape[t->axis] = 1;
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = t->data.dtype, .ndim = t->index.ndim);
    memcpy(spec.shape, t->index.shape, sizeof spec.shape);
    const cleave_view like = cleave_count(t->index) == cleave_count(t->data)
                                 ? t->data
                                 : cleave_broadcast(starts, spec.ndim, spec.shape);
    CLEAVE_TRY(operation_output(op, out, &spec, &like));
    tile_list tiles = {0};
    cleave_status status = tile_each(op, &starts, lane_bytes(t), add_tile, &tiles);
    if (status == CLEAVE_OK)
        status = submit_tiles(op, t, &tiles, *out);
    VECTOR_FREE(&tiles);
    return status;
}
