/* Workloads that ask whether the host keeps the GPUs fed: chains of kernels of 25 microseconds. */
#include "workload.h"

#define KERNELS 100 /* on each GPU, in a step */
#define MOST_CALLS_A_TASK 3

cleave_status increment_cuda(const cleave_call *call);

static cleave_status increment_cpu(const cleave_call *call) {
    for (int64_t i = 0; i < call->args[0].count; i++)
        CLEAVE_AT(double, call->args[0], i) = CLEAVE_AT(double, call->args[1], i) + 1;
    return CLEAVE_OK;
}

static void increment(cleave_view out, cleave_view in) {
    static const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = "increment", .cpu = increment_cpu, .cuda = increment_cuda);
    must(cleave_launch(cleave_runtime_of(out),
                       &CLEAVE_TASK(.kernel = &kernel, CLEAVE_ARGS(cleave_out(out), cleave_in(in))),
                       NULL));
}

/* Of 2^27 float64, reading and writing 35 in 1024 takes 25 microseconds at 3 TB/s. */
static void prepare_chain(trial *t) {
    ADD_ARRAY(t, ZEROS, CLEAVE_SHAPE(t->count / 1024 * 35));
    cleave_view values = ADD_ARRAY(t, RANDOM, CLEAVE_SHAPE(t->count / 1024 * 35));
    t->least.streamed_bytes = bytes_of(values) * 2 * KERNELS;
}

static void step_chain(trial *t) {
    for (int i = 0; i < KERNELS; i += 2) {
        increment(t->arrays[0], t->arrays[1]);
        increment(t->arrays[1], t->arrays[0]);
    }
}

static void step_chain_of_temporaries(trial *t) {
    for (int i = 0; i < KERNELS; i += 2) {
        cleave_view temporary;
        must(cleave_array_create_like(t->arrays[1], NULL, &temporary));
        increment(temporary, t->arrays[1]);
        increment(t->arrays[1], temporary);
        must(cleave_array_destroy(temporary));
    }
}

static const operation chain = {"chain", prepare_chain, step_chain};
static const operation chain_of_temporaries = {"chain", prepare_chain, step_chain_of_temporaries};

#define KEPT_FED .on_eight = {true, .busy_share = 0.9, .cuda_calls = MOST_CALLS_A_TASK * KERNELS}

const workload stream_workloads[] = {
    {"chain/float64", &chain, "float64", KEPT_FED},
    {"chain-of-temporaries/float64", &chain_of_temporaries, "float64", KEPT_FED},
    {0}};
