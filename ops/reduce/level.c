/* A block belongs to the partition in which it begins. One that reaches beyond is a *seam*, and
 * has a task of its own, so that the large tasks read only what is already on their device. */
#include "ops/reduce/level.h"

#include "core/view.h"
#include "ops/base/tiling.h"
#include "ops/reduce/term_task.h"
#include "scheduler/graph/admit.h"

#include <cleave/copy.h>

/* Below this, a task costs more than another core gains. */
#define SMALLEST_SHARED_BYTES MIB
#define TASKS_PER_CORE 4

/* Of interleaved rows, a task reads at least the first of these from each column, and the second if
 * there are enough for every core. */
#define SHORTEST_COLUMN_BYTES 128
#define LONG_COLUMN_BYTES (4 * KIB)

/* Up to here, a GPU's specialised kernel counts positions in 32 bits. */
#define MOST_COMPUTED_TERMS ((int64_t)1 << 30)

/* Without that kernel, a GPU stages a task's terms in about so many rounds. */
#define STAGING_ROUNDS 32
#define FEWEST_STAGED_BYTES (128 * KIB)
#define MOST_STAGED_BYTES (16 * MIB)

typedef struct level {
    operation *op;
    reduce_step step;
    const terms *terms;
    cleave_view in, values; /* `in` leads the terms */
    int64_t origin, stop;   /* of a whole: the position of `in`, and the end of the last block */
    bool is_on_host;
} level;

static const cleave_kernel reduce_kernel =
    CLEAVE_KERNEL(.name = "reduce", .cpu = reduce_cpu, .cuda = IF_CUDA(reduce_cuda));

static const cleave_kernel terms_kernel =
    CLEAVE_KERNEL(.name = "compute and reduce", .cpu = reduce_terms_cpu,
                  .cuda = IF_CUDA(reduce_terms_cuda));

static bool are_computed(const terms *in) {
    return in->program || in->centres;
}

/* The order of a block's additions is fixed, so one that no device has room for is not cut
 * further. The host takes it, with the same result. */
static cleave_status submit_anywhere(const operation *op, cleave_task description) {
    cleave_status status = operation_submit(op, description);
    if (status != CLEAVE_ERR_MEMORY || !admit_refused_for_size())
        return status;
    description.on_host = true;
    description.home_range = on_device(NO_HOME);
    return operation_submit(op, description);
}

static int64_t gpu_staging_bytes(const operation *op, const term_task *params, const terms *in) {
    int64_t count = cleave_count(*leader_of(in));
    int64_t bytes = max64(count * terms_item_bytes(in) / STAGING_ROUNDS, FEWEST_STAGED_BYTES);
    return staging_bytes(params, count,
                         min64(min64(bytes, MOST_STAGED_BYTES), operation_task_bytes(op) / 2));
}

static cleave_status submit_computed(const operation *op, const reduce_step *step, const terms *in,
                                     cleave_view values, int home) {
    term_task params = {*step,          in->count,
                        1 + in->leader, number_type_of(in->views[0].dtype),
                        in->centres,    .has_program = in->program != NULL};
    if (in->program) {
        params.source_type = (number_type)in->program->out;
        memcpy(&params.program, in->program, program_size(in->program));
    }
    cleave_arg args[2 + in->count];
    int count = 0;
    args[count++] = cleave_out(values);
    for (int k = 0; k < in->count; k++)
        args[count++] = cleave_in(in->views[k]);
    if (runtime_has_gpus(op->runtime))
        args[count++] = cleave_scratch(gpu_staging_bytes(op, &params, in));
    return submit_anywhere(op, CLEAVE_TASK(.kernel = &terms_kernel, .home_range = on_device(home),
                                           .args = args, .arg_count = count, .params = &params,
                                           .params_size = term_task_size(&params)));
}

static cleave_status submit_task(const level *l, const reduce_step *step, const terms *in,
                                 cleave_view values, int home) {
    if (are_computed(in))
        return submit_computed(l->op, step, in, values, home);
    return submit_anywhere(l->op,
                           CLEAVE_TASK(.kernel = &reduce_kernel, .home_range = on_device(home),
                                       .on_host = l->is_on_host, CLEAVE_PARAMS(*step),
                                       CLEAVE_ARGS(cleave_in(in->views[0]), cleave_out(values))));
}

