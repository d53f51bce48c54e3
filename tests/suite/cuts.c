/* Launches with halos, ratios, ragged rows and cleave_over. It runs across ranks too. */
#include "tests/suite/cuts.h"

#include "scheduler/graph/array.h"
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define MOST_CELLS 4096
#define GHOSTS 3

static cleave_status stencil_cpu(const cleave_call *call) {
    const stencil *s = call->params;
    placed out = placed_of(call, 0), in = placed_of(call, 1);
    for (int d = 0; d < call->args[0].ndim; d++) {
        int64_t low, high, unused;
        stencil_reach(s->axes[d], call->begin[d], out.shape[d], in.shape[d], &low, &unused);
        stencil_reach(s->axes[d], call->end[d] - 1, out.shape[d], in.shape[d], &unused, &high);
        if (call->begin[d] != out.begin[d] || call->end[d] != out.end[d] || in.begin[d] != low ||
            in.end[d] != high)
            return cleave_fail(CLEAVE_ERR_TASK, "the windows are wrong along axis %d", d);
    }
    for (int64_t i = 0; i < call->args[0].count; i++)
        stencil_cell(&out, &in, s, i);
    return CLEAVE_OK;
}

static cleave_status sum_rows_cpu(const cleave_call *call) {
    placed sums = placed_of(call, 0), offsets = placed_of(call, 1), entries = placed_of(call, 2);
    if (offsets.begin[0] != call->begin[0] || offsets.end[0] != call->end[0] + 1 ||
        entries.begin[0] != *cell_of(&offsets, call->begin[0], 0, 0) ||
        entries.end[0] != *cell_of(&offsets, call->end[0], 0, 0))
        return cleave_fail(CLEAVE_ERR_TASK, "the windows are wrong");
    for (int64_t row = call->begin[0]; row < call->end[0]; row++)
        sum_row(&sums, &offsets, &entries, row);
    return CLEAVE_OK;
}

static const cleave_kernel stencil_kernel =
    CLEAVE_KERNEL(.name = "stencil", .cpu = stencil_cpu, .cuda = IF_CUDA(stencil_cuda));
static const cleave_kernel sum_rows_kernel =
    CLEAVE_KERNEL(.name = "sum rows", .cpu = sum_rows_cpu, .cuda = IF_CUDA(sum_rows_cuda));

#define LAUNCH(rt, function, ...)                                                                  \
    cleave_launch(rt, &CLEAVE_TASK(.kernel = &(function), CLEAVE_ARGS(__VA_ARGS__)), NULL)
#define CUT(arg, ...) cleave_cut_as(arg, &CLEAVE_CUT(__VA_ARGS__))

static bool is_across_ranks(const cleave_runtime *rt) {
    return rank_of(rt, cleave_device_count(rt) - 1) > 0;
}

static void require_one_process(const cleave_runtime *rt) {
    if (is_across_ranks(rt))
        skip();
}

/* `in` is the launched view, and `around` is that with any ghost cells. */
typedef struct problem {
    cleave_view out, in, around;
    stencil stencil;
} problem;

static cleave_status launch_stencil(const problem *p, cleave_future *after) {
    cleave_cut cut = CLEAVE_CUT();
    for (int d = 0; d < p->in.ndim; d++) {
        const stencil_axis *a = &p->stencil.axes[d];
        cut.before[d] = a->before;
        cut.after[d] = a->after;
        cut.boundaries[d] = a->boundary;
        cut.finer_along[d] = a->finer;
        cut.coarser_along[d] = a->coarser;
    }
    return cleave_launch(
        cleave_runtime_of(p->out),
        &CLEAVE_TASK(.kernel = &stencil_kernel, CLEAVE_PARAMS(p->stencil), .after = &after,
                     .after_count = after != NULL,
                     CLEAVE_ARGS(cleave_out(p->out), cleave_cut_as(cleave_in(p->in), &cut))),
        NULL);
}

static size_t size_of(cleave_view view) {
    return (size_t)cleave_count(view) * sizeof(int64_t);
}

static void write_random(cleave_view view, random_source *random) {
    static int64_t values[MOST_CELLS];
    assert_true(size_of(view) <= sizeof values);
    random_fill(random, values, size_of(view));
    OK(cleave_write(view, values, size_of(view)));
}

static int64_t length_of(const cleave_view *view, int d) {
    return d < view->ndim ? view->shape[d] : 1;
}

static int64_t value_at(const problem *p, const int64_t *around, const int64_t at[AXES]) {
    int64_t index = 0;
    for (int d = 0; d < AXES; d++) {
        int64_t n = length_of(&p->in, d), i = at[d];
        if (p->stencil.axes[d].boundary == CLEAVE_PERIODIC)
            i = (i % n + n) % n;
        index = index * length_of(&p->around, d) + i + (length_of(&p->around, d) - n) / 2;
    }
    return around[index];
}

