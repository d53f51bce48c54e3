/* Cuts a scan into chains, and those into links. */
#include "ops/scan/chain.h"

#include "core/cache_size.h"
#include "core/view.h"
#include "ops/base/holders.h"
#include "ops/base/tiling.h"
#include "scheduler/graph/dry/message_place.h"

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

/* This rank's slab of sequences that ranks share. Carries come from one rank and go on to another.
 */
typedef struct relay {
    section *section;
    int64_t begin, end;
    int before, after; /* or -1 */
    int ranks_before, ranks_after;
} relay;

/* A box of sequences that partitions cut along the axis only. */
typedef struct bundle {
    const operation *op;
    scan_step step;
    stretch_list stretches;
    const relay *relay; /* or NULL; the stretches are then those of its slab */
    /* These decide the strips, so ranks that share a bundle have the same. */
    int64_t longest;          /* stretch, or with a relay their mean */
    int64_t most, task_bytes; /* elements in a task, and its bytes */
    int64_t count;            /* elements of the whole input */
    int devices, cores;
} bundle;

typedef struct chain {
    const bundle *bundle;
    cleave_view in, out, carry;
    int64_t sequences, link_length;
    int64_t position; /* of its first element */
    bool skips, is_continuation, is_continued;
    /* Room for totals, which links take in turn. That keeps the totals from running ahead, so the
     * elements are still in the cache for their scan. */
    cleave_view ring;
    int64_t ring_length, turn;
} chain;

static cleave_view along(const chain *c, cleave_view view, int64_t begin, int64_t end) {
    view_narrow(&view, c->bundle->step.axis, begin, end);
    return view;
}

static cleave_status create_words(const chain *c, const char *name, int64_t words, int home,
                                  cleave_view *array) {
    cleave_array_spec spec = CLEAVE_ARRAY(.name = name, .dtype = CLEAVE_UINT64, .ndim = c->in.ndim,
                                          .layout.parts = 1, .device_range = on_device(home));
    memcpy(spec.shape, c->in.shape, sizeof spec.shape);
    spec.shape[c->bundle->step.axis] = words;
    return cleave_array_create(c->bundle->op->runtime, &spec, array);
}

static scan_step step_of(const chain *c, const stretch *link) {
    scan_step step = c->bundle->step;
    step.position = c->position + link->begin;
    step.reads_carry = link->begin > 0 || c->is_continuation;
    step.writes_carry = link->end < c->in.shape[step.axis] || c->is_continued;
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
    return scan_submit(c->bundle->op, &scan_kernel, step, &arguments, link->home);
}

static cleave_status submit_plain_link(const chain *c, stretch link) {
    scan_step step = step_of(c, &link);
    return link.begin < link.end ? submit_scan(c, &link, step, carry_argument(c, &step))
                                 : CLEAVE_OK;
}

static int64_t words_for(const chain *c, int64_t length) {
    scan_rule r = c->bundle->step.rule;
    return state_words(r) + length / SCAN_SPAN * value_words(r);
}

/* `words` receives the carry before the link's spans, and their totals. */
static cleave_status submit_spans(const chain *c, const stretch *link, cleave_view words) {
    const operation *op = c->bundle->op;
    scan_step step = step_of(c, link), totals = c->bundle->step;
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
    const scan_step *step = &c->bundle->step;
    int64_t begin = round_up(c->position + link.begin, SCAN_SPAN) - c->position;
    bool is_last = link.end == c->in.shape[step->axis] && !c->is_continued;
    int64_t end = (c->position + link.end - is_last) / SCAN_SPAN * SCAN_SPAN - c->position;
    if (!c->skips || begin >= end || (is_last && step->output != GIVES_LAST))
        return submit_plain_link(c, link);
    CLEAVE_TRY(submit_plain_link(c, (stretch){link.begin, begin, link.home}));
    CLEAVE_TRY(submit_skipped_link(c, (stretch){begin, end, link.home}));
    return submit_plain_link(c, (stretch){end, link.end, link.home});
}

static cleave_status receive_carry(const chain *c, const relay *r) {
    dry_log_place_next_message(r->section->runtime,
                               (message_place){PATTERN_CHAIN, .hops_before = r->ranks_before - 1});
    return section_receive(r->section, &c->carry, 1, r->before, c->bundle->stretches.items[0].home);
}