int64_t level_task_elements(const operation *op, const terms *in, int64_t value_bytes, int home) {
    int64_t item_size = terms_item_bytes(in), concurrency = operation_concurrency(op, home);
    int64_t most = operation_task_bytes(op) / (item_size + value_bytes);
    if (are_computed(in))
        most = min64(most, MOST_COMPUTED_TERMS);
    if (concurrency > 1)
        most =
            min64(most, max64(ceil_div(cleave_count(*leader_of(in)), concurrency * TASKS_PER_CORE),
                              SMALLEST_SHARED_BYTES / item_size));
    return max64(most, 1);
}

static int64_t most_elements(const level *l, int home) {
    int64_t length = cleave_count(l->in) / cleave_count(l->values);
    return level_task_elements(l->op, l->terms, cleave_dtype_size(l->values.dtype) / length, home);
}

static cleave_part whole_part(cleave_view view, int home) {
    cleave_part part = {.number = 1, .device = home, .view = view};
    memcpy(part.end, view.shape, sizeof part.end);
    return part;
}

cleave_view level_block_starts(const reduce_step *step, cleave_view in) {
    cleave_view starts = in;
    for (int d = 0; d < in.ndim; d++)
        starts =
            cleave_slice(starts, d, CLEAVE_NONE, CLEAVE_NONE, step_block_extent(step, in.shape, d));
    return starts;
}

bool level_next_part(const operation *op, cleave_view view, cleave_part *part) {
    if (!operation_has_one_memory(op))
        return cleave_next_part(view, part);
    if (part->number > 0)
        return false;
    *part = whole_part(view, 0);
    return true;
}

/* Inlined, its terms would take room at every depth of its caller's recursion. */
__attribute__((noinline)) static cleave_status submit_values(const level *l,
                                                             const cleave_part *box) {
    reduce_step step = l->step;
    terms in;
    terms_copy(&in, l->terms);
    step.length = 1;
    for (int d = 0; d < l->in.ndim; d++) {
        int64_t extent = step_block_extent(&step, l->in.shape, d), begin = box->begin[d] * extent;
        int64_t end = min64(box->end[d] * extent, l->in.shape[d]);
        terms_narrow(&in, d, begin, end);
        step.first_index += begin * step.index_strides[d];
        step.length *= step_runs_along(&step, d) ? end - begin : 1;
    }
    return submit_task(l, &step, &in, tile_of(l->values, box), box->device);
}

/* `box` is one of the values. It is halved, outermost in memory first, until it is small enough. */
static cleave_status submit_box(const level *l, cleave_part *box, int64_t most) {
    int64_t count = 1;
    int cut = -1;
    for (int d = 0; d < l->in.ndim; d++) {
        int64_t extent = step_block_extent(&l->step, l->in.shape, d);
        count *= min64(box->end[d] * extent, l->in.shape[d]) - box->begin[d] * extent;
        if (box->end[d] - box->begin[d] > 1 &&
            (cut < 0 || abs64(l->in.strides[d]) > abs64(l->in.strides[cut])))
            cut = d;
    }
    if (cut < 0 || count <= most)
        return submit_values(l, box);
    cleave_part second = *box;
    box->end[cut] = second.begin[cut] = box->begin[cut] + (box->end[cut] - box->begin[cut]) / 2;
    CLEAVE_TRY(submit_box(l, box, most));
    return submit_box(l, &second, most);
}

static cleave_status submit_along_axis(const level *l) {
    int axis = l->step.axis;
    int64_t block = step_block_extent(&l->step, l->in.shape, axis);
    cleave_view followed = l->in;
    for (int d = 0; d < followed.ndim; d++)
        followed.shape[d] = l->step.inner_axes >> d & 1 ? 1 : followed.shape[d];
    for (cleave_part part = {0}; level_next_part(l->op, followed, &part);) {
        int64_t first = ceil_div(part.begin[axis], block), end = ceil_div(part.end[axis], block);
        int64_t seam = part.end[axis] == l->in.shape[axis] ? end : part.end[axis] / block;
        int64_t cuts[] = {first, max64(first, seam), end};
        for (int i = 0; i < 2; i++) {
            cleave_part box = part;
            box.begin[axis] = cuts[i];
            box.end[axis] = cuts[i + 1];
            if (cuts[i] < cuts[i + 1])
                CLEAVE_TRY(submit_box(l, &box, most_elements(l, part.device)));
        }
    }
    return CLEAVE_OK;
}