static void check_stencil(const problem *p) {
    static int64_t around[MOST_CELLS], expected[MOST_CELLS];
    OK(cleave_read(p->around, around, size_of(p->around)));
    for (int64_t cell = 0; cell < cleave_count(p->out); cell++) {
        int64_t low[AXES], high[AXES], at[AXES], rest = cell;
        for (int d = AXES - 1; d >= 0; rest /= length_of(&p->out, d--))
            stencil_reach(p->stencil.axes[d], rest % length_of(&p->out, d), length_of(&p->out, d),
                          length_of(&p->in, d), &low[d], &high[d]);
        uint64_t hash = 1;
        for (at[0] = low[0]; at[0] < high[0]; at[0]++)
            for (at[1] = low[1]; at[1] < high[1]; at[1]++)
                for (at[2] = low[2]; at[2] < high[2]; at[2]++)
                    hash = hash * 1000003 + (uint64_t)value_at(p, around, at);
        expected[cell] = (int64_t)hash;
    }
    check_bytes(p->out, expected, size_of(p->out), __FILE__, __LINE__);
}

static cleave_view random_array(cleave_runtime *rt, random_source *r, int ndim,
                                const int64_t *shape, int64_t padding) {
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = CLEAVE_INT64, .ndim = ndim, .padding = padding,
                                          .fortran_order = random_one_in(r, 4));
    memcpy(spec.shape, shape, (size_t)ndim * sizeof *shape);
    const cleave_layout layouts[] = {{.grid_axes = ndim, .parts = random_between(r, 1, 8)},
                                     {.axis = ndim - 1, .parts = random_between(r, 1, 5)},
                                     {.block = random_between(r, 1, 3)},
                                     {.grid_axes = ndim},
                                     {.replicated = true}};
    spec.layout = layouts[random_between(r, 0, COUNT_OF(layouts) - 1)];
    return cleave_new_array(rt, &spec);
}

/* Half have only periodic and clipped axes, and padding that is mostly wide enough. */
static problem random_problem(cleave_runtime *rt, random_source *r) {
    const int ndim = (int)random_between(r, 1, AXES);
    const bool is_padded = random_one_in(r, 2);
    int64_t cells[AXES], lengths[AXES], ghosts[AXES] = {0};
    problem p;
    for (int d = 0; d < AXES; d++) {
        stencil_axis *a = &p.stencil.axes[d];
        *a = (stencil_axis){0, 0, 1, 1, CLEAVE_CLIPPED};
        if (d >= ndim)
            continue;
        int64_t ratio = random_one_in(r, 3) ? random_between(r, 2, ndim < AXES ? 3 : 2) : 1;
        int64_t shorter = random_between(r, 1, ndim < AXES ? 9 : 4);
        int64_t longer = shorter * ratio + random_between(r, 1 - ratio, ratio - 1);
        *(random_one_in(r, 2) ? &a->finer : &a->coarser) = ratio;
        cells[d] = a->finer > 1 ? shorter : longer;
        a->before = random_between(r, 0, GHOSTS + 1 - ndim);
        a->after = random_between(r, 0, GHOSTS + 1 - ndim);
        a->boundary = random_one_in(r, 2) ? CLEAVE_PERIODIC
                                          : (cleave_boundary)random_between(r, 0, 2 - is_padded);
        ghosts[d] = a->boundary == CLEAVE_GHOST_CELLS ? GHOSTS : 0;
        lengths[d] = (a->finer > 1 ? longer : shorter) + 2 * ghosts[d];
    }
    p.out = random_array(rt, r, ndim, cells, random_one_in(r, 4));
    p.around = random_array(rt, r, ndim, lengths, is_padded ? random_between(r, 1, GHOSTS) : 0);
    if (random_one_in(r, 5))
        p.around = cleave_slice(p.around, ndim - 1, CLEAVE_NONE, CLEAVE_NONE, -1);
    p.in = p.around;
    for (int d = 0; d < ndim; d++)
        p.in = cleave_range(p.in, d, ghosts[d], lengths[d] - ghosts[d]);
    return p;
}

/* The second launch follows a write to some of the input. */
static void run_random_problems(cleave_runtime *rt, uint64_t seed, int count) {
    random_source random = {seed};
    const char *rounds = getenv("CUTS_ROUNDS");
    for (int64_t i = 0; i < count * (rounds ? strtol(rounds, NULL, 10) : 1); i++) {
        CLEAVE_SCOPE();
        problem p = random_problem(rt, &random);
        write_random(p.around, &random);
        for (int pass = 0; pass < 2; pass++) {
            OK(launch_stencil(&p, NULL));
            check_stencil(&p);
            OK(submit_set(cleave_at(p.in, 0, -random_between(&random, 0, 1)), i, 0));
        }
    }
}