static cleave_status send_carry(const chain *c, const relay *r) {
    dry_log_place_next_message(r->section->runtime,
                               (message_place){PATTERN_CHAIN, .hops_after = r->ranks_after - 1});
    return section_send(r->section, &c->carry, 1, r->after);
}

static cleave_status submit_links(chain *c) {
    const bundle *s = c->bundle;
    if (s->relay || s->stretches.count > 1 || s->longest > c->link_length)
        CLEAVE_TRY(
            create_words(c, "scan carry", words_for(c, 0), s->stretches.items[0].home, &c->carry));
    if (c->skips && s->devices == 1 && s->step.output != GIVES_LAST) {
        c->ring_length = (int64_t)s->cores * LINKS_AHEAD_PER_CORE;
        CLEAVE_TRY(create_words(c, "scan totals", c->ring_length * words_for(c, c->link_length),
                                s->stretches.items[0].home, &c->ring));
    }
    if (c->is_continuation)
        CLEAVE_TRY(receive_carry(c, s->relay));
    for (const stretch *whole = s->stretches.items; whole < s->stretches.items + s->stretches.count;
         whole++) {
        for (stretch link = *whole; link.begin < whole->end; link.begin = link.end) {
            link.end = min64(link.begin + c->link_length, whole->end);
            if (link.end < whole->end && c->link_length >= SCAN_SPAN)
                link.end -= (c->position + link.end) % SCAN_SPAN;
            CLEAVE_TRY(submit_link(c, link));
        }
    }
    return c->is_continued ? send_carry(c, s->relay) : CLEAVE_OK;
}

static void narrow_to_slab(chain *c, const relay *r) {
    c->in = along(c, c->in, r->begin, r->end);
    c->out = along(c, c->out, r->begin, r->end);
    c->position += r->begin;
    c->is_continuation = r->before >= 0;
    c->is_continued = r->after >= 0;
}

/* Totals cost a second read, which is from a CPU's cache if the links are short. Elements that do
 * not fit their device would have to go there twice. */