/* They go box by box, since one view of them would take in whole rows. */
cleave_status level_assign_positions(operation *op, cleave_view to, cleave_view from,
                                     int64_t begin) {
    int64_t row = cleave_count(from) / from.shape[0];
    for (int64_t at = 0, count; at < to.shape[0]; at += count) {
        int64_t first = (begin + at) / row, skip = (begin + at) % row;
        int64_t rows = skip == 0 ? (to.shape[0] - at) / row : 0;
        count = rows > 0 ? rows * row : min64(row - skip, to.shape[0] - at);
        cleave_view piece = cleave_rows(to, at, at + count);
        if (rows > 0) {
            cleave_view box = cleave_rows(from, first, first + rows);
            CLEAVE_TRY(cleave_assign(cleave_reshape(piece, box.ndim, box.shape), box, WITHIN(op)));
        } else {
            CLEAVE_TRY(level_assign_positions(op, piece, cleave_at(from, 0, first), skip));
        }
    }
    return CLEAVE_OK;
}

/* Reduces blocks [first, end) of the whole, out of a box that starts at position `start`. */
static cleave_status submit_blocks(const level *l, const terms *box, int64_t start, int64_t first,
                                   int64_t end, int home) {
    reduce_step step = l->step;
    step.skip = first * step.block - start;
    step.length = min64(end * step.block, l->stop) - first * step.block;
    step.first_index += first * step.block;
    const int64_t before = ceil_div(l->origin, step.block);
    return submit_task(l, &step, box, cleave_rows(l->values, first - before, end - before), home);
}

/* Replaces *view by a new vector of its positions from `start` on, unless that fails. */
static cleave_status collect_seam(const level *l, cleave_view *view, int64_t start, int64_t length,
                                  int home) {
    cleave_view seam;
    CLEAVE_TRY(cleave_array_create(l->op->runtime,
                                   &CLEAVE_ARRAY(.name = "seam", .dtype = view->dtype,
                                                 CLEAVE_SHAPE(length), .layout.parts = 1,
                                                 .device_range = on_device(home)),
                                   &seam));
    cleave_status status = level_assign_positions(l->op, seam, *view, start - l->origin);
    if (status == CLEAVE_OK)
        *view = seam;
    else
        (void)cleave_array_destroy(seam);
    return status;
}

/* Inlined, its copy of the terms would add to the stack of every other task. */
__attribute__((noinline)) static cleave_status submit_seam(const level *l, int64_t block,
                                                           int home) {
    int64_t start = block * l->step.block;
    int64_t length = min64(l->step.block, l->stop - start);
    terms seam;
    terms_copy(&seam, l->terms);
    if (l->in.ndim == 1) {
        terms_narrow(&seam, 0, start - l->origin, start - l->origin + length);
        return submit_blocks(l, &seam, start, block, block + 1, home);
    }
    cleave_status status = CLEAVE_OK;
    int collected = 0;
    while (collected < seam.count &&
           (status = collect_seam(l, &seam.views[collected], start, length, home)) == CLEAVE_OK)
        collected++;
    if (status == CLEAVE_OK)
        status = submit_blocks(l, &seam, start, block, block + 1, home);
    while (collected > 0)
        (void)cleave_array_destroy(seam.views[--collected]);
    return status;
}

/* The blocks that begin in a box of consecutive positions. */
static cleave_status submit_run(const level *l, cleave_view box, int64_t start, int home) {
    int64_t block = l->step.block, stop = min64(start + cleave_count(box), l->stop);
    int64_t first = ceil_div(start, block), end = ceil_div(stop, block);
    int64_t seam = stop == l->stop ? end : stop / block;
    terms in;
    terms_copy(&in, l->terms);
    terms_narrow_from(&in, EVERY_AXIS, start - l->origin, &box);
    if (first < seam)
        CLEAVE_TRY(submit_blocks(l, &in, start, first, seam, home));
    return first <= seam && seam < end ? submit_seam(l, seam, home) : CLEAVE_OK;
}

