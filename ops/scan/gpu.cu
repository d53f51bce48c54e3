/* The GPU kernels of a scan. A thread block waits for earlier ones, so they run only as PTX. */
#include "ops/scan/tile.cuh"

namespace {

/* Replaces the thread's run by its results. `s` is the state at the run's start. */
template <typename Rule>
__device__ void scan_run(const tile<Rule> &t, scan_state s) {
    const scan_rule r = t.r;
    const int first = t.slot(t.own_sequence(), t.own_run() * SCAN_RUN);
    const bool is_exclusive = t.plan.job.step.output == GIVES_EXCLUSIVE;
    scan_value last = state_value(r, &s);
#pragma unroll 4
    for (int i = 0; i < t.plan.walk.run_length; i++) {
        const scan_value before = last, element = t.element(first + i);
        s.level[0] = scan_add(r, s.level[0], element);
        last = rule_rounds(r) ? state_value(r, &s) : scan_join(r, last, element);
        t.set_element(first + i, unscale(r, is_exclusive ? before : last));
    }
    if (is_exclusive && t.start == 0 && t.own_run() == 0)
        t.set_element(first, result_of_nothing(r));
}

template <typename Rule>
__device__ void finish(const tile<Rule> &t, const scan_state &s) {
    const scan_job &job = t.plan.job;
    int64_t at[LOOP_OPERANDS];
    t.locate(t.own_sequence(), at);
    finish_sequence(t.r, &job, at, &s);
    if (job.step.output == GIVES_LAST)
        with_element_type<Rule::wide>(job.step.out_type, [&](auto element) {
            element_store(t.r, element.type, job.data[SCAN_OUT] + at[SCAN_OUT],
                          unscale(t.r, state_value(t.r, &s)));
        });
}

/* Chains take turns, so that the tiles in flight are spread over them. */
template <typename Rule>
__global__ void __launch_bounds__(Rule::threads)
    scan_tiles(const __grid_constant__ tile_plan plan) {
    __shared__ tile_memory<Rule> memory;
    const unsigned chains = unsigned(plan.grid.chains);
    const tile<Rule> t(plan, memory, blockIdx.x % chains, blockIdx.x / chains);
    const scan_step &step = plan.job.step;
    const scan_rule r = t.r;
    const int run = t.own_run(), first_run = t.begin / SCAN_RUN;
    const bool is_used = t.own_sequence() < t.sequences, is_last = t.number == plan.grid.tiles - 1;

    scan_state s = state_of_nothing(r);
    if (t.number == 0 && step.reads_carry && is_used) {
        int64_t at[LOOP_OPERANDS];
        t.locate(t.own_sequence(), at);
        s = state_load(r, plan.job.data[SCAN_CARRY] + at[SCAN_CARRY], plan.job.stride[SCAN_CARRY]);
    }
    t.load();
    /* A carry's lowest levels belong to the run and the group in which the task begins. */
    const scan_value opening = run == first_run ? s.level[LEVEL_OF_ELEMENTS] : scan_identity(r);
    scan_value total = opening, before = scan_identity(r);
    if (run / SCAN_RADIX == first_run / SCAN_RADIX)
        before = s.level[LEVEL_OF_RUNS];
    t.add_up(total, before);
    if (t.number > 0) {
        if (!is_last)
            t.publish_totals();
        t.look_back();
        s = t.state_at_start(t.own_sequence());
    }
#pragma unroll 2
    for (int group = (t.thread - run) / SCAN_RADIX;
         group < (t.thread - run % SCAN_RADIX) / SCAN_RADIX; group++)
        s.level[LEVEL_OF_GROUPS] = scan_combine(r, s.level[LEVEL_OF_GROUPS], t.group_total(group));
    s.level[LEVEL_OF_RUNS] = before;
    if (run == (t.end - 1) / SCAN_RUN) {
        scan_state after = s;
        after.level[LEVEL_OF_ELEMENTS] = total;
        state_close(r, &after, LEVEL_OF_ELEMENTS, t.start + t.end);
        if (!is_last)
            t.publish_state(t.own_sequence(), after);
        else if (is_used && (step.writes_carry || step.output > GIVES_EXCLUSIVE))
            finish(t, after);
    }
    if (!is_last)
        t.announce(TILE_HAS_STATE);
    if (step.output != GIVES_INCLUSIVE && step.output != GIVES_EXCLUSIVE)
        return;
    s.level[LEVEL_OF_ELEMENTS] = opening;
    scan_run(t, s);
    t.store();
}

template <typename Rule>
__global__ void skip_each(const __grid_constant__ scan_job job) {
    CLEAVE_CUDA_EACH (sequence, job.sequences)
        skip_spans(Rule::of(job), &job, sequence);
}

} // namespace

CUDA_VARIANT(scan_cuda) {
    const tile_plan plan = plan_tiles(call);
    return with_kernel_rule(plan.job.step.rule, [&](auto rule) {
        return launch_tiles(call, scan_tiles<decltype(rule)>, plan,
                            plan.grid.chains * plan.grid.tiles);
    });
}

CUDA_VARIANT(skip_spans_cuda) {
    scan_job job;
    describe_scan(call, &job);
    return with_kernel_rule(job.step.rule, [&](auto rule) {
        return cleave_cuda_each(call, skip_each<decltype(rule)>, job.sequences, job);
    });
}
