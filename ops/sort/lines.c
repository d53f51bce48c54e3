/* Cuts many lines into tasks, or hands a few long ones to the sample sort. */
#include "ops/sort/lines.h"

#include "core/device_range.h"
#include "core/shape.h"
#include "core/view.h"
#include "ops/base/tiling.h"
#include "ops/sort/line_kernel.h"
#include "ops/sort/ranges.h"
#include "ops/sort/tasks.h"
#include "scheduler/graph/runtime.h"

/* A shorter line is not worth the sample sort's tasks. */
#define SHORTEST_SHARED_LINE ((int64_t)1 << 15)
/* From here on a line fills a GPU by itself, and its keys keep their own width. */
#define SHORTEST_LONE_GPU_LINE ((int64_t)1 << 20)
/* Kernels number a line's elements in 32 bits. */
#define LONGEST_LINE ((int64_t)1 << 30)
#define HOST_TASK_ELEMENTS ((int64_t)1 << 18)

typedef struct line_work {
    const cleave_kernel *kernel;
    cleave_view operands[LINE_OPERANDS];
    line_params params;
    bool with_gpus, on_host;
    int home; /* if not that of each tile */
} line_work;

static int64_t length_of(const cleave_view *view) {
    return view->shape[view->ndim - 1];
}

static int64_t line_count(const cleave_view *view) {
    return shape_count(view->ndim - 1, view->shape);
}

static line_work work_of(const operation *op, const sorting *s) {
    line_work w = {.kernel = &sort_lines_kernel,
                   .operands = {s->keys, s->carried, s->sorted, s->order},
                   .params = {.length = length_of(&s->keys),
                              .kept = length_of(s->order.array ? &s->order : &s->sorted)},
                   .with_gpus = runtime_has_gpus(op->runtime),
                   .home = NO_HOME};
    for (int i = 0; i < LINE_OPERANDS; i++)
        w.params.has[i] = w.operands[i].array;
    return w;
}

static int64_t scratch_bytes(const line_work *w, int64_t lines) {
    bool sorts = w->kernel == &sort_lines_kernel;
    return sorts ? line_scratch_bytes(&w->params, lines, w->with_gpus && !w->on_host) : 0;
}

static int64_t line_bytes(const line_work *w) {
    int64_t bytes = scratch_bytes(w, 1);
    for (const cleave_view *v = w->operands; v < w->operands + LINE_OPERANDS; v++)
        bytes += v->array ? length_of(v) * cleave_dtype_size(v->dtype) : 0;
    return bytes;
}

int64_t lines_selection_bytes(const operation *op, const cleave_dtype *dtype, int64_t kept) {
    return cleave_dtype_size(dtype) +
           (runtime_has_gpus(op->runtime) && kept > LINE_MOST_SELECTED ? 40 : 2);
}

bool lines_are_whole(const cleave_view *view) {
    if (view_is_in_shreds(view))
        return false;
    for (cleave_part part = {0}; cleave_next_part(*view, &part);)
        if (length_of(&part.view) < length_of(view))
            return false;
    return true;
}

bool lines_are_too_long(const operation *op, const sorting *s) {
    line_work w = work_of(op, s);
    if (w.params.length < SHORTEST_SHARED_LINE)
        return false;
    int64_t takers = operation_concurrency(op, NO_HOME);
    if (!lines_are_whole(&s->keys))
        takers = max64(takers, homes_under(s->keys).count);
    return w.params.length > LONGEST_LINE || line_bytes(&w) > operation_task_bytes(op) ||
           line_count(&s->keys) < takers;
}

/* The tile is a box of the lines' first elements. */
static cleave_status submit_tile(const operation *op, const cleave_part *tile, void *context) {
    const line_work *w = context;
    cleave_arg args[LINE_OPERANDS + 1];
    int count = 0;
    for (int i = 0; i < LINE_OPERANDS; i++) {
        if (!w->params.has[i])
            continue;
        cleave_view lines = tile_of(w->operands[i], tile);
        args[count++] = i < LINE_SORTED ? cleave_in(lines) : cleave_out(lines);
    }
    int64_t scratch = scratch_bytes(w, cleave_count(tile->view));
    if (scratch > 0)
        args[count++] = cleave_scratch(scratch);
    return operation_submit(
        op, CLEAVE_TASK(.kernel = w->kernel, .args = args, .arg_count = count,
                        .home_range = on_device(w->home == NO_HOME ? tile->device : w->home),
                        .on_host = w->on_host, CLEAVE_PARAMS(w->params)));
}

