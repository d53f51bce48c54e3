/* A fold is cut until it lies on one device and suits a task, in two ways that keep its grouping.
 * Its results are cut in two; or it becomes two folds, with partial results in between. The
 * elements behind one result along an axis are a *block*, whose length is a power of a run's. */
#include "ops/operator/reduce.h"

#include "core/shape.h"
#include "core/view.h"
#include "ops/base/tiling.h"
#include "ops/operator/fold.h"
#include "scheduler/graph/admit.h"

#define RUN CLEAVE_LONGEST_RUN
#define NO_CUT ((cut){.axis = -1})

/* A fold this small is fetched, not cut where its partitions end. */
#define EDGE_BYTES (8 * KIB)

/* Shorter blocks leave less to fetch at an edge, and are taken while they give no more than this.
 */
#define MOST_PARTIAL_BYTES (4 * MIB)

/* Keeps the steps of a CPU's task in its cache, and gives the other cores a share. */
#define CPU_TASK_BYTES (2 * MIB)

/* A task's scratch may take this share of the input, or a CPU task's bytes. */
#define INPUT_PER_SCRATCH 8

/* Results are not cut into strips that are narrower, if anything else can be cut. */
#define NARROWEST_STRIP_BYTES (8 * KIB)

typedef struct planner {
    operation *op;
    const defined_operator *by;
    int64_t most_scratch;
} planner;

typedef struct fold {
    cleave_view out, in;
} fold;

typedef struct cut {
    int axis;
    int64_t position;
    bool parts_homes;
} cut;

static cleave_status submit_fold(const planner *p, const fold *f);

static int64_t bytes_of(const cleave_view *view) {
    return cleave_count(*view) * cleave_dtype_size(view->dtype);
}

static int64_t block_along(const fold *f, int axis) {
    int64_t block = 1;
    while (ceil_div(f->in.shape[axis], block) > f->out.shape[axis])
        block *= RUN;
    return block;
}

/* The shortest block along an axis with which a first fold would do anything. */
static int64_t shortest_block(const fold *f, int axis) {
    int later = f->in.ndim - axis - 1;
    return shape_equal(later, f->in.shape + axis + 1, later, f->out.shape + axis + 1) ? RUN : 1;
}

static bool can_cut(const fold *f, int axis) {
    return f->out.shape[axis] > 1 || f->in.shape[axis] > shortest_block(f, axis);
}

static bool has_several_homes(cleave_view view) {
    cleave_part part = {0};
    cleave_next_part(view, &part);
    int home = part.device;
    while (cleave_next_part(view, &part))
        if (part.device != home)
            return true;
    return false;
}

/* The end of a partition, if possible the first from the middle on. */
static int64_t find_boundary(cleave_view line, int axis) {
    int64_t length = line.shape[axis], start = length / 2 - 1;
    cleave_part part = {0};
    cleave_next_part(cleave_range(line, axis, start, length), &part);
    if (start + part.end[axis] < length)
        return start + part.end[axis];
    part.number = 0;
    cleave_next_part(line, &part);
    return part.end[axis];
}

/* Results are cut first, since nothing then needs to travel. */
static cut cut_between_homes(const fold *f) {
    cut found = NO_CUT;
    for (int axis = 0; axis < f->in.ndim; axis++) {
        cleave_view line = f->in;
        for (int d = 0; d < line.ndim; d++)
            line.shape[d] = d == axis ? line.shape[d] : 1;
        if (!can_cut(f, axis) || !has_several_homes(line))
            continue;
        found = (cut){axis, find_boundary(line, axis), .parts_homes = true};
        if (f->out.shape[axis] > 1)
            break;
    }
    return found;
}

/* Along the axis that is outermost in memory, or else one whose results make wide strips. */
static cut cut_in_half(const fold *f) {
    cut found = NO_CUT;
    int64_t best = -1;
    for (int axis = 0; axis < f->in.ndim; axis++) {
        int64_t length = f->in.shape[axis], rank = abs64(f->in.strides[axis]);
        if (f->out.shape[axis] > 1 && rank * length / 2 >= NARROWEST_STRIP_BYTES)
            rank += SHAPE_MAX_BYTES;
        if (can_cut(f, axis) && rank > best) {
            found = (cut){axis, length / 2};
            best = rank;
        }
    }
    return found;
}

