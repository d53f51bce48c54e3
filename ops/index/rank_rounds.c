/* What making a rank's plan and using it share: the pace of the rounds, their arrays, and their
 * messages. */
#include "ops/index/slot_plan.h"
#include "runtime/dispatch.h"

/* Gives a future that cannot fail, so that no round answers for the data of another. */
static cleave_status follow(const operation *op, cleave_future *done, cleave_future **over) {
    return dispatch_submit(
        op->runtime,
        &(submission){.action = TASK_MOVE,
                      .name = "end of round",
                      .ignores_failed_precedents = true,
                      .task = CLEAVE_TASK(.group = op->group, .after = &done, .after_count = 1)},
        over);
}

cleave_status rank_each_round(const operation *op, rank_job *j, round_submitter submit,
                              void *context) {
    int64_t rounds = j->plan->routing->rounds;
    cleave_future *over[MOST_ROUNDS + 2] = {0};
    cleave_status status = CLEAVE_OK;
    for (int64_t k = 0; k < rounds && status == CLEAVE_OK; k++) {
        operation inner;
        cleave_future *done = NULL;
        status =
            operation_begin(&inner, &j->work->values, 1,
                            &CLEAVE_OPTIONS(.group = op->group, .after = &over[k], .after_count = 1,
                                            .done = &done, .any_order = op->options.any_order,
                                            .no_plan_cache = op->options.no_plan_cache));
        if (status == CLEAVE_OK)
            status = operation_end(&inner, submit(&inner, j, &j->plan->rounds[k], context));
        if (status == CLEAVE_OK && k + 2 < rounds)
            status = follow(op, done, &over[k + 2]);
        cleave_future_release(done);
    }
    for (int64_t k = 0; k < rounds; k++)
        cleave_future_release(over[k]);
    return status;
}

static int list_runs(const slot_plan *plan, const rank_round *round, round_rows rows,
                     cleave_share *shares) {
    for (int i = 0; i < plan->run_count; i++) {
        row_range piece = rank_routing_round(plan->routing, plan->runs[i], round->number);
        shares[i] =
            (cleave_share){(int)piece.device, rows == ROWS_OF_INDICES ? piece.end - piece.begin
                                                                      : round->own_lengths[i]};
    }
    return plan->run_count;
}

static int list_messages(const rank_routing *r, const int64_t *starts, cleave_device_range devices,
                         cleave_share *shares) {
    int64_t lengths[CLEAVE_MAX_DEVICES];
    int count = 0;
    rank_routing_deal(r, starts, devices.count, lengths);
    for (int d = 0; d < devices.count; d++)
        if (lengths[d] > 0)
            shares[count++] = (cleave_share){devices.first + d, lengths[d]};
    return count;
}

/* Own slots lie with their indices, and the others on all devices. Where that makes more parts than
 * peers can serve, the two kinds divide the devices between them. */
static int list_slots(const slot_plan *plan, const rank_round *round, cleave_device_range devices,
                      cleave_share *shares) {
    const int64_t own = round->asked[0], all = round->asked[plan->routing->ranks];
    int count;
    if (plan->run_count + devices.count <= MOST_PEER_RANGES || own == all) {
        count = list_runs(plan, round, ROWS_OF_OWN_SLOTS, shares);
    } else {
        count = (int)min64(ceil_div(own * devices.count, all), devices.count - 1);
        for (int d = 0; d < count; d++)
            shares[d] = (cleave_share){devices.first + d,
                                       even_cut(own, count, d + 1) - even_cut(own, count, d)};
        devices = (cleave_device_range){devices.first + count, devices.count - count};
    }
    return count + list_messages(plan->routing, round->asked, devices, shares + count);
}

cleave_status round_create(const rank_job *j, const rank_round *round, round_rows rows,
                           cleave_array_spec spec, cleave_view *array) {
    const slot_plan *plan = j->plan;
    cleave_runtime *rt = cleave_runtime_of(j->work->values);
    cleave_device_range devices = runtime_scope(rt);
    cleave_share shares[MOST_RANK_RUNS + CLEAVE_MAX_DEVICES];
    int count = rows == ROWS_OF_SLOTS ? list_slots(plan, round, devices, shares)
                : rows == ROWS_OF_REQUESTS
                    ? list_messages(plan->routing, round->served, devices, shares)
                    : list_runs(plan, round, rows, shares);
    spec.shape[0] = 0;
    for (int i = 0; i < count; i++)
        spec.shape[0] += shares[i].length;
    spec.layout = plan->routing->is_on_host || spec.shape[0] == 0
                      ? (cleave_layout){.replicated = true}
                      : (cleave_layout){.parts = count, .shares = shares};
    return cleave_array_create(rt, &spec, array);
}

cleave_status round_exchange(rank_job *j, const rank_round *round, cleave_view slots,
                             cleave_view requests, bool to_owners) {
    const rank_routing *r = j->plan->routing;
    const int ranks = (int)r->ranks, rank = j->plan->rank;
    bool goes_on = true;
    for (int64_t nth = 0; goes_on; nth++) {
        goes_on = false;
        for (int step = 0; step + 1 < ranks; step++) {
            int distance = section_peer_distance(ranks, step);
            int to = (rank + distance) % ranks, from = (rank + ranks - distance) % ranks;
            row_range out =
                rank_routing_message(r, to_owners ? round->asked : round->served, to, nth);
            row_range in =
                rank_routing_message(r, to_owners ? round->served : round->asked, from, nth);
            if (out.end > 0) {
                cleave_view rows = rows_in(to_owners ? slots : requests, &out);
                CLEAVE_TRY(section_send(&j->section, &rows, 1, to));
            }
            if (in.end > 0) {
                cleave_view rows = rows_in(to_owners ? requests : slots, &in);
                CLEAVE_TRY(section_receive(&j->section, &rows, 1, from, cleave_home_device(rows)));
            }
            goes_on |= out.end > 0 || in.end > 0;
        }
    }
    return CLEAVE_OK;
}
