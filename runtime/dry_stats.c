/* The public calls about a dry run, and its part of the statistics. */
#include "runtime/dry_stats.h"

#include "core/fork.h"
#include "core/host_time.h"
#include "core/options.h"
#include "scheduler/graph/dry/log.h"
#include "scheduler/graph/dry/state.h"
#include "scheduler/graph/dry_run.h"

#include <cleave/ranks.h>

#include <inttypes.h>
#include <math.h>

bool cleave_is_dry_run(const cleave_runtime *rt) {
    return rt && rt->dry_run;
}

const char *cleave_dry_run_assumption(cleave_runtime *rt, int64_t number) {
    return cleave_is_dry_run(rt) && !forked_from_live_runtime ? dry_run_assumption(rt, number)
                                                              : NULL;
}

const char *cleave_resource_name(cleave_resource resource) {
    static const char *const names[] = {"runtime",   "gpu",     "cpu",    "peer_link",
                                        "host_link", "network", "latency"};
    return (unsigned)resource < COUNT_OF(names) ? names[resource] : NULL;
}

cleave_dry_run_stats dry_stats_so_far(cleave_runtime *rt) {
    const dry_run *dry = rt->dry_run;
    const cleave_stats *counts = &rt->machine.stats;
    dry_log_settle(rt);
    cleave_dry_run_stats now = {.host_seconds = (double)host_time_inside() * 1e-9,
                                .program_seconds = (double)host_time_outside() * 1e-9,
                                .tasks = counts->tasks,
                                .messages = counts->messages,
                                .bytes_sent = counts->bytes_between_ranks,
                                .peak_device_bytes = counts->peak_device_bytes,
                                .machine = dry->machine.name};
    memcpy(now.critical_path, dry->log.seconds, sizeof now.critical_path);
    return now;
}

static cleave_dry_run_stats since(cleave_runtime *rt, const cleave_dry_run_stats *start) {
    cleave_dry_run_stats s = dry_stats_so_far(rt);
    s.host_seconds -= start->host_seconds;
    s.program_seconds = fmax(s.program_seconds - start->program_seconds, 0);
    s.tasks -= start->tasks;
    s.messages -= start->messages;
    s.bytes_sent -= start->bytes_sent;
    for (int r = 0; r < CLEAVE_RESOURCES; r++) {
        s.critical_path[r] -= start->critical_path[r];
        s.estimated_seconds += s.critical_path[r];
        s.bound = s.critical_path[r] > s.critical_path[s.bound] ? r : s.bound;
    }
    return s;
}

static cleave_status mark_step(cleave_runtime *rt, bool begins) {
    if (!rt)
        return FAIL(CLEAVE_ERR_INVALID, "the runtime is NULL");
    dry_run *dry = rt->dry_run;
    if (!dry)
        return CLEAVE_OK;
    if (dry->is_in_step == begins)
        return FAIL(CLEAVE_ERR_INVALID, begins ? "a step of the dry run has begun already"
                                               : "no step of the dry run has begun");
    USE_STANDARD_FLOAT_MODE();
    dry->is_in_step = false;
    CLEAVE_TRY(VECTOR_RESERVE(&dry->steps, 1));
    CLEAVE_TRY(cleave_wait(rt));
    runtime_lock(rt);
    if (begins)
        dry->step_start = dry_stats_so_far(rt);
    else
        dry->steps.items[dry->steps.count++] = since(rt, &dry->step_start);
    runtime_unlock(rt);
    dry->is_in_step = begins;
    return CLEAVE_OK;
}

cleave_status cleave_dry_run_begin_step(cleave_runtime *rt) {
    return mark_step(rt, true);
}

cleave_status cleave_dry_run_end_step(cleave_runtime *rt) {
    return mark_step(rt, false);
}

static int compare(double a, double b) {
    return (a > b) - (a < b);
}

static int by_estimate(const void *a, const void *b) {
    return compare(((const cleave_dry_run_stats *)a)->estimated_seconds,
                   ((const cleave_dry_run_stats *)b)->estimated_seconds);
}

static int by_host_time(const void *a, const void *b) {
    return compare(((const cleave_dry_run_stats *)a)->host_seconds,
                   ((const cleave_dry_run_stats *)b)->host_seconds);
}

