/* A module without MPI. Its collectives only cost time in the estimate. */
#include "ranks/null_network.h"

#include "scheduler/graph/dry/log.h"
#include "scheduler/graph/dry/setting.h"
#include "scheduler/graph/dry_run.h"

static job_position played;

job_position null_network_position(void) {
    dry_setting setting = dry_setting_from_environment();
    return (job_position){setting.rank, setting.ranks, 0, 1};
}

static const char *join(const void *communicator, job_position *position) {
    (void)communicator;
    *position = played = null_network_position();
    return NULL;
}

static const char *succeed(void) {
    return NULL;
}

static const char *leave(bool has_failed) {
    (void)has_failed;
    return NULL;
}

static bool deliver(parcel *p) {
    p->done(p);
    return true;
}

/* A runtime that has no cluster yet is starting, which is not estimated. */
static const char *take_time(size_t bytes) {
    cleave_runtime *rt = dry_run_newest();
    if (rt && rt->cluster)
        dry_log_collective(rt, (int64_t)bytes);
    return NULL;
}

static const char *all_reduce(int64_t *words, int count, word_operation operation,
                              const atomic_bool *gives_up) {
    (void)gives_up;
    for (int i = 0; i < count && operation == WORDS_SUM; i++)
        words[i] = (int64_t)((uint64_t)words[i] * (uint64_t)played.count);
    return take_time(2 * (size_t)count * sizeof *words);
}

static const char *broadcast(void *bytes, size_t size, int root) {
    (void)bytes, (void)root;
    return take_time(size);
}

static const char *all_gather(void *records, size_t size) {
    const char *own = (char *)records + (size_t)played.rank * size;
    for (int rank = 0; rank < played.count; rank++)
        if (rank != played.rank)
            memcpy((char *)records + (size_t)rank * size, own, size);
    return take_time((size_t)played.count * size);
}

static const char *all_to_all(const void *out, void *in, size_t size) {
    memcpy(in, out, (size_t)played.count * size);
    return take_time((size_t)played.count * size);
}

static const char *hand_in(int rank, const void *own, void *received, size_t size) {
    (void)rank;
    if (received && size > 0)
        memcpy(received, own, size);
    return NULL;
}

const mpi_module null_network = {.join = join,
                                 .start = succeed,
                                 .stop = succeed,
                                 .leave = leave,
                                 .send = deliver,
                                 .receive = deliver,
                                 .collectives = &(const mpi_collectives){
                                     all_reduce, broadcast, all_gather, all_to_all, hand_in}};
