/* The GPU kernels of a scan. A thread block waits for earlier ones, so they run only as PTX. */
#include "ops/scan/tile.cuh"

namespace {

/* Replaces the thread's run by its results. `s` is the state at the run's start. */
template <typename Rule>
__device__ void scan_run(const tile<Rule> &t, scan_state s) {
    const scan_rule r = t.r;
    const bool is_exclusive = t.plan.job.step.output == GIVES_EXCLUSIVE;
    scan_value last = state_value(r, &s);
    t.each_in_run([&](int slot) {
        const scan_value before = last, element = t.element(slot);
        s.level[0] = scan_add(r, s.level[0], element);
        last = rule_rounds(r) ? state_value(r, &s) : scan_join(r, last, element);
        t.set_element(slot, unscale(r, is_exclusive ? before : last));
    });
    if (is_exclusive && t.start == 0 && t.own_run() == 0)
        t.set_element(t.slot(t.own_sequence(), 0), result_of_nothing(r));
}

template <typename Rule>
__device__ void finish(const tile<Rule> &t, const scan_state &s) {
    const scan_job &job = t.plan.job;
    char *out = t.sequence_in(SCAN_OUT, t.own_sequence());
    finish_sequence(t.r, &job, out, t.sequence_in(SCAN_CARRY, t.own_sequence()), &s);
    if (job.step.output == GIVES_LAST)
        with_result_type<Rule::wide>(job.step.out_type, [&](auto result) {
            element_store(t.r, result.type, out, unscale(t.r, state_value(t.r, &s)));
        });
}

/* Chains take turns, so that the tiles in flight are spread over them. */
template <typename Rule>
__global__ void __launch_bounds__(Rule::threads, Rule::blocks_on_an_sm)
    scan_tiles(const __grid_constant__ tile_plan plan) {
    __shared__ tile_memory<Rule> memory;
    const unsigned chains = unsigned(plan.grid.chains), block = block_number(plan, memory);
    const tile<Rule> t(plan, memory, block % chains, block / chains);
    const scan_step &step = plan.job.step;
    const scan_rule r = t.r;
    const int run = t.own_run(), first_run = t.begin >> SCAN_RADIX_BITS,
              place = run & (SCAN_RADIX - 1);
    const bool is_used = t.own_sequence() < t.sequences, is_last = t.number == plan.grid.tiles - 1;

    scan_state s = state_of_nothing(r);
    if (t.number == 0 && step.reads_carry && is_used)
        s = state_load(r, t.sequence_in(SCAN_CARRY, t.own_sequence()), plan.job.stride[SCAN_CARRY]);
    t.load();
    /* A carry's lowest levels belong to the run and the group in which the task begins. */
    const scan_value opening = run == first_run ? s.level[LEVEL_OF_ELEMENTS] : scan_identity(r);
    const scan_value total = t.add_up_run(opening);
    scan_value before = (run ^ first_run) < SCAN_RADIX ? s.level[LEVEL_OF_RUNS] : scan_identity(r);
    __syncwarp();
    if (place > 0)
        before = t.add_up_runs(before, t.thread - place, place);
    if (place == SCAN_RADIX - 1)
        t.set_group_total(t.thread >> SCAN_RADIX_BITS, scan_combine(r, before, total));
    __syncthreads();
    if (t.number > 0) {
        if (!is_last)
            t.publish_totals();
        t.look_back();
        s = t.state_at_start(t.own_sequence());
    }
    s.level[LEVEL_OF_GROUPS] = t.add_up_groups(
        s.level[LEVEL_OF_GROUPS], (t.thread - run) >> SCAN_RADIX_BITS, run >> SCAN_RADIX_BITS);
    s.level[LEVEL_OF_RUNS] = before;
    const bool publishes = !is_last && t.owes_state();
    const bool finishes =
        is_last && is_used && (step.writes_carry || step.output > GIVES_EXCLUSIVE);
    if (run == (t.end - 1) >> SCAN_RADIX_BITS && (publishes || finishes)) {
        scan_state after = s;
        after.level[LEVEL_OF_ELEMENTS] = total;
        state_close(r, &after, LEVEL_OF_ELEMENTS, t.start + t.end);
        if (publishes)
            t.publish_state(t.own_sequence(), after);
        else
            finish(t, after);
    }
    if (publishes)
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
        skip_spans(Rule::of(job), &job, sequence, Rule::unrolled);
}

} // namespace

CUDA_VARIANT(scan_cuda) {
    const tile_plan plan = plan_tiles(call);
    if (plan.grid.tiles > 1)
        CLEAVE_TRY(clear_bytes(call, plan.job.data[SCAN_SCRATCH], plan.grid.totals));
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