/* The counts go with the estimate, and the measured times with each other. */
static cleave_dry_run_stats median_of(cleave_dry_run_stats *steps, size_t count) {
    qsort(steps, count, sizeof *steps, by_estimate);
    cleave_dry_run_stats median = steps[(count - 1) / 2];
    qsort(steps, count, sizeof *steps, by_host_time);
    median.host_seconds = steps[(count - 1) / 2].host_seconds;
    median.program_seconds = steps[(count - 1) / 2].program_seconds;
    return median;
}

static cleave_status take_figures(cleave_runtime *rt, cleave_dry_run_stats *run,
                                  cleave_dry_run_stats *step) {
    dry_run *dry = rt->dry_run;
    runtime_lock(rt);
    *step = *run = since(rt, &dry->start);
    if (dry->steps.count > 0) {
        bool skips_first = dry->steps.count > 1;
        *step = median_of(dry->steps.items + skips_first, (size_t)dry->steps.count - skips_first);
    }
    for (int64_t i = 0; i < dry->steps.count; i++)
        step->peak_device_bytes =
            max64(step->peak_device_bytes, dry->steps.items[i].peak_device_bytes);
    bool is_whole = !dry->log.simulation.lacks_memory && !dry->has_lost_assumption;
    runtime_unlock(rt);
    return is_whole ? CLEAVE_OK : FAIL(CLEAVE_ERR_MEMORY, "out of host memory for the estimate");
}

cleave_status cleave_dry_run_describe(cleave_runtime *rt, cleave_dry_run_stats *stats) {
    CLEAVE_TRY(fork_check());
    if (!cleave_is_dry_run(rt))
        return FAIL(CLEAVE_ERR_INVALID, "the runtime is no dry run: CLEAVE_DRY_RUN is not set");
    USE_STANDARD_FLOAT_MODE();
    cleave_dry_run_stats run, step;
    CLEAVE_TRY(take_figures(rt, &run, &step));
    return options_write(stats, &step, sizeof step, "cleave_dry_run_stats");
}

static void print_seconds(text_file *out, const char *before, const char *key, double seconds) {
    text_print(out, "%s\"%s\": ", before, key);
    text_json_number(out, round(seconds * 1e9) / 1e9);
}

static void print_figures(text_file *out, const cleave_dry_run_stats *s, const char *line) {
    print_seconds(out, line + 1, "host_seconds", s->host_seconds);
    print_seconds(out, line, "program_seconds", s->program_seconds);
    text_print(out, "%s\"tasks\": %" PRId64, line, s->tasks);
    text_print(out, "%s\"messages\": %" PRId64, line, s->messages);
    text_print(out, "%s\"bytes_sent\": %" PRId64, line, s->bytes_sent);
    text_print(out, "%s\"peak_device_bytes\": %" PRId64, line, s->peak_device_bytes);
    print_seconds(out, line, "estimated_seconds", s->estimated_seconds);
    text_print(out, "%s\"bound\": \"%s\"", line, cleave_resource_name((cleave_resource)s->bound));
    text_print(out, "%s\"critical_path\": {", line);
    for (cleave_resource r = 0; cleave_resource_name(r); r++)
        print_seconds(out, r > 0 ? ", " : "", cleave_resource_name(r), s->critical_path[r]);
    text_print(out, "}");
}

static void print_part(text_file *out, const char *key, const cleave_dry_run_stats *s) {
    text_print(out, ",\n    \"%s\": {", key);
    print_figures(out, s, ",\n      ");
    text_print(out, "\n    }");
}

cleave_status dry_stats_print(cleave_runtime *rt, text_file *out) {
    const dry_run *dry = rt->dry_run;
    USE_STANDARD_FLOAT_MODE();
    cleave_dry_run_stats run, step;
    CLEAVE_TRY(take_figures(rt, &run, &step));
    text_print(out, "{\n    \"rank\": %d,\n    \"machine\": ", cleave_rank(rt));
    text_json_string(out, dry->machine.name);
    text_print(out, ",\n    \"steps\": %" PRId64 ",", dry->steps.count);
    print_figures(out, &step, ",\n    ");
    if (dry->steps.count > 0) {
        print_part(out, "first_step", dry->steps.items);
        print_part(out, "whole_run", &run);
    }
    text_print(out, ",\n    \"assumptions\": [");
    const char *sentence;
    for (int64_t i = 0; (sentence = dry_run_assumption(rt, i)); i++) {
        text_print(out, "%s\n      ", i > 0 ? "," : "");
        text_json_string(out, sentence);
    }
    text_print(out, "\n    ]\n  }");
    return CLEAVE_OK;
}
