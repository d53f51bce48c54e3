/* A task has three steps in a row: its submission, its beginning and its end. Its work, and that of
 * its members, goes between the last two. */
#include "scheduler/graph/dry/log.h"

#include "core/float_mode.h"
#include "core/host_time.h"
#include "scheduler/graph/dry/history.h"
#include "scheduler/graph/dry/mirror.h"
#include "scheduler/graph/dry/work.h"
#include "scheduler/graph/dry_run.h"

/* A program that never waits is simulated in stretches of about this many steps. */
#define MOST_STEPS (1 << 20)

enum {
    SUBMISSION,
    BEGINNING,
    END
};

static dry_log *log_of(const task *t) {
    return &t->runtime->dry_run->log;
}

static void order(dry_log *log, step_number earlier, step_number later) {
    simulation_order(&log->simulation, earlier, later, AFTER_END);
}

static step_number add_after(dry_log *log, step_number earlier, step_work work) {
    step_number step = simulation_add(&log->simulation, work);
    order(log, earlier, step);
    return step;
}

/* A step that has been simulated has ended before any that is in the log. */
static step_number step_named(const dry_log *log, int64_t lasting) {
    bool is_in_log = lasting >= log->first && lasting - log->first < log->simulation.steps.count;
    return is_in_log ? (step_number)(lasting - log->first) : NO_SIMULATED_STEP;
}

static step_number step_of(const dry_log *log, const task *t, int which) {
    return t->dry_step >= log->first ? step_named(log, t->dry_step + which) : NO_SIMULATED_STEP;
}

static void add_task(dry_log *log, task *t, step_number after, step_work submission) {
    t->dry_step = log->first + log->simulation.steps.count;
    step_number submitted = add_after(log, after, submission);
    add_after(log, add_after(log, submitted, (step_work){0}), (step_work){0});
}

/* For a task that is about to get work, and that may have been submitted in an earlier stretch. */
static dry_log *log_holding(task *t) {
    dry_log *log = log_of(t);
    if (t->dry_step < log->first)
        add_task(log, t, NO_SIMULATED_STEP, (step_work){0});
    return log;
}

void dry_log_place_next_message(cleave_runtime *rt, message_place place) {
    if (!rt->dry_run)
        return;
    if (place.pattern == PATTERN_CHAIN)
        dry_run_assume(rt,
                       "In a chain of ranks, each of the others spends only a launch and a copy "
                       "on each device before it passes the values on.");
    runtime_lock(rt);
    rt->dry_run->log.next_message = place;
    runtime_unlock(rt);
}

static void note_writer(task *t) {
    for (int i = 0; i < t->arg_count && t->action == TASK_KERNEL; i++) {
        dry_array *a = dry_array_of(array_of_store(t->needs[i].store));
        if (a && t->args[i].access != ACCESS_READ && t->needs[i].writes)
            a->last_writer = t->dry_step + END;
    }
}

/* The values are computed when this rank computes its own part of the array. Without one, a
 * broadcast follows what it last helped to gather. */
static void follow_source(dry_run *dry, task *t, message_place place) {
    dry_log *log = &dry->log;
    const bool is_broadcast = place.pattern == PATTERN_BROADCAST;
    const int64_t otherwise = is_broadcast ? log->passed_on : 0;
    int64_t relayed = 0;
    for (const need *n = t->needs; n < t->needs + t->arg_count && is_broadcast; n++)
        if (n->slice->region)
            relayed += region_volume(n->slice->region) * n->store->geometry.cell_size;
    step_number hops = add_after(log, step_of(log, t, SUBMISSION),
                                 work_of_hops(dry, place.pattern, place.hops_before, relayed));
    for (int i = 0; i < t->arg_count; i++) {
        const dry_array *a = dry_array_of(array_of_store(t->needs[i].store));
        order(log, step_named(log, a && a->last_writer ? a->last_writer : otherwise), hops);
    }
    order(log, hops, step_of(log, t, BEGINNING));
}

