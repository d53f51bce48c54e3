/* Reduces segments. The elements are cut into *pieces* along their partitions, a survey finds the
 * segment at each cut, and a planner then submits the tasks. */
#include "core/shape.h"
#include "core/view.h"
#include "ops/base/frame.h"
#include "ops/base/index_plan.h"
#include "ops/base/planner.h"
#include "ops/base/tiling.h"
#include "ops/copy/copy.h"
#include "ops/scan/pieces.h"
#include "ops/scan/survey.h"
#include "runtime/group.h"
#include "scheduler/graph/recording.h"

#include <cleave/copy.h>
#include <cleave/scan.h>

/* Pieces are long enough for tasks that take this many columns. Wider ones are cut into strips. */
#define STRIP_COLUMNS 256
#define SURVEY_TILES_PER_DEVICE 4
#define SMALLEST_SHARED_SURVEY (128 * KIB) /* offsets */
#define PLACE_WORDS ((int64_t)(sizeof(offset_place) / sizeof(int64_t)))

/* Where the pieces meet. With a negative `first`, which no gather's routing has, it is a plan's
 * key. */
typedef struct cut_list {
    survey_tile head;
    int64_t cuts[];
} cut_list;

static size_t cut_list_size(const cut_list *c) {
    return sizeof *c + (size_t)c->head.cut_count * sizeof *c->cuts;
}

static const cleave_kernel survey_kernel =
    CLEAVE_KERNEL(.name = "check offsets", .cpu = survey_cpu, .cuda = IF_CUDA(survey_cuda));

static cleave_status submit_planner(const operation *op, const segmentation *head,
                                    const cut_list *cuts, cleave_view table) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "segments", .cpu = plan_segments);
    size_t cut_bytes = (size_t)cuts->head.cut_count * sizeof *cuts->cuts;
    segmentation *s = malloc(sizeof *s + cut_bytes);
    if (!s)
        return out_of_memory();
    *s = *head;
    s->group = planner_group(op->runtime, op->group);
    s->cut_count = cuts->head.cut_count;
    memcpy(s->cuts, cuts->cuts, cut_bytes);
    cleave_status status = planner_submit(
        op->runtime,
        &(submission){
            .task =
                CLEAVE_TASK(.kernel = &kernel, .on_host = true, .group = op->group, .params = s,
                            .params_size = sizeof *s + cut_bytes,
                            CLEAVE_ARGS(cleave_in(table), cleave_for_children(cleave_out(s->out)),
                                        cleave_for_children(cleave_in(s->in)),
                                        cleave_for_children(cleave_in(s->offsets))))});
    free(s);
    return status;
}

/* Tiles follow the offsets' parts, unless those are many. Each takes in the offset before it. */
static cleave_status find_survey_tiles(const operation *op, cleave_view offsets,
                                       stretch_list *tiles) {
    const cleave_device_range scope = runtime_scope(op->runtime);
    const int64_t count = offsets.shape[0], devices = scope.count;
    CLEAVE_TRY(scan_find_stretches(op, offsets, 0, tiles));
    if (!operation_has_one_memory(op) && tiles->count <= SURVEY_TILES_PER_DEVICE * devices)
        return CLEAVE_OK;
    const int64_t parts =
        min64(operation_has_one_memory(op) ? operation_concurrency(op, 0) : devices,
              ceil_div(count, SMALLEST_SHARED_SURVEY));
    tiles->count = 0;
    for (int64_t i = 0; i < parts; i++)
        CLEAVE_TRY(
            VECTOR_PUSH(tiles, ((stretch){even_cut(count, parts, i), even_cut(count, parts, i + 1),
                                          scope.first + (int)(i % devices)})));
    return CLEAVE_OK;
}

/* What a device has no room for is on the host anyway. */
static cleave_status submit_survey(const operation *op, cleave_view offsets, cut_list *cuts,
                                   const stretch_list *tiles, cleave_view table) {
    for (int64_t i = 0; i < tiles->count; i++) {
        cuts->head.first = max64(tiles->items[i].begin - 1, 0);
        cleave_view tile = cleave_rows(offsets, cuts->head.first, tiles->items[i].end);
        bool fits = tile.shape[0] * cleave_dtype_size(tile.dtype) + table.shape[1] * WORD_BYTES <=
                    operation_task_bytes(op);
        CLEAVE_TRY(operation_submit(
            op, CLEAVE_TASK(.kernel = &survey_kernel, .on_host = !fits,
                            .home_range = on_device(fits ? tiles->items[i].home : NO_HOME),
                            .params = cuts, .params_size = cut_list_size(cuts),
                            CLEAVE_ARGS(cleave_in(tile), cleave_out(cleave_at(table, 0, i))))));
    }
    return CLEAVE_OK;
}

/* A replay skips the survey while the offsets are unchanged. */
static cleave_status build_plan(const operation *op, cleave_view offsets, cut_list *cuts,
                                const stretch_list *tiles, index_plan *plan) {
    CLEAVE_TRY(cleave_array_create(
        op->runtime,
        &CLEAVE_ARRAY(.name = "segment cuts", .dtype = CLEAVE_INT64, .layout.replicated = true,
                      CLEAVE_SHAPE(tiles->count,
                                   (PLACE_OF_FIRST_CUT + cuts->head.cut_count) * PLACE_WORDS)),
        &plan->table));
    operation survey = {.runtime = op->runtime};
    task_traits traits = {.is_memoised =
                              runtime_is_recording(op->runtime) && !op->options.no_plan_cache};
    CLEAVE_TRY(group_open(op->runtime, &CLEAVE_OPTIONS(.group = op->group, .done = &plan->built),
                          traits, 0, &survey.group));
    CLEAVE_TRY(
        cleave_group_end(survey.group, submit_survey(&survey, offsets, cuts, tiles, plan->table)));
    plan_keep(op, plan);
    return CLEAVE_OK;
}

