/* Independent chains of tasks, each of which adds one to every count in its chain's array. The
 * arrays differ eightfold in length and are at home on the devices in turn, whatever their speed.
 */
#include "skewed.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define SHORTEST_ARRAY 512
#define ARRAY_LENGTHS 4
#define DEFAULT_STEPS 50
#define DEFAULT_WORK 200

typedef struct chains {
    cleave_view *counts;
    int64_t width, steps;
    skewed_params params;
    const char *name;
} chains;

static cleave_status count_cpu(const cleave_call *call) {
    int64_t *counts = call->args[0].data, rounds = rounds_on_device(call);
    for (int64_t i = 0; i < call->args[0].count; i++)
        counts[i] = count_slowly(counts[i], rounds);
    return CLEAVE_OK;
}

cleave_status bench_skewed_cuda(const cleave_call *call);

static cleave_status submit_graph(app *a, void *context) {
    const chains *c = context;
    cleave_kernel kernel =
        CLEAVE_KERNEL(.name = c->name, .cpu = count_cpu, .cuda = APP_IF_CUDA(bench_skewed_cuda));
    for (int64_t task = 0; task < c->steps * c->width; task++)
        CLEAVE_TRY(
            cleave_submit(a->runtime,
                          &CLEAVE_TASK(.kernel = &kernel, CLEAVE_PARAMS(c->params),
                                       CLEAVE_ARGS(cleave_inout(c->counts[task % c->width]))),
                          NULL));
    return CLEAVE_OK;
}

static cleave_status clear(app *a, void *context) {
    const chains *c = context;
    for (int64_t i = 0; i < c->width; i++)
        CLEAVE_TRY(cleave_fill(c->counts[i], NULL, 0, &a->options));
    return CLEAVE_OK;
}

static cleave_status check_chain(const chains *c, int64_t chain) {
    const cleave_buffer *counts;
    CLEAVE_TRY(cleave_acquire(c->counts[chain], CLEAVE_IN, &counts));
    int64_t wrong = 0;
    for (int64_t i = 0; i < counts->count; i++)
        wrong += CLEAVE_AT(int64_t, *counts, i) != c->steps;
    cleave_release(counts);
    if (wrong > 0)
        return cleave_fail(CLEAVE_ERR_TASK, "the check failed: chain %" PRId64 " lost steps",
                           chain);
    return CLEAVE_OK;
}

static cleave_status run_chains(app *a, chains *c) {
    int devices = cleave_device_count(a->runtime);
    for (int64_t i = 0; i < c->width; i++) {
        int64_t length = SHORTEST_ARRAY << (i / devices % ARRAY_LENGTHS);
        CLEAVE_TRY(cleave_array_create(a->runtime,
                                       &CLEAVE_ARRAY(.name = "counts", .dtype = CLEAVE_INT64,
                                                     CLEAVE_SHAPE(length),
                                                     .device_range = {(int)(i % devices), 1}),
                                       &c->counts[i]));
    }
    CLEAVE_TRY(clear(a, c));
    CLEAVE_TRY(app_time(a, submit_graph, clear, c));
    for (int64_t i = 0; i < c->width && !cleave_is_dry_run(a->runtime); i++)
        CLEAVE_TRY(check_chain(c, i));
    app_checked(a, "%" PRId64 " chains took %" PRId64 " steps each", c->width, c->steps);
    return CLEAVE_OK;
}

cleave_status bench_skewed(app *a) {
    chains c = {.width = app_integer(a, "--width"),
                .steps = app_given(a, "--steps") ? app_integer(a, "--steps") : DEFAULT_STEPS,
                .params = {app_given(a, "--work") ? app_integer(a, "--work") : DEFAULT_WORK,
                           app_integer(a, "--slowdown")}};
    if (c.params.work > INT64_MAX / c.params.slowdown)
        return app_usage(a, "--work times --slowdown is too large");
    /* The name keeps apart the models of runs whose kernels take different times. */
    static char name[64];
    snprintf(name, sizeof name, "skewed %" PRId64 " %" PRId64, c.params.work, c.params.slowdown);
    c.name = name;
    c.counts = malloc((size_t)c.width * sizeof *c.counts);
    if (!c.counts)
        return cleave_fail(CLEAVE_ERR_MEMORY, "out of host memory");
    cleave_status status = run_chains(a, &c);
    free(c.counts);
    return status;
}