/* Adds what the other ranks do before a receive, or after a send. */
static void log_other_ranks(dry_run *dry, task *t) {
    dry_log *log = &dry->log;
    const message_place place = log->next_message;
    log->next_message = (message_place){0};
    if (t->traits.receives)
        follow_source(dry, t, place);
    else if (place.pattern == PATTERN_GATHER || place.pattern == PATTERN_CHAIN)
        log->passed_on =
            log->first + add_after(log, step_of(log, t, END),
                                   work_of_hops(dry, place.pattern, place.hops_after, 0));
}

void dry_log_submitted(task *t) {
    USE_STANDARD_FLOAT_MODE();
    dry_run *dry = t->runtime->dry_run;
    dry_log *log = &dry->log;
    if (log->simulation.steps.count >= MOST_STEPS)
        dry_log_settle(t->runtime);
    const task *submitter = t->driver ? t->owner : t->parent;
    step_work submission = work_of_submission(dry);
    if (dry->machine.measures_submission && !submitter)
        submission.seconds = (double)host_time_since_asked() * 1e-9;
    add_task(log, t, submitter ? step_of(log, submitter, BEGINNING) : log->thread, submission);
    if (!submitter)
        log->thread = step_of(log, t, SUBMISSION);
    for (int64_t i = 0; i < t->after.count; i++)
        order(log, step_of(log, t->after.items[i].task, END), step_of(log, t, BEGINNING));
    if (t->owner) {
        order(log, step_of(log, t->owner, BEGINNING), step_of(log, t, BEGINNING));
        order(log, step_of(log, t, END), step_of(log, t->owner, END));
    }
    if (t->traits.receives || t->traits.sends)
        log_other_ranks(dry, t);
    else
        note_writer(t);
    mirror_note_submission(log, step_of(log, t, SUBMISSION));
}

void dry_log_attempt(task *t) {
    log_holding(t)->attempted = t;
}

/* Adds the two behind `start`, and `end` behind them. */
static void add_pair(dry_log *log, work_pair work, step_number start, step_number end) {
    step_number first = add_after(log, start, work.first);
    order(log, first, end);
    if (work.second.servers == 0)
        return;
    step_number second = simulation_add(&log->simulation, work.second);
    simulation_order(&log->simulation, first, second, AFTER_START);
    order(log, second, end);
}

static bool is_another_call(dry_log *log, const fence *done) {
    uint64_t stream = done->gpu_stream ? done->gpu_stream->id : 0;
    bool is_same = log->last_copy.stream == stream && log->last_copy.sequence == done->sequence;
    log->last_copy.stream = stream;
    log->last_copy.sequence = done->sequence;
    return !is_same;
}

/* A broadcast is passed on from GPU to GPU, so its source sends it only once. */
static void log_move(coherence_observer *observer, const move *m, fence *done) {
    dry_run *dry = CONTAINER_OF(observer, dry_run, log.observer);
    dry_log *log = &dry->log;
    USE_STANDARD_FLOAT_MODE();
    DISCOUNT_HOST_TIME();
    const dry_access read = {m->to->store, &m->region, instance_device(m->from), false};
    const dry_access written = {m->to->store, &m->region, instance_device(m->to), true};
    const instance *on_host = device_is_gpu(written.device) ? m->from : m->to;
    work_pair work =
        work_of_copy(dry, written.device, read.device,
                     region_volume(&m->region) * read.store->geometry.cell_size,
                     on_host->host_memory != CLEAVE_HOST_PAGEABLE, is_another_call(log, done));
    if (m->fan_out == 0 && log->broadcast_left > 0)
        work.second = (step_work){0};
    log->broadcast_left = (int)max64(m->fan_out > 0 ? m->fan_out : log->broadcast_left, 1) - 1;

    step_number start = add_after(log, step_of(log, log->attempted, SUBMISSION), (step_work){0});
    step_number end = simulation_add(&log->simulation, (step_work){0});
    history_follow(log, read, start);
    history_follow(log, written, start);
    add_pair(log, work, start, end);
    history_note(log, read, end);
    history_note(log, written, end);
    order(log, end, step_of(log, log->attempted, BEGINNING));
}

