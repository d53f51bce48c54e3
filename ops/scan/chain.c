/* Cuts a scan into chains, and those into links. */
#include "ops/scan/chain.h"

#include "core/cache_size.h"
#include "core/view.h"
#include "ops/base/tiling.h"

/* Columns are not cut into narrower strips than this, unless the budget demands it. */
#define NARROWEST_STRIP_BYTES KIB

/* Devices that must wait for one another's carries work on different strips meanwhile. */
#define STRIPS_PER_DEVICE 2
#define SMALLEST_STRIP_BYTES (16 * MIB)

/* In one memory, so many links for each core have their totals and are not yet scanned. */
#define LINKS_AHEAD_PER_CORE 2

static const cleave_kernel scan_kernel =
    CLEAVE_KERNEL(.name = "scan", .cpu = scan_cpu, .cuda = IF_CUDA(scan_cuda));
static const cleave_kernel totals_kernel =
    CLEAVE_KERNEL(.name = "scan totals", .cpu = scan_cpu, .cuda = IF_CUDA(scan_cuda));
static const cleave_kernel skip_kernel =
    CLEAVE_KERNEL(.name = "scan carry", .cpu = skip_spans_cpu, .cuda = IF_CUDA(skip_spans_cuda));

/* A box of sequences that partitions cut along the axis only. */
typedef struct section {
    const operation *op;
    scan_step step;
    stretch_list stretches;
    int64_t longest; /* stretch */
    int64_t most;    /* elements in a task */
    int64_t count;   /* elements of the whole input */
    int devices, cores;
} section;

typedef struct chain {
    const section *section;
    cleave_view in, out, carry;
    int64_t sequences, link_length;
    bool skips;
    /* Room for totals, which links take in turn. That keeps the totals from running ahead, so the
     * elements are still in the cache for their scan. */
    cleave_view ring;
    int64_t ring_length, turn;
} chain;

static cleave_view along(const chain *c, cleave_view view, int64_t begin, int64_t end) {
    view_narrow(&view, c->section->step.axis, begin, end);
    return view;
}

static cleave_status create_words(const chain *c, const char *name, int64_t words, int home,
                                  cleave_view *array) {
    cleave_array_spec spec = CLEAVE_ARRAY(.name = name, .dtype = CLEAVE_UINT64, .ndim = c->in.ndim,
                                          .layout = {.parts = 1, .devices = home_on(home)});
    memcpy(spec.shape, c->in.shape, sizeof spec.shape);
    spec.shape[c->section->step.axis] = words;
    return cleave_array_create(c->section->op->runtime, &spec, array);
}

static scan_step step_of(const chain *c, const stretch *link) {
    scan_step step = c->section->step;
    step.position += link->begin;
    step.reads_carry = link->begin > 0;
    step.writes_carry = link->end < c->in.shape[step.axis];
    return step;
}

static cleave_arg carry_argument(const chain *c, const scan_step *step) {
    if (!step->writes_carry)
        return step->reads_carry ? cleave_in(c->carry) : (cleave_arg){0};
    return step->reads_carry ? cleave_inout(c->carry) : cleave_out(c->carry);
}

static cleave_status submit_scan(const chain *c, const stretch *link, scan_step step,
                                 cleave_arg carry) {
    scan_arguments arguments = {
        {[SCAN_IN] = cleave_in(along(c, c->in, link->begin, link->end)), [SCAN_CARRY] = carry}};
    if (step.output != GIVES_LAST)
        arguments.of[SCAN_OUT] = cleave_out(along(c, c->out, link->begin, link->end));
    else if (step.writes_carry)
        step.output = GIVES_NOTHING;
    else
        arguments.of[SCAN_OUT] = cleave_out(c->out);
    return scan_submit(c->section->op, &scan_kernel, step, &arguments, link->home);
}

static cleave_status submit_plain_link(const chain *c, stretch link) {
    scan_step step = step_of(c, &link);
    return link.begin < link.end ? submit_scan(c, &link, step, carry_argument(c, &step))
                                 : CLEAVE_OK;
}

static int64_t words_for(const chain *c, int64_t length) {
    scan_rule r = c->section->step.rule;
    return state_words(r) + length / SCAN_SPAN * value_words(r);
}