static cleave_status submit_chain(const bundle *s, cleave_view in, cleave_view out) {
    chain c = {s, in, out, .sequences = cleave_count(in) / in.shape[s->step.axis],
               .position = s->step.position};
    if (s->relay)
        narrow_to_slab(&c, s->relay);
    int64_t row_bytes = c.sequences * number_size(s->step.in_type);
    int64_t room = s->task_bytes / (row_bytes + c.sequences * number_size(s->step.out_type));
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
static int axis_to_halve(const bundle *s, const cleave_view *in) {
    const scan_step *step = &s->step;
    int64_t sequences = cleave_count(*in) / in->shape[step->axis], axis = 0;
    while (axis < in->ndim && (axis == step->axis || in->shape[axis] == 1))
        axis++;
    if (axis == in->ndim)
        return -1;
    int64_t row_bytes = sequences * number_size(step->in_type);
    int64_t column_bytes =
        SCAN_RUN * number_size(step->out_type) + state_words(step->rule) * WORD_BYTES;
    if (sequences * column_bytes > s->task_bytes)
        return (int)axis;
    if (axis > step->axis && row_bytes < 2 * NARROWEST_STRIP_BYTES)
        return -1;
    bool devices_wait = s->devices > 1 && s->longest < (int64_t)2 * SCAN_SPAN &&
                        s->longest * row_bytes >= 2 * SMALLEST_STRIP_BYTES &&
                        cleave_count(*in) * STRIPS_PER_DEVICE * s->devices > s->count;
    bool is_enough = axis > step->axis && cleave_count(*in) * s->cores <= s->count;
    return devices_wait || (sequences * s->longest > s->most && !is_enough) ? (int)axis : -1;
}

static cleave_status submit_box(const bundle *s, cleave_view in, cleave_view out) {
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

static cleave_status find_stretches(bundle *s, cleave_view leader) {
    CLEAVE_TRY(scan_find_stretches(s->op, leader, s->step.axis, &s->stretches));
    const int first_home = s->stretches.items[0].home;
    int lowest = first_home, highest = first_home;
    cleave_devices slots = 0;
    s->longest = 0;
    for (int64_t i = 0; i < s->stretches.count; i++) {
        s->longest = max64(s->longest, s->stretches.items[i].end - s->stretches.items[i].begin);
        lowest = (int)min64(lowest, s->stretches.items[i].home);
        highest = (int)max64(highest, s->stretches.items[i].home);
        slots |= first_home == NO_HOME ? 1 : device_bit(s->stretches.items[i].home);
    }
    /* Of homes that lie too far apart for a set, an upper bound will do. */
    s->devices = highest - lowest < CLEAVE_MAX_DEVICES
                     ? __builtin_popcountll(slots)
                     : (int)min64(highest - lowest + 1, s->stretches.count);
    return CLEAVE_OK;
}

static cleave_status submit_bundles(bundle *s, cleave_view in, cleave_view out) {
    int axis = s->step.axis;
    cleave_view leader = s->step.output == GIVES_LAST ? in : out;
    for (cleave_part part = {0}; scan_next_bundle(s->op, leader, axis, &part);) {
        CLEAVE_TRY(find_stretches(s, bundle_of(leader, &part, axis)));
        s->cores = operation_concurrency(s->op, part.device);
        s->most = scan_task_elements(s->op, &s->step, &in, part.device);
        CLEAVE_TRY(submit_box(s, bundle_of(in, &part, axis), bundle_of(out, &part, axis)));
    }
    return CLEAVE_OK;
}

static cleave_status submit_own_sequences(bundle *s, section *own, const holders *h, cleave_view in,
                                          cleave_view out) {
    for (cleave_part part = {0}; holders_next_box(h, own, &out, &part);)
        CLEAVE_TRY(submit_bundles(s, tile_of(in, &part), part.view));
    return CLEAVE_OK;
}

static cleave_status submit_own_slab(bundle *s, section *own, const holders *h, cleave_view in,
                                     cleave_view out) {
    const int axis = s->step.axis;
    cleave_part slab;
    const int64_t run = holders_own_slab(h, &out, &slab);
    if (run < 0)
        return CLEAVE_OK;
    CLEAVE_TRY(scan_find_stretches(s->op, slab.view, axis, &s->stretches));
    bundle shared = *s;
    shared.relay = &(relay){own,
                            slab.begin[axis],
                            slab.end[axis],
                            run > 0 ? h->runs.items[run - 1].rank : -1,
                            run + 1 < h->runs.count ? h->runs.items[run + 1].rank : -1,
                            (int)run,
                            (int)(h->runs.count - run - 1)};
    return submit_box(&shared, in, out);
}

/* Outside the section, where all ranks get the same answers. */
static void describe_relay(bundle *s, const holders *h, const cleave_view *in) {
    const int first_home = h->runs.items[0].device;
    s->devices = (int)min64(h->parts, cleave_device_count(s->op->runtime));
    s->longest = ceil_div(in->shape[s->step.axis], s->devices);
    s->cores = operation_concurrency(s->op, first_home);
    s->most = scan_task_elements(s->op, &s->step, in, first_home);
}

/* Sections serve where no sequence leaves a rank, or all go through the ranks in order. */
static cleave_status submit_on_ranks(bundle *s, holders *h, cleave_view in, cleave_view out) {
    CLEAVE_TRY(holders_find(h, &out));
    const bool is_relay = holders_slab_axis(h) == s->step.axis;
    if (h->runs.count < 2 || (!is_relay && h->cut_axes >> s->step.axis & 1))
        return submit_bundles(s, in, out);
    if (is_relay)
        describe_relay(s, h, &in);
    const section_use uses[] = {{in, CLEAVE_IN}, {out, CLEAVE_OUT}};
    section own;
    CLEAVE_TRY(section_begin(&own, s->op->runtime,
                             &(section_plan){.name = "scan",
                                             .group = s->op->group,
                                             .leader = &out,
                                             .uses = uses,
                                             .use_count = COUNT_OF(uses)}));
    return section_end(&own, is_relay ? submit_own_slab(s, &own, h, in, out)
                                      : submit_own_sequences(s, &own, h, in, out));
}

cleave_status chains_submit(const operation *op, const scan_step *step, cleave_view in,
                            cleave_view out) {
    bundle s = {op, *step, .task_bytes = operation_task_bytes(op), .count = cleave_count(in)};
    s.step.streams = cleave_count(out) * number_size(step->out_type) > max64(cache_size(), MIB) / 2;
    holders h = {0};
    const bool takes_section =
        runtime_spans_ranks(op->runtime) && step->output != GIVES_LAST && section_can_write(&out);
    cleave_status status =
        takes_section ? submit_on_ranks(&s, &h, in, out) : submit_bundles(&s, in, out);
    holders_free(&h);
    VECTOR_FREE(&s.stretches);
    return status;
}