static void halos_and_ratios_match_a_serial_run(void **state) {
    run_random_problems(*state, 1, 40);
}

static void they_match_in_check_mode(void **state) {
    run_random_problems(restart_with(state, &CLEAVE_CONFIG(.check = 1)), 2, 8);
}

static void they_match_wherever_tasks_are_placed(void **state) {
    run_random_problems(restart_with(state, &CLEAVE_CONFIG(.policy = "random")), 3, 8);
}

/* A stencil of width 1 between two arrays with this spec. */
static problem periodic_problem(cleave_runtime *rt, cleave_array_spec spec) {
    spec.dtype = CLEAVE_INT64;
    problem p = {cleave_new_array(rt, &spec), cleave_new_array(rt, &spec)};
    p.around = p.in;
    for (int d = 0; d < AXES; d++)
        p.stencil.axes[d] = (stencil_axis){d < spec.ndim, d < spec.ndim, 1, 1, CLEAVE_PERIODIC};
    write_random(p.in, &(random_source){4});
    return p;
}

static cleave_status there_and_back(void *context) {
    const problem *p = context;
    CLEAVE_TRY(launch_stencil(p, NULL));
    return launch_stencil(&(problem){p->in, p->out, p->out, p->stencil}, NULL);
}

static void a_periodic_grid_keeps_within_a_budget(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.device_memory = 2048));
    for (int64_t padding = 0; padding <= 1; padding++) {
        problem p = periodic_problem(
            rt, CLEAVE_ARRAY(CLEAVE_SHAPE(64, 16), .layout.block = 4, .padding = padding));
        OK(launch_stencil(&p, NULL));
        check_stencil(&p);
    }
}

static void a_window_whose_copy_fits_no_device_is_made_on_the_host(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.device_memory = 4096));
    problem p = periodic_problem(rt, CLEAVE_ARRAY(CLEAVE_SHAPE(320), .layout.parts = 1));
    p.out = make_vector(rt, CLEAVE_INT64, 40, 1, NULL);
    p.stencil.axes[0].finer = 8;
    OK(launch_stencil(&p, NULL));
    check_stencil(&p);
}

/* Of 2 x 2 blocks of 6 x 6, each lacks its ring of 28 cells. */
static void only_halos_cross_between_devices_and_only_once(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.policy = "owner"));
    require_private_devices(rt, 4);
    require_one_process(rt);
    for (int64_t padding = 0; padding <= 1; padding++) {
        problem p =
            periodic_problem(rt, CLEAVE_ARRAY(CLEAVE_SHAPE(12, 12), .padding = padding,
                                              .layout = {CLEAVE_GRID(2, 2), .devices = 15}));
        OK(there_and_back(&p));
        cleave_stats before = settled_stats(rt);
        OK(there_and_back(&p));
        OK(launch_stencil(&p, NULL));
        cleave_stats after = settled_stats(rt);
        const int64_t rings = (int64_t)sizeof(int64_t) * 3 * 4 * 28;
        assert_int_equal(after.bytes_between_devices - before.bytes_between_devices, rings);
        assert_int_equal(after.bytes_to_host, before.bytes_to_host);
        assert_int_equal(after.tasks - before.tasks, 3 * 2 * 4);
        if (padding > 0)
            assert_in_range(after.bytes_within_devices - before.bytes_within_devices, 1, rings);
        OK(launch_stencil(&p, NULL));
        assert_int_equal(settled_stats(rt).bytes_between_devices, after.bytes_between_devices);
        assert_int_equal(settled_stats(rt).tasks - after.tasks, padding > 0 ? 4 : 2 * 4);
        check_stencil(&p);
    }
}

static void padding_is_filled_again_for_a_wider_halo(void **state) {
    problem p = periodic_problem(*state, CLEAVE_ARRAY(CLEAVE_SHAPE(5, 7), .padding = 2));
    OK(launch_stencil(&p, NULL));
    p.stencil.axes[1].after = 2;
    OK(launch_stencil(&p, NULL));
    check_stencil(&p);
}

static void evicting_an_array_frees_its_padding_too(void **state) {
    cleave_runtime *rt = *state;
    require_private_devices(rt, 2);
    problem p = periodic_problem(rt, CLEAVE_ARRAY(CLEAVE_SHAPE(8, 8), .padding = 1));
    OK(launch_stencil(&p, NULL));
    OK(cleave_evict(p.in, 0, NULL));
    OK(cleave_evict(p.out, 0, NULL));
    assert_int_equal(settled_stats(rt).device_bytes, 0);
    check_stencil(&p);
}

static cleave_future *submit_failure(cleave_runtime *rt, cleave_view victim) {
    cleave_future *failed;
    OK(cleave_submit(rt,
                     &CLEAVE_TASK(.kernel = &failing_kernel, CLEAVE_PARAMS("broken"),
                                  CLEAVE_ARGS(cleave_inout(victim))),
                     &failed));
    return failed;
}

