/* Collects the ranks' statistics and traces. */
#include "runtime/collect.h"

#include "ranks/agreement.h"

#include <cleave/ranks.h>

int collect_rank_count(const cleave_runtime *rt) {
    return rt->dry_run ? 1 : cleave_rank_count(rt);
}

bool collect_is_here(const cleave_runtime *rt) {
    return collect_rank_count(rt) == 1 || cleave_rank(rt) == 0;
}

cleave_status collect(cleave_runtime *rt, const char *what, cleave_status status, const void *bytes,
                      size_t size, collected *all) {
    *all = (collected){0};
    if (collect_rank_count(rt) > 1) {
        gathered_bytes got = {0};
        CLEAVE_TRY(agreement_gather(rt->cluster, what, status, bytes, size, &got));
        *all = (collected){collect_is_here(rt) ? collect_rank_count(rt) : 0, got.bytes, got.starts};
        return CLEAVE_OK;
    }
    CLEAVE_TRY(status);
    *all = (collected){1, malloc(size), calloc(2, sizeof *all->starts)};
    if (!all->bytes || !all->starts)
        return out_of_memory();
    memcpy(all->bytes, bytes, size);
    all->starts[1] = (int64_t)size;
    return CLEAVE_OK;
}

void collected_free(collected *all) {
    free(all->bytes);
    free(all->starts);
}

cleave_status collect_announce(cleave_runtime *rt, cleave_status status, void *bytes, size_t size) {
    if (collect_rank_count(rt) == 1)
        return status;
    return agreement_broadcast(rt->cluster, "creating a runtime", status, bytes, size, 0);
}
