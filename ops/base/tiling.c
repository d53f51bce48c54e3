/* Cuts an operation's work into tiles. */
#include "ops/base/tiling.h"

#include "core/view.h"
#include "ranks/section.h"
#include "scheduler/graph/admit.h"
#include "scheduler/graph/array.h"

/* Below this, a task costs more than another core gains. */
#define SMALLEST_SHARED_BYTES (512 * KIB)
#define TASKS_PER_CORE 4
/* With so many tasks, a device still overlaps its copies with its kernels. */
#define RUNS_PER_DEVICE 4

typedef struct tiler {
    const operation *op;
    tile_visitor visit;
    void *context;
} tiler;

/* The outermost in memory, which leaves the longest runs. -1 if the tile cannot be cut. */
static int axis_to_cut(const cleave_view *tile) {
    int best = -1;
    for (int d = 0; d < tile->ndim; d++)
        if (tile->shape[d] > 1 &&
            (best < 0 || abs64(tile->strides[d]) > abs64(tile->strides[best])))
            best = d;
    return best;
}

static cleave_part piece_of_tile(const cleave_part *tile, int axis, int64_t pieces, int64_t i) {
    int64_t length = tile->view.shape[axis];
    int64_t begin = even_cut(length, pieces, i), end = even_cut(length, pieces, i + 1);
    cleave_part piece = *tile;
    view_narrow(&piece.view, axis, begin, end);
    piece.begin[axis] = tile->begin[axis] + begin;
    piece.end[axis] = tile->begin[axis] + end;
    return piece;
}

static cleave_status cut_and_visit(const tiler *t, const cleave_part *tile, int64_t most_elements) {
    int axis = axis_to_cut(&tile->view);
    int64_t count = cleave_count(tile->view);
    if (axis < 0 || count <= most_elements) {
        cleave_status status = t->visit(t->op, tile, t->context);
        if (status != CLEAVE_ERR_MEMORY || axis < 0 || !admit_refused_for_size())
            return status;
        most_elements = count / 2;
    }
    int64_t length = tile->view.shape[axis];
    int64_t pieces = ceil_div(length, max64(most_elements / (count / length), 1));
    for (int64_t i = 0; i < pieces; i++) {
        cleave_part piece = piece_of_tile(tile, axis, pieces, i);
        CLEAVE_TRY(cut_and_visit(t, &piece, most_elements));
    }
    return CLEAVE_OK;
}

static int64_t most_in_a_tile(const operation *op, int64_t elements, int64_t bytes_per_element,
                              int home) {
    int64_t most = operation_task_bytes(op) / bytes_per_element;
    int64_t concurrency = operation_concurrency(op, home);
    if (concurrency > 1)
        most = min64(most, max64(ceil_div(elements, concurrency * TASKS_PER_CORE),
                                 SMALLEST_SHARED_BYTES / bytes_per_element));
    return max64(most, 1);
}

/* Steps like cleave_next_part, through even slabs of the view's memory: one for each device. */
static bool next_slab(cleave_view view, cleave_part *slab) {
    const partition *p = &array_of(&view)->store.partition;
    int axis = axis_to_cut(&view);
    int64_t slabs = axis < 0 ? 1 : min64(p->devices.count, view.shape[axis]), i = slab->number;
    if (i == slabs)
        return false;
    *slab = (cleave_part){.number = i + 1, .device = device_set_nth(p->devices, i), .view = view};
    memcpy(slab->end, view.shape, sizeof slab->end);
    if (axis >= 0)
        *slab = piece_of_tile(slab, axis, slabs, i);
    return true;
}

typedef bool (*box_stepper)(cleave_view view, cleave_part *box);

static box_stepper stepper_for(const cleave_view *leader) {
    return view_is_in_shreds(leader) ? next_slab : cleave_next_part;
}