static void a_failure_does_not_linger_in_the_padding(void **state) {
    cleave_runtime *rt = *state;
    problem p =
        periodic_problem(rt, CLEAVE_ARRAY(CLEAVE_SHAPE(8), .layout.parts = 4, .padding = 1));
    cleave_future *failed = submit_failure(rt, make_counting(rt, 1, 1));
    OK(launch_stencil(&p, failed));
    cleave_future_release(failed);
    FAILS(cleave_wait(rt), CLEAVE_ERR_TASK, "broken");
    OK(launch_stencil(&p, NULL));
    check_stencil(&p);

    int64_t first;
    cleave_future_release(submit_failure(rt, cleave_at(p.in, 0, -1)));
    OK(launch_stencil(&p, NULL));
    FAILS(cleave_read(cleave_at(p.out, 0, 0), &first, sizeof first), CLEAVE_ERR_TASK, "broken");
    FAILS(cleave_wait(rt), CLEAVE_ERR_TASK, "broken");
    OK(submit_set(cleave_at(p.in, 0, -1), 5, 0));
    OK(launch_stencil(&p, NULL));
    check_stencil(&p);
}

/* As if a task had failed that was to write the first cell of the padding. With `is_whole`, as if
 * there had also been no memory to note which cells it was. */
static void poison_padding(cleave_view view, bool is_whole) {
    array_object *array = array_of(&view);
    OK(cleave_wait(array->runtime));
    failure *cause = failure_capture(cleave_fail(CLEAVE_ERR_MEMORY, "no room"), 0);
    runtime_lock(array->runtime);
    store_poison(&array->store, &(region){.axes = 1, .axis = {{0, 1, 1}}}, cause);
    if (is_whole)
        failure_keep_earliest(&array->store.wholly_poisoned, cause);
    runtime_unlock(array->runtime);
    failure_release(cause);
}

static void a_failure_of_the_padding_itself_passes(void **state) {
    require_one_process(*state);
    problem p = periodic_problem(*state, CLEAVE_ARRAY(CLEAVE_SHAPE(8), .padding = 1));
    OK(launch_stencil(&p, NULL));
    poison_padding(p.in, false);
    OK(launch_stencil(&p, NULL));
    check_stencil(&p);
    poison_padding(p.in, true);
    OK(cleave_clear_failure(p.in, NULL));
    OK(launch_stencil(&p, NULL));
    check_stencil(&p);
}

static cleave_status set_in_a_child(const cleave_call *call) {
    return submit_set(*(const cleave_view *)call->params, 2, 0);
}

static void *set_on_a_thread(void *view) {
    return submit_set(*(const cleave_view *)view, 3, 0) == CLEAVE_OK ? view : NULL;
}

static void launch_and_check(const problem *p) {
    OK(launch_stencil(p, NULL));
    check_stencil(p);
}

static void padding_follows_every_way_of_writing(void **state) {
    static const cleave_kernel parent = CLEAVE_KERNEL(.name = "parent", .cpu = set_in_a_child);
    cleave_runtime *rt = *state;
    problem p = periodic_problem(rt, CLEAVE_ARRAY(CLEAVE_SHAPE(9), .padding = 1));
    cleave_view last = cleave_rows(p.in, 8, 9);
    launch_and_check(&p);

    const cleave_buffer *held;
    OK(cleave_acquire(last, CLEAVE_OUT, &held));
    *(int64_t *)held->data = 1;
    cleave_release(held);
    launch_and_check(&p);
    OK(cleave_scatter(p.in, INTEGERS(rt, 1, 8), INTEGERS(rt, 1, 7), 0, NULL));
    launch_and_check(&p);
    OK(cleave_evict(last, 0, NULL));
    launch_and_check(&p);
    if (is_across_ranks(rt))
        return;

    OK(cleave_submit(rt,
                     &CLEAVE_TASK(.kernel = &parent, .on_host = true, CLEAVE_PARAMS(last),
                                  CLEAVE_ARGS(cleave_for_children(cleave_inout(last)))),
                     NULL));
    launch_and_check(&p);
    pthread_t thread;
    void *outcome;
    assert_int_equal(pthread_create(&thread, NULL, set_on_a_thread, &last), 0);
    assert_int_equal(pthread_join(thread, &outcome), 0);
    assert_non_null(outcome);
    launch_and_check(&p);
}

static cleave_status launch_once(void *context) {
    return launch_stencil(context, NULL);
}

