/* Runs rows of the table of workloads on $CLEAVE_DEVICES, and prints a line of JSON for each.
 *
 *   workloads list                 every row and its goals
 *   workloads describe SIZE ROW... the rows' arrays, with SIZE elements for each device
 *   workloads run SIZE ROW...      the same, and measures them
 *   workloads check SIZE ROW...    the same, once the first step has given the host's result */
#include "trial.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct family {
    const char *name;
    const workload *rows;
} families[] = {{"elementwise", elementwise_workloads}, {"manipulate", manipulate_workloads},
                {"reduce", reduce_workloads},           {"operator", operator_workloads},
                {"ordering", ordering_workloads},       {"index", index_workloads},
                {"counting", counting_workloads},       {"stream", stream_workloads},
                {"expression", expression_workloads},   {"scan", scan_workloads},
                {"statistics", statistics_workloads},   {0}};

static void list_rows(void) {
    for (const struct family *f = families; f->name; f++)
        for (const workload *row = f->rows; row->name; row++)
            printf("{\"name\": \"%s\", \"family\": \"%s\", \"goal\": %g, \"on_eight\": %s, "
                   "\"speedup\": %g, \"link_share\": %g, \"busy_share\": %g, "
                   "\"launches\": %d, \"cuda_calls\": %d}\n",
                   row->name, f->name, row->goal, row->on_eight.is_run ? "true" : "false",
                   row->on_eight.speedup, row->on_eight.link_share, row->on_eight.busy_share,
                   row->on_eight.launches, row->on_eight.cuda_calls);
}

static const workload *find_row(const char *name) {
    for (const struct family *f = families; f->name; f++)
        for (const workload *row = f->rows; row->name; row++)
            if (strcmp(row->name, name) == 0)
                return row;
    must(cleave_fail(CLEAVE_ERR_INVALID, "there is no row named '%s'", name));
    return NULL;
}

static void describe_array(cleave_view array, contents kind) {
    static const char *const kinds[] = {
        [RANDOM] = "random", [PERMUTATION] = "permutation", [ASCENDING] = "ascending",
        [BINNED] = "binned", [SKEWED] = "skewed",           [SKEWED_BINS] = "skewed-bins",
        [ZEROS] = "zeros"};
    printf("{\"dtype\": \"%s\", \"contents\": \"%s\", \"shape\": [", cleave_dtype_name(array.dtype),
           kinds[kind]);
    for (int d = 0; d < array.ndim; d++)
        printf("%s%" PRId64, d > 0 ? ", " : "", array.shape[d]);
    printf("]}");
}

/* Enough for a peer to set up the same work. */
static void describe(const trial *t) {
    printf("{\"name\": \"%s\", \"operation\": \"%s\", \"axis\": %d, \"bins\": %" PRId64
           ", \"gpus\": %d, \"arrays\": [",
           t->row->name, t->row->operation->name, t->row->axis, t->row->bins, t->gpus);
    for (int i = 0; i < t->array_count; i++) {
        fputs(i > 0 ? ", " : "", stdout);
        describe_array(t->arrays[i], t->contents[i]);
    }
    printf("], \"least\": {\"bytes\": %" PRId64 ", \"scattered_reads\": %" PRId64
           ", \"scattered_writes\": %" PRId64 ", \"peer_bytes\": %" PRId64 "}",
           t->least.streamed_bytes, t->least.scattered_reads, t->least.scattered_writes,
           t->least.link_bytes);
}

/* `host` is NULL unless the result is to be checked. */
static void run_row(const workload *row, int64_t size, cleave_runtime *runtime,
                    cleave_runtime *host, bool measures) {
    int gpus = cleave_device_count(runtime);
    trial reference = {row, host, size * gpus, gpus};
    trial t = {row, runtime, size * gpus, gpus, host ? &reference : NULL};
    if (host)
        row->operation->prepare(&reference);
    row->operation->prepare(&t);
    trial_step(&t);
    if (host) {
        trial_step(&reference);
        trial_check(&t);
        trial_end(&reference);
    }
    describe(&t);
    if (measures)
        measure(&t);
    puts("}");
    fflush(stdout);
    trial_end(&t);
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "list") == 0) {
        list_rows();
        return 0;
    }
    int64_t size = argc > 3 ? strtoll(argv[2], NULL, 10) : 0;
    bool checks = size > 0 && strcmp(argv[1], "check") == 0;
    bool measures = checks || (size > 0 && strcmp(argv[1], "run") == 0);
    if (size <= 0 || size % LONGEST_ROW != 0 || size > INT64_C(1) << 40 ||
        (!measures && strcmp(argv[1], "describe") != 0)) {
        fputs("usage: workloads list | {describe | run | check} SIZE ROW...\n"
              "SIZE is a multiple of 65536\n",
              stderr);
        return 2;
    }
    cleave_runtime *runtime, *host = NULL;
    must(cleave_runtime_create(NULL, &runtime));
    if (checks)
        must(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host"), &host));
    for (int i = 3; i < argc; i++)
        run_row(find_row(argv[i]), size, runtime, host, measures);
    must(cleave_runtime_destroy(host));
    must(cleave_runtime_destroy(runtime));
    return 0;
}