cleave_status tile_each(const operation *op, const cleave_view *leader, int64_t bytes_per_element,
                        tile_visitor visit, void *context) {
    CLEAVE_TRY(operation_check_view_size(op, leader));
    tiler t = {op, visit, context};
    box_stepper next = stepper_for(leader);
    for (cleave_part part = {0}; next(*leader, &part);)
        CLEAVE_TRY(cut_and_visit(
            &t, &part,
            most_in_a_tile(op, cleave_count(*leader), max64(bytes_per_element, 1), part.device)));
    return CLEAVE_OK;
}

cleave_status tile_each_of_at_most(const operation *op, const cleave_view *leader, int64_t most,
                                   tile_visitor visit, void *context) {
    CLEAVE_TRY(operation_check_view_size(op, leader));
    box_stepper next = stepper_for(leader);
    for (cleave_part part = {0}; next(*leader, &part);)
        CLEAVE_TRY(cut_and_visit(&(tiler){op, visit, context}, &part, most));
    return CLEAVE_OK;
}

cleave_view tile_of(cleave_view view, const cleave_part *tile) {
    for (int d = 0; d < tile->view.ndim; d++)
        view_narrow(&view, d, tile->begin[d], tile->end[d]);
    return view;
}

device_set section_homes(const section *s) {
    int lowest = INT32_MAX, highest = -1;
    uint64_t slots = 0;
    for (cleave_part part = {0}; section_next_part(s, &part);) {
        if (part.device == NO_HOME)
            continue;
        lowest = (int)min64(lowest, part.device);
        highest = (int)max64(highest, part.device);
        slots |= device_bit(part.device);
    }
    if (highest < 0 || highest - lowest >= CLEAVE_MAX_DEVICES)
        return device_set_of_range(
            (cleave_device_range){lowest, highest < 0 ? 0 : highest - lowest + 1});
    const int turn = device_slot(lowest);
    return device_set_of_bits(lowest, turn == 0 ? slots : slots >> turn | slots << (64 - turn));
}

static bool extend_run(cleave_part *run, const cleave_part *next, int64_t most) {
    int axis = 0, differing = 0;
    for (int d = 0; d < run->view.ndim; d++)
        if (run->begin[d] != next->begin[d] || run->end[d] != next->end[d]) {
            axis = d;
            differing++;
        }
    if (run->device != next->device || differing != 1 || run->end[axis] != next->begin[axis] ||
        cleave_count(run->view) + cleave_count(next->view) > most)
        return false;
    run->end[axis] = next->end[axis];
    run->view.shape[axis] += next->view.shape[axis];
    return true;
}

static bool look_ahead(const cleave_view *view, part_run *r) {
    return r->section ? section_next_part(r->section, &r->next) : cleave_next_part(*view, &r->next);
}

bool part_run_next(const cleave_view *view, int64_t most, part_run *r) {
    if (r->parts == 0)
        r->has_next = look_ahead(view, r);
    if (!r->has_next)
        return false;
    int64_t devices = array_of(view)->runtime->machine.count;
    most = min64(most, cleave_count(*view) / (devices * RUNS_PER_DEVICE));
    r->run = r->next;
    r->parts = 0;
    do {
        r->parts++;
        r->has_next = look_ahead(view, r);
    } while (r->has_next && extend_run(&r->run, &r->next, most));
    return true;
}

typedef struct frame_tiler {
    const operation *op;
    int leader;
    frame_tile_visitor visit;
    void *context;
    const tile_access *access; /* NULL if every rank is to visit every tile */
    int64_t bytes_per_element, elements;
    bool keeps_parts; /* an operand lies in the caller's own buffers, one for each part */
    const frame *piece;
} frame_tiler;

static cleave_status visit_operands(const operation *op, const cleave_part *tile, void *context) {
    const frame_tiler *t = context;
    cleave_view views[t->piece->count];
    const frame cut = {t->piece->count, views};
    for (int i = 0; i < cut.count; i++)
        cut.views[i] = tile_of(t->piece->views[i], tile);
    return t->visit(op, &cut, tile->device, t->context);
}