static void a_replay_sees_what_was_written_at_the_far_side(void **state) {
    cleave_runtime *rt = *state;
    for (int64_t padding = 0; padding <= 1; padding++) {
        problem p = periodic_problem(
            rt, CLEAVE_ARRAY(CLEAVE_SHAPE(6, 5), .layout.grid_axes = 2, .padding = padding));
        cleave_recording *recording;
        OK(launch_stencil(&p, NULL));
        OK(cleave_record(rt, launch_once, &p, &recording));
        write_random(p.in, &(random_source){5});
        OK(cleave_replay(recording, 2, NULL));
        check_stencil(&p);
        cleave_recording_destroy(recording);

        OK(cleave_record(rt, there_and_back, &p, &recording));
        OK(cleave_replay(recording, 1, NULL));
        OK(launch_stencil(&p, NULL));
        check_stencil(&p);
        cleave_recording_destroy(recording);
    }
}

/* Once on the parent's array, whose padding it may not write, and twice on one of its own. */
static cleave_status launch_children(const cleave_call *call) {
    CLEAVE_SCOPE();
    problem p = *(const problem *)call->params, own = p;
    CLEAVE_TRY(launch_stencil(&p, NULL));
    own.in = cleave_new_like(p.in, NULL);
    own.out = cleave_new_like(p.in, NULL);
    CLEAVE_TRY(cleave_assign(own.in, p.out, NULL));
    CLEAVE_TRY(launch_stencil(&own, NULL));
    CLEAVE_TRY(cleave_assign(own.in, p.in, NULL));
    CLEAVE_TRY(launch_stencil(&own, NULL));
    return cleave_add(&p.out, p.out, own.out, NULL);
}

static void a_kernel_can_launch_with_periodic_halos(void **state) {
    static const cleave_kernel parent = CLEAVE_KERNEL(.name = "parent", .cpu = launch_children);
    cleave_runtime *rt = *state;
    problem p = periodic_problem(rt, CLEAVE_ARRAY(CLEAVE_SHAPE(6, 5), .padding = 1));
    OK(cleave_submit(rt,
                     &CLEAVE_TASK(.kernel = &parent, .on_host = true, CLEAVE_PARAMS(p),
                                  CLEAVE_ARGS(cleave_for_children(cleave_out(p.out)),
                                              cleave_for_children(cleave_in(p.in)))),
                     NULL));
    problem once = p;
    once.out = cleave_new_like(p.out, NULL);
    OK(launch_stencil(&once, NULL));
    OK(cleave_subtract(&p.out, p.out, once.out, NULL));
    check_stencil(&p);
}

/* Adds each position of the leader to the cell of argument 1 that it falls in. */
static cleave_status bin_positions(const cleave_call *call) {
    placed bins = placed_of(call, 1);
    if (call->args[0].data || call->args[0].count != 0 || call->windows[0].shape[0] != 10 ||
        call->windows[0].begin[0] != call->begin[0])
        return cleave_fail(CLEAVE_ERR_TASK, "the leader is described wrongly");
    for (int64_t i = call->begin[0]; i < call->end[0]; i++)
        *cell_of(&bins, i / ceil_div(10, bins.shape[0]), 0, 0) += i;
    return CLEAVE_OK;
}

static const cleave_kernel bin_kernel = CLEAVE_KERNEL(.name = "bin", .cpu = bin_positions);

static void tasks_never_share_a_coarser_cell_that_they_write(void **state) {
    cleave_runtime *rt = *state;
    for (int64_t parts = 1; parts <= 10; parts += 3) {
        cleave_view bins = INTEGERS(rt, 2, 0, 0, 0, 0);
        OK(LAUNCH(rt, bin_kernel, cleave_over(make_vector(rt, CLEAVE_INT8, 10, parts, NULL)),
                  CUT(cleave_inout(bins), .coarser = 3)));
        HOLDS(bins, int64_t, 3, 12, 21, 9);
    }
}

static void a_leader_by_shape_takes_no_memory_and_orders_nothing(void **state) {
    cleave_runtime *rt = *state;
    cleave_view huge = make_vector(rt, CLEAVE_INT64, (int64_t)1 << 40, 4, NULL);
    OK(LAUNCH(rt, idle_kernel, cleave_over(huge)));
    cleave_stats stats = settled_stats(rt);
    assert_int_equal(stats.bytes_to_device, 0);
    if (!is_across_ranks(rt))
        assert_int_equal(stats.tasks, 4);

    cleave_view cells = make_counting(rt, 10, 3), total = INTEGERS(rt, 1, 100);
    const cleave_buffer *held;
    OK(cleave_acquire(cells, CLEAVE_INOUT, &held));
    OK(LAUNCH(rt, bin_kernel, cleave_over(cells),
              CUT(cleave_accumulate(total, CLEAVE_SUM), .halo = 0)));
    HOLDS(total, int64_t, 145);
    cleave_release(held);
}

static cleave_status expect_no_position(const cleave_call *call) {
    return call->begin || call->end || call->windows ? CLEAVE_ERR_TASK : CLEAVE_OK;
}

