/* Makes, fills and probes a folder of models. */
#include "tests/support/models.h"

#include "scheduler/graph/runtime.h"
#include "tests/support/kernels.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>

static char folder[64];

int models_setup(void **state) {
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/cleave-models-XXXXXX");
    assert_non_null(mkdtemp(folder));
    setenv("STARPU_PERF_MODEL_DIR", folder, 1);
    return setenv("STARPU_HOSTNAME", "here", 1);
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk) {
    (void)about, (void)kind, (void)walk;
    return remove(path);
}

int models_teardown(void **state) {
    (void)state;
    setenv("STARPU_PERF_MODEL_DIR", "/dev/null", 1);
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *model_path(const char *symbol) {
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/codelets/45/%s.here", folder, symbol);
    return path;
}

void teach_model(const char *devices, const cleave_kernel *kernel, int64_t bytes,
                 const double *seconds) {
    cleave_runtime *rt;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = devices), &rt));
    timing_table *table = &rt->placement.timings;
    kernel_timing *timing = timings_add(table, kernel, bytes, timings_load_model(table, kernel));
    for (int d = 0; d < rt->machine.count; d++)
        for (int run = 0; run < 10; run++)
            timing_record(timing, &rt->machine.devices[d], RUN_TIMED, seconds[d]);
    OK(cleave_runtime_destroy(rt));
}

static int note_candidates(const char *kernel, const cleave_candidate *candidates, int count,
                           void *noted) {
    (void)kernel;
    memcpy(noted, candidates, (size_t)count * sizeof *candidates);
    return 0;
}

void probe_placement(const char *devices, const cleave_kernel *kernel, int64_t bytes,
                     cleave_candidate *candidates) {
    cleave_runtime *rt;
    OK(cleave_runtime_create(
        &CLEAVE_CONFIG(.devices = devices, .placer = note_candidates, .placer_context = candidates),
        &rt));
    cleave_view array = make_vector(rt, CLEAVE_UINT8, bytes, 1, NULL);
    OK(cleave_submit(rt,
                     &CLEAVE_TASK(.kernel = &idle_kernel, .devices = CLEAVE_ON(0),
                                  CLEAVE_ARGS(cleave_out(array))),
                     NULL));
    OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = kernel, CLEAVE_ARGS(cleave_in(array))), NULL));
    OK(cleave_runtime_destroy(rt));
}