static cleave_status submit_tiles(const operation *op, line_work *w) {
    cleave_view firsts = cleave_at(w->operands[LINE_KEYS], -1, 0);
    if (!w->on_host)
        return tile_each(op, &firsts, line_bytes(w), submit_tile, w);
    return tile_each_of_at_most(op, &firsts, ceil_div(HOST_TASK_ELEMENTS, w->params.length),
                                submit_tile, w);
}

/* Lines that partitions cut must be collected, and each of their homes takes a share. */
static cleave_status submit_shares(const operation *op, const line_work *w, int64_t turn) {
    const cleave_view *keys = &w->operands[LINE_KEYS];
    device_set homes = homes_under(*keys);
    int axis = 0;
    for (int d = 1; d < keys->ndim - 1; d++)
        axis = keys->shape[d] > keys->shape[axis] ? d : axis;
    int64_t length = keys->ndim > 1 ? keys->shape[axis] : 1;
    int64_t shares = min64(length, max64(homes.count, 1));
    for (int64_t i = 0; i < shares; i++) {
        line_work share = *w;
        share.home = home_of_range(*keys, homes, turn + i);
        for (int k = 0; k < LINE_OPERANDS && shares > 1; k++)
            if (w->params.has[k])
                view_narrow(&share.operands[k], axis, even_cut(length, shares, i),
                            even_cut(length, shares, i + 1));
        CLEAVE_TRY(submit_tiles(op, &share));
    }
    return CLEAVE_OK;
}

static cleave_status submit_work(const operation *op, line_work *w, line_range range) {
    w->params.origin = range.origin;
    w->on_host = range.on_host || line_bytes(w) > operation_task_bytes(op);
    return lines_are_whole(&w->operands[LINE_KEYS]) ? submit_tiles(op, w)
                                                    : submit_shares(op, w, range.turn);
}

cleave_status lines_submit(operation *op, sorting s, line_range range) {
    CLEAVE_TRY(sorting_separate(op, &s, !s.order.array));
    operation_note(op, &s.descending, sizeof s.descending);
    line_work w = work_of(op, &s);
    key_format format = key_format_of(s.keys.dtype, s.order.array);
    w.params.format = s.descending ? key_format_reversed(format) : format;
    return submit_work(op, &w, range);
}

cleave_status lines_follow(operation *op, cleave_view out, cleave_view data, cleave_view order) {
    sorting s = {.keys = data, .carried = order, .sorted = out};
    CLEAVE_TRY(sorting_separate(op, &s, false));
    line_work w = work_of(op, &s);
    w.kernel = &sort_follow_kernel;
    w.params.format.bytes =
        (int)gcd64(8, gcd64(cleave_dtype_alignment(data.dtype), cleave_dtype_size(data.dtype)));
    return submit_work(op, &w, (line_range){0});
}

static cleave_status sort_each_line(operation *op, const sorting *s) {
    if (s->keys.ndim == 1)
        return sort_vector(op, *s);
    for (int64_t i = 0; i < s->keys.shape[0]; i++) {
        sorting inner = *s;
        cleave_view *views[] = {&inner.keys, &inner.carried, &inner.sorted, &inner.order};
        for (int k = 0; k < COUNT_OF(views); k++)
            if (views[k]->array)
                CLEAVE_TRY(view_at(views[k], 0, i));
        CLEAVE_TRY(sort_each_line(op, &inner));
    }
    return CLEAVE_OK;
}

cleave_status sort_lines(operation *op, sorting s) {
    if (cleave_count(s.keys) == 0)
        return CLEAVE_OK;
    if (line_count(&s.keys) == 1)
        return sort_each_line(op, &s);
    bool fills_a_gpu =
        runtime_has_gpus(op->runtime) && length_of(&s.keys) >= SHORTEST_LONE_GPU_LINE;
    if (!fills_a_gpu && !lines_are_too_long(op, &s))
        return lines_submit(op, s, (line_range){0});
    CLEAVE_TRY(sorting_separate(op, &s, true));
    return sort_each_line(op, &s);
}