/* More arguments than a call has room for on the stack. */
static cleave_status expect_whole_windows(const cleave_call *call) {
    for (int i = 1; i < call->arg_count; i++)
        if (call->windows[i].begin[0] != 0 || call->windows[i].shape[0] != call->args[i].count)
            return cleave_fail(CLEAVE_ERR_TASK, "window %d is wrong", i);
    return call->begin[0] == 2 * call->part ? CLEAVE_OK : CLEAVE_ERR_TASK;
}

static void only_a_launch_has_positions(void **state) {
    static const cleave_kernel plain = CLEAVE_KERNEL(.cpu = expect_no_position);
    static const cleave_kernel launched = CLEAVE_KERNEL(.cpu = expect_whole_windows);
    cleave_runtime *rt = *state;
    cleave_view x = make_counting(rt, 12, 6);
    OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &plain, CLEAVE_ARGS(cleave_in(x))), NULL));
    cleave_arg args[12] = {cleave_cut_as(cleave_in(x), NULL), cleave_scratch(24)};
    const cleave_cut whole = CLEAVE_CUT(.whole = true);
    for (int i = 2; i < COUNT_OF(args); i++)
        args[i] = cleave_cut_as(cleave_in(cleave_rows(x, 1, i)), &whole);
    OK(cleave_launch(rt, &CLEAVE_TASK(.kernel = &launched, .args = args, .arg_count = 12), NULL));
    OK(cleave_wait(rt));
}

typedef struct matrix {
    cleave_view sums, offsets, entries;
} matrix;

static cleave_status launch_rows(void *context) {
    const matrix *m = context;
    return LAUNCH(cleave_runtime_of(m->sums), sum_rows_kernel, cleave_out(m->sums),
                  CUT(cleave_in(m->offsets), .is_offsets = true),
                  CUT(cleave_inout(m->entries), .offsets = &m->offsets));
}

/* The first entry and the last are in no row, and the middle rows are empty. */
static matrix make_matrix(cleave_runtime *rt, int64_t parts) {
    return (matrix){make_vector(rt, CLEAVE_INT64, 6, parts, NULL),
                    INTEGERS(rt, 2, 1, 3, 7, 7, 7, 8, 11), make_counting(rt, 12, 3)};
}

static void ragged_rows_get_their_own_entries(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.check = 1));
    for (int64_t parts = 1; parts <= 6; parts++) {
        matrix m = make_matrix(rt, parts);
        OK(launch_rows(&m));
        HOLDS(m.sums, int64_t, 3, 18, 0, 0, 7, 27);
        HOLDS(m.entries, int64_t, 0, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 11);
        OK(cleave_write(m.offsets, (int64_t[]){0, 0, 1, 2, 4, 12, 12}, 7 * sizeof(int64_t)));
        OK(launch_rows(&m));
        HOLDS(m.sums, int64_t, 0, 0, 2, 7, 67, 0);
    }
}

static void a_second_ragged_launch_moves_nothing(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.policy = "owner"));
    matrix m = make_matrix(rt, 3);
    OK(cleave_add(&m.offsets, m.offsets, cleave_int(0), NULL));
    OK(launch_rows(&m));
    cleave_stats before = settled_stats(rt);
    OK(launch_rows(&m));
    cleave_stats after = settled_stats(rt);
    assert_int_equal(after.bytes_to_host, before.bytes_to_host);
    assert_int_equal(after.bytes_to_device, before.bytes_to_device);
    assert_int_equal(after.bytes_between_devices, before.bytes_between_devices);
    assert_int_equal(after.bytes_between_ranks, before.bytes_between_ranks);
    HOLDS(m.sums, int64_t, 5, 22, 0, 0, 8, 30);
}

static cleave_status shift_offsets_then_launch(void *context) {
    matrix *m = context;
    CLEAVE_TRY(cleave_add(&m->offsets, m->offsets, cleave_int(0), NULL));
    return launch_rows(m);
}

static void a_ragged_launch_is_replayed_while_its_cuts_hold(void **state) {
    cleave_runtime *rt = *state;
    matrix m = make_matrix(rt, 3);
    cleave_recording *recording, *refused;
    OK(cleave_record(rt, launch_rows, &m, &recording));
    OK(cleave_replay(recording, 1, NULL));
    HOLDS(m.sums, int64_t, 5, 22, 0, 0, 8, 30);
    OK(submit_set(cleave_at(m.offsets, 0, 1), 2, 0));
    OK(cleave_replay(recording, 1, NULL));
    HOLDS(m.sums, int64_t, 3, 30, 0, 0, 9, 33);
    OK(submit_set(cleave_at(m.offsets, 0, 2), 6, 0));
    FAILS(cleave_replay(recording, 1, NULL), CLEAVE_ERR_INVALID, "record it again");
    cleave_recording_destroy(recording);
    FAILS(cleave_record(rt, shift_offsets_then_launch, &m, &refused), CLEAVE_ERR_UNSUPPORTED,
          "whose offsets cut");
}