/* `words` receives the carry before the link's spans, and their totals. */
static cleave_status submit_spans(const chain *c, const stretch *link, cleave_view words) {
    const operation *op = c->section->op;
    scan_step step = step_of(c, link), totals = c->section->step;
    totals.output = GIVES_SPAN_TOTALS;
    totals.position = 0;
    CLEAVE_TRY(scan_submit(
        op, &totals_kernel, totals,
        &(scan_arguments){{cleave_in(along(c, c->in, link->begin, link->end)),
                           cleave_out(along(c, words, words_for(c, 0), words.shape[step.axis]))}},
        link->home));
    scan_step skip = step;
    skip.position = 0;
    CLEAVE_TRY(
        scan_submit(op, &skip_kernel, skip,
                    &(scan_arguments){
                        {[SCAN_IN] = cleave_inout(words), [SCAN_CARRY] = carry_argument(c, &step)}},
                    link->home));
    step.writes_carry = false;
    return step.output == GIVES_LAST ? CLEAVE_OK : submit_scan(c, link, step, cleave_in(words));
}

static cleave_status submit_skipped_link(chain *c, stretch link) {
    int64_t count = words_for(c, link.end - link.begin);
    if (c->ring.array) {
        int64_t first = c->turn++ % c->ring_length * words_for(c, c->link_length);
        return submit_spans(c, &link, along(c, c->ring, first, first + count));
    }
    cleave_view words;
    CLEAVE_TRY(create_words(c, "scan totals", count, link.home, &words));
    cleave_status status = submit_spans(c, &link, words);
    (void)cleave_array_destroy(words);
    return status;
}

/* Nothing waits for the last link, unless it is the last result that is wanted. */
static cleave_status submit_link(chain *c, stretch link) {
    const scan_step *step = &c->section->step;
    int64_t begin = round_up(step->position + link.begin, SCAN_SPAN) - step->position;
    bool is_last = link.end == c->in.shape[step->axis];
    int64_t end = (step->position + link.end - is_last) / SCAN_SPAN * SCAN_SPAN - step->position;
    if (!c->skips || begin >= end || (is_last && step->output != GIVES_LAST))
        return submit_plain_link(c, link);
    CLEAVE_TRY(submit_plain_link(c, (stretch){link.begin, begin, link.home}));
    CLEAVE_TRY(submit_skipped_link(c, (stretch){begin, end, link.home}));
    return submit_plain_link(c, (stretch){end, link.end, link.home});
}

static cleave_status submit_links(chain *c) {
    const section *s = c->section;
    if (s->stretches.count > 1 || s->longest > c->link_length)
        CLEAVE_TRY(
            create_words(c, "scan carry", words_for(c, 0), s->stretches.items[0].home, &c->carry));
    if (c->skips && s->devices == 1 && s->step.output != GIVES_LAST) {
        c->ring_length = (int64_t)s->cores * LINKS_AHEAD_PER_CORE;
        CLEAVE_TRY(create_words(c, "scan totals", c->ring_length * words_for(c, c->link_length),
                                s->stretches.items[0].home, &c->ring));
    }
    for (const stretch *whole = s->stretches.items; whole < s->stretches.items + s->stretches.count;
         whole++) {
        for (stretch link = *whole; link.begin < whole->end; link.begin = link.end) {
            link.end = min64(link.begin + c->link_length, whole->end);
            if (link.end < whole->end && c->link_length >= SCAN_SPAN)
                link.end -= (s->step.position + link.end) % SCAN_SPAN;
            CLEAVE_TRY(submit_link(c, link));
        }
    }
    return CLEAVE_OK;
}

/* Totals cost a second read, which is from a CPU's cache if the links are short. Elements that do
 * not fit their device would have to go there twice. */