void dry_log_open(cleave_runtime *rt) {
    dry_log *log = &rt->dry_run->log;
    log->observer.moved = log_move;
    rt->coherence.dry_observer = &log->observer;
}

/* The task begins behind what conflicts with its accesses, and those end with the step. */
static void log_accesses(dry_log *log, const task *t, step_number end) {
    for (int pass = 0; pass < 2; pass++) {
        for (const need *n = t->needs; n < t->needs + t->arg_count; n++) {
            const dry_access access = {n->store, n->slice->region, n->device, n->writes};
            if (!(n->reads || n->writes) || t->args[n - t->needs].is_scratch)
                continue;
            if (pass == 0)
                history_follow(log, access, step_of(log, t, BEGINNING));
            else
                history_note(log, access, end);
        }
    }
}

static void note_source(const task *t, kernel_source source) {
    static const char *const sentences[] = {
        [FROM_DESCRIPTION] = "The kernels that the machine's description names run at its rates.",
        [FROM_MODEL] = "Kernels that have a performance model take the time that it records.",
        [FROM_HINT] = NULL,
        [FROM_BYTES] = "Kernels without a model or a rate read and write their arguments once, at "
                       "the memory's bandwidth."};
    dry_log *log = log_of(t);
    if (sentences[source] && !(log->sources_noted >> source & 1))
        dry_run_assume(t->runtime, sentences[source]);
    log->sources_noted |= 1u << source;
}

void dry_log_kernel(task *t, const cleave_call *call) {
    if (t->traits.sends || t->traits.receives)
        return;
    USE_STANDARD_FLOAT_MODE();
    DISCOUNT_HOST_TIME();
    const dry_run *dry = t->runtime->dry_run;
    dry_log *log = log_holding(t);
    const kernel_time time = work_time_kernel(dry, t, call);
    step_number start = step_of(log, t, BEGINNING);
    step_number done = simulation_add(&log->simulation, (step_work){0});
    if (!time.gpus)
        add_pair(log, (work_pair){work_on_cpu(dry, time.seconds)}, start, done);
    for (uint64_t rest = time.gpus; rest; rest &= rest - 1)
        add_pair(log, work_on_gpu(&time, lowest_bit(rest)), start, done);
    order(log, done, step_of(log, t, END));
    log_accesses(log, t, done);
    note_source(t, time.source);
}

/* What a message has in one memory, and the steps between which it travels. */
typedef struct logged_piece {
    bool is_send, is_staged;
    int64_t bytes;
    step_number start, end;
} logged_piece;

/* A staged message is cut into parcels, so its copy and its way over the wire overlap. */
static step_number add_wire(dry_log *log, const task *t, const device *d, logged_piece piece) {
    const dry_run *dry = t->runtime->dry_run;
    const device *host = t->runtime->machine.host;
    work_pair work = {work_on_wire(dry, d, piece.bytes, piece.is_send)};
    if (piece.is_staged && d != host)
        work.second = work_of_copy(dry, piece.is_send ? host : d, piece.is_send ? d : host,
                                   piece.bytes, true, true)
                          .first;
    else if (piece.is_staged)
        work.second = work_on_cpu(dry, (double)piece.bytes / dry->machine.core_bandwidth);
    step_number wire = (step_number)log->simulation.steps.count;
    add_pair(log, work, piece.start, piece.end);
    return wire;
}