static bool suits_a_task(const planner *p, const fold *f) {
    const cleave_runtime *rt = p->op->runtime;
    const int home = cleave_home_device(f->in);
    bool is_for_gpu = p->by->combine.cuda &&
                      (home < 0 ? runtime_has_gpus(rt) : device_is_gpu(&rt->machine.devices[home]));
    int64_t scratch = operator_fold_scratch_bytes(&f->out, &f->in);
    return bytes_of(&f->in) + bytes_of(&f->out) + scratch <= operation_task_bytes(p->op) &&
           scratch <= p->most_scratch && (is_for_gpu || bytes_of(&f->in) <= CPU_TASK_BYTES);
}

/* What cannot be cut to fit any device goes to the host. */
static cleave_status submit_task(const planner *p, const fold *f) {
    cleave_kernel kernel = operator_kernel(p->by, operator_fold);
    int64_t scratch = operator_fold_scratch_bytes(&f->out, &f->in);
    cleave_arg args[] = {cleave_out(f->out), cleave_in(f->in), cleave_scratch(scratch)};
    cleave_task description =
        CLEAVE_TASK(.kernel = &kernel, .home_range = on_device(cleave_home_device(f->in)),
                    .args = args, .arg_count = scratch > 0 ? 3 : 2, .params = &p->by,
                    .params_size = sizeof(void *));
    cleave_status status = operation_submit(p->op, description);
    if (status != CLEAVE_ERR_MEMORY || !admit_refused_for_size() || !kernel.cpu)
        return status;
    description.on_host = true;
    description.home_range = on_device(NO_HOME);
    return operation_submit(p->op, description);
}

static cleave_status submit_in_two_boxes(const planner *p, const fold *f, cut c) {
    int64_t block = block_along(f, c.axis), at = max64(c.position / block, 1);
    fold box = *f;
    view_narrow(&box.out, c.axis, 0, at);
    view_narrow(&box.in, c.axis, 0, at * block);
    CLEAVE_TRY(submit_fold(p, &box));
    box = *f;
    view_narrow(&box.out, c.axis, at, f->out.shape[c.axis]);
    view_narrow(&box.in, c.axis, at * block, f->in.shape[c.axis]);
    return submit_fold(p, &box);
}

/* The element at which each partial result starts, if the first fold takes blocks of that length
 * along `axis`. It finishes the later axes, and leaves the earlier ones alone. */
static cleave_view block_starts(const fold *f, int axis, int64_t block) {
    cleave_view starts = cleave_slice(f->in, axis, CLEAVE_NONE, CLEAVE_NONE, block);
    for (int d = axis + 1; d < starts.ndim; d++)
        starts = cleave_slice(starts, d, CLEAVE_NONE, CLEAVE_NONE, block_along(f, d));
    return starts;
}

static int64_t choose_block(const fold *f, cut c) {
    int64_t block = block_along(f, c.axis) / RUN, row = bytes_of(&f->in) / f->in.shape[c.axis];
    while (c.parts_homes && block > shortest_block(f, c.axis) && block * row > EDGE_BYTES) {
        cleave_view more = block_starts(f, c.axis, block / RUN);
        if (bytes_of(&more) > MOST_PARTIAL_BYTES)
            break;
        block /= RUN;
    }
    return block;
}

static cleave_status submit_in_two_folds(const planner *p, const fold *f, cut c) {
    cleave_view partials;
    CLEAVE_TRY(operation_temporary_like(p->op, block_starts(f, c.axis, choose_block(f, c)), NULL,
                                        &partials));
    CLEAVE_TRY(submit_fold(p, &(fold){partials, f->in}));
    return submit_fold(p, &(fold){f->out, partials});
}

static cleave_status submit_fold(const planner *p, const fold *f) {
    bool may_stray = bytes_of(&f->in) > EDGE_BYTES && !operation_has_one_memory(p->op);
    cut c = may_stray ? cut_between_homes(f) : NO_CUT;
    if (c.axis < 0 && !suits_a_task(p, f))
        c = cut_in_half(f);
    if (c.axis < 0)
        return submit_task(p, f);
    return f->out.shape[c.axis] > 1 ? submit_in_two_boxes(p, f, c) : submit_in_two_folds(p, f, c);
}

cleave_status operator_reduce(operation *op, const defined_operator *o, cleave_view out,
                              cleave_view in) {
    planner p = {op, o, max64(bytes_of(&in) / INPUT_PER_SCRATCH, CPU_TASK_BYTES)};
    return submit_fold(&p, &(fold){out, in});
}
