/* IS in plain OpenMP: each thread counts its keys in a table of its own. */
#include "peer.h"

static const is_class *problem;
static int32_t *keys, *tables, *ranks;
static int right_ranks;

static void prepare(void) {
    problem = &is_classes[begin_peer()];
    keys = allocate(problem->keys * (int64_t)sizeof *keys);
    tables = allocate(thread_count() * problem->key_limit * (int64_t)sizeof *tables);
    ranks = allocate(problem->key_limit * (int64_t)sizeof *ranks);
}

static void clear(void) {
    right_ranks = 0;
    uint64_t state = NPB_SEED;
    for (int64_t i = 0; i < problem->keys; i++)
        keys[i] = is_draw_key(&state, problem->key_limit);
}

static void rank_keys(void) {
    const int64_t count = problem->keys, limit = problem->key_limit;
#pragma omp parallel
    {
        int32_t *restrict own = tables + omp_get_thread_num() * limit;
        memset(own, 0, (size_t)limit * sizeof *own);
#pragma omp for
        for (int64_t i = 0; i < count; i++)
            own[keys[i]]++;
        for (int thread = 1; thread < omp_get_num_threads(); thread++) {
#pragma omp for simd schedule(static) nowait
            for (int64_t key = 0; key < limit; key++)
                tables[key] += tables[thread * limit + key];
        }
    }
    int32_t smaller = 0;
    for (int64_t key = 0; key < limit; key++) {
        ranks[key] = smaller;
        smaller += tables[key];
    }
}

static void run(void) {
    for (int32_t t = 1; t <= IS_STEPS; t++) {
        keys[t] = t;
        keys[t + IS_STEPS] = (int32_t)problem->key_limit - t;
        rank_keys();
        for (const is_probe *p = problem->probes; p < problem->probes + IS_PROBES; p++)
            right_ranks += ranks[keys[p->position]] == is_published_rank(*p, t);
    }
}

/* Puts each key at its rank, or after its equals, and sees that they are in order. */
static bool is_right(void) {
    if (right_ranks != IS_STEPS * IS_PROBES)
        return false;
    int32_t *sorted = allocate(problem->keys * (int64_t)sizeof *sorted), *next = tables;
    memcpy(next, ranks, (size_t)problem->key_limit * sizeof *next);
    for (int64_t i = 0; i < problem->keys; i++)
        sorted[next[keys[i]]++] = keys[i];
    for (int64_t i = 1; i < problem->keys; i++)
        if (sorted[i - 1] > sorted[i])
            return false;
    return true;
}

const contestant npb_is_contestants[] = {{"openmp-npb-is", prepare, clear, run, is_right}, {0}};