static cleave_status launch_rows_as_children(const cleave_call *call) {
    matrix m = *(const matrix *)call->params;
    return launch_rows(&m);
}

static void a_kernel_cannot_wait_for_offsets(void **state) {
    static const cleave_kernel parent = CLEAVE_KERNEL(.cpu = launch_rows_as_children);
    cleave_runtime *rt = *state;
    matrix m = make_matrix(rt, 3);
    OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &parent, .on_host = true, CLEAVE_PARAMS(m)), NULL));
    FAILS(cleave_wait(rt), CLEAVE_ERR_UNSUPPORTED, "pass it whole");
}

#define REFUSED(status, text, arg)                                                                 \
    FAILS(LAUNCH(rt, idle_kernel, cleave_inout(x), arg), CLEAVE_ERR_##status, text)

static void bad_halos_and_ratios_are_refused(void **state) {
    cleave_runtime *rt = *state;
    cleave_view both = make_counting(rt, 16, 2), x = cleave_rows(both, 0, 8);
    cleave_view y = make_counting(rt, 8, 2);
    cleave_arg in = cleave_in(y);
    REFUSED(INVALID, "argument 1: its halo is negative", CUT(in, .halo = -1));
    REFUSED(INVALID, "negative along axis 0", CUT(in, .after = {-1}));
    REFUSED(INVALID, "names axis 1", CUT(in, .before = {1, 1}));
    REFUSED(INVALID, "no kind of boundary", CUT(in, .halo = 1, .boundary = (cleave_boundary)3));
    REFUSED(INVALID, "only an input", CUT(cleave_out(y), .before = {1}));
    REFUSED(INVALID, "only an input", CUT(in, .whole = true, .halo = 1));
    REFUSED(INVALID, "not both", CUT(in, .finer = 2, .coarser = 2));
    REFUSED(INVALID, "not both", CUT(in, .coarser = -2));
    REFUSED(INVALID, "does not match its ratio", CUT(in, .finer = 2));
    REFUSED(INVALID, "does not match its ratio", CUT(in, .coarser = INT64_MAX));
    REFUSED(INVALID, "only one of", CUT(cleave_shared(in), .finer = 2));
    REFUSED(INVALID, "size member", cleave_cut_as(in, &(cleave_cut){.halo = 1}));
    REFUSED(INVALID, "overlap", CUT(cleave_in(x), .halo = 1, .boundary = CLEAVE_PERIODIC));
    REFUSED(
        INVALID, "overlap",
        CUT(cleave_in(cleave_rows(both, 8, 16)), .before = {1}, .boundary = CLEAVE_GHOST_CELLS));
    REFUSED(INDEX, "reaches outside", CUT(in, .after = {1}, .boundary = CLEAVE_GHOST_CELLS));
    REFUSED(INDEX, "reaches outside", CUT(in, .halo = INT64_MAX, .boundary = CLEAVE_GHOST_CELLS));
    REFUSED(UNSUPPORTED, "periodic",
            CUT(cleave_for_children(in), .halo = 1, .boundary = CLEAVE_PERIODIC));
    assert_int_not_equal(LAUNCH(rt, idle_kernel, cleave_inout(x),
                                CUT(in, .halo = INT64_MAX, .boundary = CLEAVE_PERIODIC)),
                         CLEAVE_OK);
    FAILS(LAUNCH(rt, idle_kernel, CUT(cleave_out(x), .finer = 2)), CLEAVE_ERR_INVALID,
          "cleave_over makes one");
    FAILS(LAUNCH(rt, idle_kernel, cleave_over(x), cleave_over(y)), CLEAVE_ERR_INVALID, "only one");
    FAILS(cleave_submit(rt, &CLEAVE_TASK(.kernel = &idle_kernel, CLEAVE_ARGS(CUT(in, .halo = 1))),
                        NULL),
          CLEAVE_ERR_INVALID, "only for cleave_launch");
    FAILS(
        cleave_submit(rt, &CLEAVE_TASK(.kernel = &idle_kernel, CLEAVE_ARGS(cleave_over(y))), NULL),
        CLEAVE_ERR_INVALID, "only for cleave_launch");
    OK(LAUNCH(rt, idle_kernel, cleave_inout(x), CUT(in, .halo = INT64_MAX, .after = {INT64_MAX})));
}

static void ghost_cells_are_neither_padding_nor_the_next_row(void **state) {
    cleave_runtime *rt = *state;
    cleave_view x = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(2, 4));
    cleave_view grid = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(4, 4));
    cleave_view padded = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(2, 4), .padding = 1);
    const cleave_cut ghosts = CLEAVE_CUT(.halo = 1, .boundary = CLEAVE_GHOST_CELLS);
    REFUSED(INDEX, "reaches outside", cleave_cut_as(cleave_in(cleave_rows(grid, 1, 3)), &ghosts));
    REFUSED(INDEX, "reaches outside", cleave_cut_as(cleave_in(padded), &ghosts));
    cleave_view flat = cleave_reshape(grid, 1, (int64_t[]){16});
    x = make_counting(rt, 14, 2);
    OK(CLEAVE_FILL(grid, 1, NULL));
    OK(LAUNCH(rt, idle_kernel, cleave_inout(x),
              cleave_cut_as(cleave_in(cleave_rows(flat, 1, 15)), &ghosts)));
    REFUSED(INDEX, "reaches outside", cleave_cut_as(cleave_in(cleave_rows(flat, 2, 16)), &ghosts));
}