static cleave_status cut_part(frame_tiler *t, const cleave_part *part) {
    return cut_and_visit(&(tiler){t->op, visit_operands, t}, part,
                         most_in_a_tile(t->op, t->elements, t->bytes_per_element, part->device));
}

static cleave_status cut_into_slabs(frame_tiler *t, const frame *piece) {
    t->piece = piece;
    for (cleave_part slab = {0}; next_slab(piece->views[t->leader], &slab);)
        CLEAVE_TRY(cut_part(t, &slab));
    return CLEAVE_OK;
}

/* Tiles are halved until they fit, which a rank can do by itself if that is sure to succeed. */
static bool goes_by_rank(const frame_tiler *t, const frame *piece) {
    if (!t->access || !runtime_spans_ranks(t->op->runtime) ||
        array_of(&piece->views[t->leader])->store.partition.split_count == 0 ||
        t->bytes_per_element > operation_task_bytes(t->op))
        return false;
    for (const cleave_view *v = piece->views; v < piece->views + piece->count; v++)
        if (v->array && !section_can_write(v))
            return false;
    return true;
}

static cleave_status cut_runs(frame_tiler *t, const section *s) {
    int64_t most = t->keeps_parts ? 0 : operation_task_bytes(t->op) / t->bytes_per_element;
    for (part_run r = {s}; part_run_next(s->plan.leader, most, &r);)
        CLEAVE_TRY(cut_part(t, &r.run));
    return CLEAVE_OK;
}

static cleave_status cut_own_runs(frame_tiler *t, const frame *piece) {
    static const window_rule whole = {CUT_WHOLE};
    section_use uses[piece->count + 1];
    int count = 0;
    for (int i = 0; i < piece->count; i++)
        if (piece->views[i].array)
            uses[count++] = (section_use){piece->views[i], i == 0 ? t->access->first : CLEAVE_IN};
    if (t->access->shared)
        uses[count++] = (section_use){*t->access->shared, CLEAVE_IN, &whole};
    section s;
    CLEAVE_TRY(
        section_begin(&s, t->op->runtime,
                      &(section_plan){t->access->name, t->op->group, &piece->views[t->leader], uses,
                                      count, .is_uniform = true}));
    return section_end(&s, cut_runs(t, &s));
}

static cleave_status cut_along_parts(const frame *piece, void *context) {
    frame_tiler *t = context;
    const cleave_view *lead = &piece->views[t->leader];
    if (view_is_in_shreds(lead))
        return cut_into_slabs(t, piece);
    t->piece = piece;
    const section all = section_of_all(lead);
    return goes_by_rank(t, piece) ? cut_own_runs(t, piece) : cut_runs(t, &all);
}

cleave_status tile_frame(const operation *op, const frame *f, int leader, frame_tile_visitor visit,
                         void *context) {
    return tile_frame_by_rank(op, f, leader, NULL, visit, context);
}

cleave_status tile_frame_by_rank(const operation *op, const frame *f, int leader,
                                 const tile_access *access, frame_tile_visitor visit,
                                 void *context) {
    CLEAVE_TRY(operation_check_view_size(op, &f->views[0]));
    frame_tiler t = {op, leader == LED_BY_SLABS ? 0 : leader, visit, context, access};
    t.elements = cleave_count(f->views[0]);
    for (const cleave_view *v = f->views; v < f->views + f->count; v++) {
        t.bytes_per_element += v->array ? cleave_dtype_size(v->dtype) : 0;
        t.keeps_parts |= v->array && array_of(v)->is_adopted;
    }
    t.bytes_per_element = max64(t.bytes_per_element, 1);
    if (t.elements == 0)
        return CLEAVE_OK;
    if (leader != LED_BY_SLABS && view_is_regular(&f->views[leader]))
        return cut_along_parts(f, &t);
    cleave_view views[f->count];
    frame simple = {f->count, memcpy(views, f->views, sizeof views)};
    frame_simplify(&simple, t.leader);
    return leader == LED_BY_SLABS ? cut_into_slabs(&t, &simple)
                                  : frame_unfold(&simple, leader, cut_along_parts, &t);
}
