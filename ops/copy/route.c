/* Weighs the ways to cut a frame by going through their tiles without submitting any. */
#include "ops/copy/route.h"

#include "core/view.h"
#include "scheduler/graph/array.h"

/* Fetching this much in vain, or one piece more, costs less than another task. */
#define NEGLIGIBLE_BYTES (16 * KIB)
#define SMALL_PIECE (4 * KIB)
/* A plain copy takes a few pieces for each part, tile and device. */
#define PIECES_PER_DEVICE 8

typedef struct survey {
    int leader;
    int64_t tiles;
    struct {
        int64_t wanted, wasted; /* bytes */
        int64_t pieces;
    } of[FRAME_OPERANDS];
} survey;

static int64_t distinct_bytes(const cleave_view *view) {
    int64_t bytes = cleave_dtype_size(view->dtype);
    for (int d = 0; d < view->ndim; d++)
        bytes *= view->strides[d] == 0 ? 1 : view->shape[d];
    return bytes;
}

static const partition *partition_of(const cleave_view *view) {
    return &array_of(view)->store.partition;
}

/* An array that every device keeps whole is fetched once, however little a task uses of it. */
static bool stays_everywhere(const operation *op, const store *s) {
    return (runtime_scope(op->runtime).count == 1 || s->partition.split_count == 0) &&
           geometry_bytes(&s->geometry) <= operation_task_bytes(op);
}

static cleave_status survey_tile(const operation *op, const frame *tile, int home, void *context) {
    (void)home;
    survey *s = context;
    s->tiles++;
    for (int i = 0; i < tile->count; i++) {
        const cleave_view *view = &tile->views[i];
        const store *data = &array_of(view)->store;
        region footprint;
        bool is_exact;
        if (distinct_bytes(view) == 0 || stays_everywhere(op, data) ||
            (s->leader != LED_BY_SLABS && view_equal(view, &tile->views[s->leader])))
            continue;
        CLEAVE_TRY(geometry_footprint(&data->geometry, view, &footprint, &is_exact));
        s->of[i].wanted += distinct_bytes(view);
        s->of[i].wasted +=
            region_volume(&footprint) * data->geometry.cell_size - distinct_bytes(view);
        s->of[i].pieces += partition_count_under(&data->partition, &footprint);
    }
    return CLEAVE_OK;
}

/* A view that leaves its array is refused when its task is submitted. */
static survey take_survey(const operation *op, const frame *f, int leader) {
    survey s = {.leader = leader};
    (void)tile_frame(op, f, leader, survey_tile, &s);
    return s;
}

/* Of one operand, or 0 if that is not worth avoiding. */
static int64_t waste_in(const operation *op, const survey *s, int i) {
    int64_t allowed = s->of[i].wanted / 2 + min64(NEGLIGIBLE_BYTES, operation_task_bytes(op) / 2);
    return s->of[i].wasted > allowed ? s->of[i].wasted : 0;
}

static int64_t total_waste(const operation *op, const survey *s) {
    int64_t bytes = 0;
    for (int i = 0; i < FRAME_OPERANDS; i++)
        bytes += waste_in(op, s, i);
    return bytes;
}

static int64_t pieces_per_part(const operation *op) {
    return (int64_t)PIECES_PER_DEVICE * runtime_scope(op->runtime).count;
}

/* What does not fit the devices is mostly on the host, where it is in one piece. */
static bool may_be_crossed(const operation *op, const frame *f, int i) {
    return partition_count(partition_of(&f->views[0])) > pieces_per_part(op) &&
           partition_count(partition_of(&f->views[i])) > pieces_per_part(op) &&
           distinct_bytes(&f->views[i]) / runtime_scope(op->runtime).count <=
               operation_task_bytes(op) &&
           !view_equal(&f->views[i], &f->views[0]);
}

/* Whether the tiles run across the input's parts, so that the pieces grow with their product. */
static bool is_crossed(const operation *op, const frame *f, const survey *s, int i) {
    int64_t parts = partition_count(partition_of(&f->views[i]));
    return may_be_crossed(op, f, i) && s->of[i].pieces > pieces_per_part(op) * (s->tiles + parts) &&
           s->of[i].wanted / s->of[i].pieces < SMALL_PIECE;
}

static bool needs_survey(const operation *op, const frame *f) {
    if (f->count == 1 || cleave_count(f->views[0]) == 0 || operation_has_one_memory(op))
        return false;
    for (int i = 0; i < f->count; i++)
        if (may_be_crossed(op, f, i) || !view_is_regular(&f->views[i]))
            return true;
    return false;
}

/* Slabs move every operand. That pays only where the output's own tiles are so shaped that a plain
 * copy would be fetched wastefully too. */
static bool can_lead(const frame *f, int leader) {
    if (leader == LED_BY_SLABS)
        return !view_is_regular(&f->views[0]);
    return !view_has_repeats(&f->views[leader]) && cleave_dtype_size(f->views[leader].dtype) > 0;
}

/* The most that the operands may move. Tiles that share a broadcast input find it on the device. */
static int64_t traffic(const operation *op, const frame *f, const survey *s) {
    int64_t bytes = 0;
    for (int i = 0; i < f->count; i++) {
        int64_t fetched = s->of[i].wanted + s->of[i].wasted;
        if (view_has_repeats(&f->views[i]))
            fetched =
                min64(fetched, distinct_bytes(&f->views[i]) * runtime_scope(op->runtime).count);
        bytes += fetched;
    }
    return bytes;
}

route route_choose(const operation *op, const frame *f) {
    if (!needs_survey(op, f))
        return (route){0};
    const survey at_home = take_survey(op, f, 0);
    survey best = at_home;
    for (int i = 1; i <= f->count && total_waste(op, &best) > 0; i++) {
        int leader = i < f->count ? i : LED_BY_SLABS;
        if (!can_lead(f, leader))
            continue;
        survey other = take_survey(op, f, leader);
        if (traffic(op, f, &other) < traffic(op, f, &best))
            best = other;
    }
    route r = {best.leader};
    for (int i = 1; i < f->count; i++)
        if ((total_waste(op, &best) > 0 && waste_in(op, &at_home, i) > 0) ||
            (best.leader == 0 && is_crossed(op, f, &best, i)))
            r.staged |= 1u << i;
    return r;
}