static void bad_offsets_are_refused(void **state) {
    cleave_runtime *rt = *state;
    cleave_view x = make_counting(rt, 2, 2), entries = make_counting(rt, 5, 1);
    cleave_view good = make_vector(rt, CLEAVE_UINT16, 3, 1, (uint16_t[]){0, 2, 5});
    cleave_view falling = INTEGERS(rt, 1, 0, 4, 3), long_ = INTEGERS(rt, 1, 0, 4, 6);
    cleave_view negative = make_vector(rt, CLEAVE_INT32, 3, 1, (int32_t[]){-1, 2, 5});
    cleave_view floats = make_vector(rt, CLEAVE_FLOAT64, 3, 1, NULL), none = {0};
    cleave_arg in = cleave_in(entries);
    OK(LAUNCH(rt, idle_kernel, cleave_inout(x), CUT(in, .offsets = &good)));
    REFUSED(INDEX, "is 3, but must lie between 4 and 5", CUT(in, .offsets = &falling));
    REFUSED(INDEX, "is 6, but", CUT(in, .offsets = &long_));
    REFUSED(INDEX, "is -1, but", CUT(in, .offsets = &negative));
    REFUSED(INVALID, "must be integers", CUT(in, .offsets = &floats));
    REFUSED(INVALID, "one more than the leader's 2 rows", CUT(in, .offsets = &entries));
    REFUSED(INVALID, "argument 1", CUT(in, .offsets = &none));
    REFUSED(INVALID, "only one of", CUT(in, .offsets = &good, .halo = 1));
    REFUSED(INVALID, "one more than the rows", CUT(in, .is_offsets = true));
    REFUSED(INVALID, "only be an input", CUT(cleave_out(good), .is_offsets = true));
    x = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(2, 2), .layout = {CLEAVE_GRID(2, 2)});
    OK(CLEAVE_FILL(x, 0, NULL));
    OK(LAUNCH(rt, idle_kernel, cleave_inout(x), CUT(in, .offsets = &good)));
    REFUSED(INVALID, "along axis 1", CUT(cleave_inout(entries), .offsets = &good));
}

SUITE_MAIN(SUITE_TEST(halos_and_ratios_match_a_serial_run), SUITE_TEST(they_match_in_check_mode),
           SUITE_TEST(they_match_wherever_tasks_are_placed),
           SUITE_TEST(a_periodic_grid_keeps_within_a_budget),
           SUITE_TEST(a_window_whose_copy_fits_no_device_is_made_on_the_host),
           SUITE_TEST(only_halos_cross_between_devices_and_only_once),
           SUITE_TEST(padding_is_filled_again_for_a_wider_halo),
           SUITE_TEST(evicting_an_array_frees_its_padding_too),
           SUITE_TEST(a_failure_does_not_linger_in_the_padding),
           SUITE_TEST(a_failure_of_the_padding_itself_passes),
           SUITE_TEST(padding_follows_every_way_of_writing),
           SUITE_TEST(a_replay_sees_what_was_written_at_the_far_side),
           SUITE_TEST(a_kernel_can_launch_with_periodic_halos),
           SUITE_TEST(tasks_never_share_a_coarser_cell_that_they_write),
           SUITE_TEST(a_leader_by_shape_takes_no_memory_and_orders_nothing),
           SUITE_TEST(only_a_launch_has_positions), SUITE_TEST(ragged_rows_get_their_own_entries),
           SUITE_TEST(a_second_ragged_launch_moves_nothing),
           SUITE_TEST(a_ragged_launch_is_replayed_while_its_cuts_hold),
           SUITE_TEST(a_kernel_cannot_wait_for_offsets),
           SUITE_TEST(bad_halos_and_ratios_are_refused),
           SUITE_TEST(ghost_cells_are_neither_padding_nor_the_next_row),
           SUITE_TEST(bad_offsets_are_refused))