/* Cuts rows [begin, end) of `view` to size, where possible at the start of a block. */
static cleave_status submit_rows(const level *l, cleave_view view, int64_t start, int64_t begin,
                                 int64_t end, int64_t most, int home) {
    int64_t row = cleave_count(view) / view.shape[0], block = l->step.block;
    int64_t length = end - begin, pieces = ceil_div(length, max64(most / row, 1));
    int64_t grain = block / gcd64(block, row); /* rows from one such place to the next */
    for (int64_t i = 1, at = begin, stop; i <= pieces; i++, at = stop) {
        stop = begin + even_cut(length, pieces, i);
        if (i < pieces && length / pieces >= grain)
            stop -= (start / row + stop) % grain;
        CLEAVE_TRY(submit_run(l, cleave_rows(view, at, stop), start + at * row, home));
    }
    return CLEAVE_OK;
}

/* Rows that are interleaved in memory share their cache lines, so a task takes enough of them. */
static int64_t most_positions(const level *l, cleave_view view, int home) {
    int64_t most = max64(most_elements(l, home), l->step.block), stride = abs64(view.strides[0]);
    if (stride == 0 || stride >= abs64(view.strides[view.ndim - 1]))
        return most;
    int64_t rows = min64(ceil_div(LONG_COLUMN_BYTES, stride),
                         ceil_div(view.shape[0], operation_concurrency(l->op, home)));
    rows = min64(max64(rows, ceil_div(SHORTEST_COLUMN_BYTES, stride)), view.shape[0]);
    int64_t room = operation_task_bytes(l->op) / terms_item_bytes(l->terms);
    return max64(most, min64(cleave_count(view) / view.shape[0] * rows, room));
}

/* `view` holds consecutive positions of the whole, from `start` on. */
static cleave_status submit_whole(const level *l, cleave_view view, int64_t start) {
    cleave_part part = {0};
    level_next_part(l->op, view, &part);
    int64_t row = cleave_count(view) / view.shape[0];
    int64_t row_in_part = cleave_count(part.view) / part.view.shape[0];
    int64_t most = most_positions(l, view, part.device);
    if (row > most || (row_in_part < row && row_in_part >= SHORTEST_RUN)) {
        for (int64_t i = 0; i < view.shape[0]; i++)
            CLEAVE_TRY(submit_whole(l, cleave_at(view, 0, i), start + i * row));
        return CLEAVE_OK;
    }
    cleave_view column = view;
    for (int d = 1; d < view.ndim; d++)
        column.shape[d] = 1;
    part.number = 0;
    for (int64_t begin = 0; level_next_part(l->op, column, &part);) {
        if ((part.end[0] - begin) * row < SHORTEST_RUN && part.end[0] < view.shape[0])
            continue;
        bool is_in_one_part = row_in_part == row && begin == part.begin[0];
        most = most_positions(l, view, part.device);
        CLEAVE_TRY(submit_rows(l, view, start, begin, part.end[0], most,
                               is_in_one_part ? part.device : NO_HOME));
        begin = part.end[0];
    }
    return CLEAVE_OK;
}

cleave_status level_submit_slab(operation *op, const reduce_step *step, const terms *slab,
                                int64_t origin, cleave_view values) {
    level l = {op, *step, slab, *leader_of(slab), values, origin};
    l.stop = min64(origin + cleave_count(l.in),
                   (ceil_div(origin, step->block) + values.shape[0]) * step->block);
    return submit_whole(&l, l.in, origin);
}

cleave_status level_submit(operation *op, const reduce_step *step, const terms *in,
                           cleave_view values) {
    level l = {op, *step, in, *leader_of(in), values, .stop = cleave_count(*leader_of(in))};
    return step->axis == CLEAVE_ALL_AXES ? submit_whole(&l, l.in, 0) : submit_along_axis(&l);
}

cleave_status level_submit_at(operation *op, const reduce_step *step, const terms *in,
                              cleave_view values, int home) {
    level l = {op, *step, in, *leader_of(in), values, .stop = cleave_count(*leader_of(in))};
    cleave_part box = whole_part(values, home);
    if (step->axis == CLEAVE_ALL_AXES)
        return submit_blocks(&l, in, 0, 0, values.shape[0], home);
    return submit_box(&l, &box, most_elements(&l, home));
}

cleave_status level_submit_on_host(operation *op, const reduce_step *step, const terms *in,
                                   cleave_view value) {
    const level l = {op,
                     *step,
                     in,
                     *leader_of(in),
                     value,
                     .stop = cleave_count(*leader_of(in)),
                     .is_on_host = true};
    return submit_blocks(&l, in, 0, 0, 1, NO_HOME);
}