void dry_log_message(task *t, bool is_send, bool is_staged, int64_t bytes) {
    USE_STANDARD_FLOAT_MODE();
    DISCOUNT_HOST_TIME();
    dry_log *log = log_holding(t);
    const step_work posting = work_of_posting(t->runtime->dry_run), nothing = {0};
    logged_piece piece = {.is_send = is_send, .is_staged = is_staged};
    piece.start = add_after(log, step_of(log, t, BEGINNING), is_send ? posting : nothing);
    piece.end = simulation_add(&log->simulation, is_send ? nothing : posting);
    step_number first_wire = NO_SIMULATED_STEP;
    for (int i = 0; i < max64(t->arg_count, 1); i++) {
        const device *d = t->arg_count > 0 ? t->needs[i].device : t->runtime->machine.host;
        const need *n = &t->needs[i];
        if (t->arg_count > 0 && n->slice->region)
            piece.bytes += region_volume(n->slice->region) * n->store->geometry.cell_size;
        if (i + 1 < t->arg_count && n[1].device == d)
            continue;
        step_number wire = add_wire(log, t, d, piece);
        first_wire = first_wire < 0 ? wire : first_wire;
        piece.bytes = 0;
    }
    order(log, piece.end, step_of(log, t, END));
    log_accesses(log, t, piece.end);
    mirror_note_message(log, step_of(log, t, SUBMISSION), is_send ? first_wire : piece.start,
                        is_send, bytes);
}

/* Each GPU's card brings in a share, and its link to the others all the rest. A vote goes up a tree
 * and down again. */
void dry_log_broadcast(task *t, const need *needs, int count, int votes) {
    USE_STANDARD_FLOAT_MODE();
    const dry_run *dry = t->runtime->dry_run;
    dry_log *log = log_holding(t);
    const int64_t bytes = region_volume(needs->slice->region) * needs->store->geometry.cell_size;
    step_work voting = work_of_collective(dry, 0);
    voting.latency *= 2 * votes + 1;
    step_number start = add_after(log, step_of(log, t, BEGINNING), voting);
    step_number end = simulation_add(&log->simulation, (step_work){0});
    for (const need *n = needs; n < needs + count; n++) {
        const dry_access access = {n->store, n->slice->region, n->device, true};
        work_pair work = {work_on_wire(dry, n->device, bytes / count, false)};
        if (count > 1)
            work.second = work_of_copy(dry, n->device, needs[n == needs].device,
                                       bytes - bytes / count, true, true)
                              .first;
        history_follow(log, access, step_of(log, t, BEGINNING));
        add_pair(log, work, start, end);
        history_note(log, access, end);
    }
    order(log, end, step_of(log, t, END));
}

/* What the thread has done while it waited is no part of the next submission. */
static void thread_has_awaited(dry_log *log, step_number step) {
    log->thread = add_after(log, log->thread, (step_work){0});
    order(log, step, log->thread);
    (void)host_time_since_asked();
}

void dry_log_granted(task *t) {
    dry_log *log = log_holding(t);
    log_accesses(log, t, step_of(log, t, END));
    thread_has_awaited(log, step_of(log, t, BEGINNING));
}

void dry_log_released(task *t) {
    dry_log *log = log_of(t);
    order(log, log->thread, step_of(log, t, END));
}

void dry_log_awaited(const task *t) {
    dry_log *log = log_of(t);
    thread_has_awaited(log, step_of(log, t, END));
}

void dry_log_collective(cleave_runtime *rt, int64_t bytes) {
    USE_STANDARD_FLOAT_MODE();
    runtime_lock(rt);
    dry_log *log = &rt->dry_run->log;
    log->thread = add_after(log, log->thread, work_of_collective(rt->dry_run, bytes));
    runtime_unlock(rt);
}

void dry_log_settle(cleave_runtime *rt) {
    dry_log *log = &rt->dry_run->log;
    USE_STANDARD_FLOAT_MODE();
    (void)host_time_since_asked();
    DISCOUNT_HOST_TIME();
    mirror_messages(log);
    log->first += log->simulation.steps.count;
    log->thread = NO_SIMULATED_STEP;
    simulation_run(&log->simulation, log->seconds);
}