static cleave_status run_plan(const operation *op, const segmentation *s, cut_list *cuts) {
    index_plan *plan;
    CLEAVE_TRY(plan_find(op, &s->offsets, cuts, cut_list_size(cuts), &plan));
    stretch_list tiles = {0};
    cleave_status status = plan->built ? CLEAVE_OK : find_survey_tiles(op, s->offsets, &tiles);
    if (status == CLEAVE_OK && !plan->built)
        status = build_plan(op, s->offsets, cuts, &tiles, plan);
    if (status == CLEAVE_OK)
        status = submit_planner(op, s, cuts, plan->table);
    VECTOR_FREE(&tiles);
    plan_release(plan);
    return status;
}

static int64_t pieces_of(const operation *op, const segmentation *s, const stretch *whole) {
    int64_t columns = shape_count(s->in.ndim - s->step.axis - 1, s->in.shape + s->step.axis + 1);
    int64_t longest = scan_task_elements(op, &s->step, &s->in, whole->home) /
                      min64(max64(columns, 1), STRIP_COLUMNS);
    return max64(ceil_div(whole->end - whole->begin, max64(longest, SCAN_RUN)), 1);
}

static cleave_status cut_and_run(const operation *op, const segmentation *s,
                                 const stretch_list *stretches) {
    int64_t pieces = 0;
    for (int64_t i = 0; i < stretches->count; i++)
        pieces += pieces_of(op, s, &stretches->items[i]);
    cut_list *cuts = malloc(sizeof *cuts + (size_t)pieces * sizeof *cuts->cuts);
    if (!cuts)
        return out_of_memory();
    cuts->head = (survey_tile){-1, s->in.shape[s->step.axis], s->step.offset_type};
    for (const stretch *at = stretches->items; at < stretches->items + stretches->count; at++)
        for (int64_t i = at->begin == 0, count = pieces_of(op, s, at); i < count; i++)
            cuts->cuts[cuts->head.cut_count++] =
                at->begin + even_cut(at->end - at->begin, count, i);
    cleave_status status = run_plan(op, s, cuts);
    free(cuts);
    return status;
}

static cleave_status check_offsets(const cleave_view *offsets) {
    if (number_is_integer(number_type_of(offsets->dtype)) && offsets->ndim == 1 &&
        offsets->shape[0] > 0)
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_INVALID,
                "offsets must be a vector of at least one integer, but '%s' is %s of shape %s",
                cleave_name_of(*offsets), cleave_dtype_name(offsets->dtype),
                shape_format(offsets->ndim, offsets->shape).text);
}

static cleave_status make_output(operation *op, cleave_view *out, const segmentation *s,
                                 const cleave_dtype *dtype) {
    cleave_array_spec spec =
        CLEAVE_ARRAY(.dtype = dtype, .ndim = s->in.ndim, .layout.axis = s->step.axis);
    memcpy(spec.shape, s->in.shape, sizeof spec.shape);
    spec.shape[s->step.axis] = s->offsets.shape[0] - 1;
    cleave_view like = cleave_rows(s->offsets, 0, s->offsets.shape[0] - 1);
    return operation_output(op, out, &spec, s->in.ndim == 1 ? &like : NULL);
}

static cleave_status reduce_segments(operation *op, cleave_view *out, segmentation *s,
                                     cleave_reduction how, int axis) {
    const cleave_dtype *dtype;
    CLEAVE_TRY(scan_step_init(&s->step, &s->in, how, &dtype));
    CLEAVE_TRY(check_offsets(&s->offsets));
    CLEAVE_TRY(operation_check_view_size(op, &s->in));
    CLEAVE_TRY(scan_choose_axis(op, &s->step, &s->in, axis));
    s->step.offset_type = number_type_of(s->offsets.dtype);
    CLEAVE_TRY(make_output(op, out, s, dtype));
    cleave_view to = *out;
    if (!scan_can_use(op, &to) || views_overlap(&to, &s->in) || views_overlap(&to, &s->offsets))
        CLEAVE_TRY(operation_temporary_like(op, *out, NULL, &to));
    if (!scan_can_use(op, &s->in))
        CLEAVE_TRY(operation_snapshot(op, &s->in));
    if (is_unalignable(&s->offsets))
        CLEAVE_TRY(operation_snapshot(op, &s->offsets));
    s->out = to;
    scan_sort_axes(&s->step, &s->in, &s->out);
    stretch_list stretches = {0};
    cleave_status status = scan_find_stretches(op, s->in, s->step.axis, &stretches);
    if (status == CLEAVE_OK)
        status = cut_and_run(op, s, &stretches);
    VECTOR_FREE(&stretches);
    CLEAVE_TRY(status);
    return to.array == out->array ? CLEAVE_OK : cleave_assign(*out, to, WITHIN(op));
}

cleave_status cleave_reduce_segments(cleave_view *out, cleave_view in, cleave_reduction op,
                                     cleave_view offsets, int axis, const cleave_options *options) {
    operation o;
    CLEAVE_TRY(operation_begin(&o, CLEAVE_VIEWS(in, offsets), options));
    operation_note(&o, (int[]){(int)op, axis}, 2 * sizeof(int));
    return operation_end(
        &o, reduce_segments(&o, out, &(segmentation){.in = in, .offsets = offsets}, op, axis));
}