static cleave_status submit_chain(const section *s, cleave_view in, cleave_view out) {
    chain c = {s, in, out, .sequences = cleave_count(in) / in.shape[s->step.axis]};
    int64_t row_bytes = c.sequences * number_size(s->step.in_type);
    int64_t room =
        operation_task_bytes(s->op) / (row_bytes + c.sequences * number_size(s->step.out_type));
    bool is_lonely = cleave_count(in) * s->cores > s->count && cleave_count(in) > s->most;
    c.skips = (s->devices > 1 || is_lonely) && min64(s->longest, room) >= SCAN_SPAN &&
              (s->step.output == GIVES_LAST || s->devices == 1 ||
               s->longest * row_bytes < operation_budget(s->op));
    c.link_length = max64(room, 1);
    if (c.skips && s->cores > 1) {
        int64_t cached = cache_size() / ((int64_t)2 * LINKS_AHEAD_PER_CORE * s->cores) / row_bytes;
        c.link_length = s->most / c.sequences;
        if (s->devices == 1 && cached > 0)
            c.link_length = min64(c.link_length, cached);
        c.link_length = max64(c.link_length, SCAN_SPAN);
    }
    cleave_status status = submit_links(&c);
    (void)cleave_array_destroy(c.carry);
    (void)cleave_array_destroy(c.ring);
    return status;
}

/* The outermost axis across which a box should be halved, or -1. */
static int axis_to_halve(const section *s, const cleave_view *in) {
    const scan_step *step = &s->step;
    int64_t sequences = cleave_count(*in) / in->shape[step->axis], axis = 0;
    while (axis < in->ndim && (axis == step->axis || in->shape[axis] == 1))
        axis++;
    if (axis == in->ndim)
        return -1;
    int64_t row_bytes = sequences * number_size(step->in_type);
    int64_t column_bytes =
        SCAN_RUN * number_size(step->out_type) + state_words(step->rule) * WORD_BYTES;
    if (sequences * column_bytes > operation_task_bytes(s->op))
        return (int)axis;
    if (axis > step->axis && row_bytes < 2 * NARROWEST_STRIP_BYTES)
        return -1;
    bool devices_wait = s->devices > 1 && s->longest < (int64_t)2 * SCAN_SPAN &&
                        s->longest * row_bytes >= 2 * SMALLEST_STRIP_BYTES &&
                        cleave_count(*in) * STRIPS_PER_DEVICE * s->devices > s->count;
    bool is_enough = axis > step->axis && cleave_count(*in) * s->cores <= s->count;
    return devices_wait || (sequences * s->longest > s->most && !is_enough) ? (int)axis : -1;
}

static cleave_status submit_box(const section *s, cleave_view in, cleave_view out) {
    int axis = axis_to_halve(s, &in);
    if (axis < 0)
        return submit_chain(s, in, out);
    for (int i = 0; i < 2; i++) {
        int64_t begin = even_cut(in.shape[axis], 2, i), end = even_cut(in.shape[axis], 2, i + 1);
        CLEAVE_TRY(
            submit_box(s, cleave_range(in, axis, begin, end), cleave_range(out, axis, begin, end)));
    }
    return CLEAVE_OK;
}

static cleave_status find_stretches(section *s, cleave_view leader) {
    CLEAVE_TRY(scan_find_stretches(s->op, leader, s->step.axis, &s->stretches));
    cleave_devices homes = 0;
    s->longest = 0;
    for (int64_t i = 0; i < s->stretches.count; i++) {
        s->longest = max64(s->longest, s->stretches.items[i].end - s->stretches.items[i].begin);
        homes |= home_on(s->stretches.items[i].home);
    }
    s->devices = (int)max64(__builtin_popcountll(homes), 1);
    return CLEAVE_OK;
}

static cleave_status submit_sections(section *s, cleave_view in, cleave_view out) {
    int axis = s->step.axis;
    cleave_view leader = s->step.output == GIVES_LAST ? in : out;
    for (cleave_part part = {0}; scan_next_section(s->op, leader, axis, &part);) {
        CLEAVE_TRY(find_stretches(s, section_of(leader, &part, axis)));
        s->cores = operation_concurrency(s->op, part.device);
        s->most = scan_task_elements(s->op, &s->step, &in, part.device);
        CLEAVE_TRY(submit_box(s, section_of(in, &part, axis), section_of(out, &part, axis)));
    }
    return CLEAVE_OK;
}

cleave_status chains_submit(const operation *op, const scan_step *step, cleave_view in,
                            cleave_view out) {
    section s = {op, *step, .count = cleave_count(in)};
    s.step.streams = cleave_count(out) * number_size(step->out_type) > max64(cache_size(), MIB) / 2;
    cleave_status status = submit_sections(&s, in, out);
    VECTOR_FREE(&s.stretches);
    return status;
}
