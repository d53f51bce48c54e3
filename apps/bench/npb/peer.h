/* The NAS benchmarks in plain OpenMP: the algorithms of `cleave npb`, with the same parts timed.
 * Each is a contestant named openmp-npb-KERNEL, which takes class=S, W, A or B. */
#ifndef CLEAVE_BENCH_NPB_PEER_H
#define CLEAVE_BENCH_NPB_PEER_H

#include "inputs.h"
#include "npb/rules.h"

#include <omp.h>
#include <string.h>

/* Call it first. It also sets the number of threads for the loops that follow. */
static inline npb_class begin_peer(void) {
    static const char names[] = "SWAB";
    const char *name = setting_text("class", "S"), *found = strchr(names, name[0]);
    if (!found || strlen(name) != 1)
        give_up("class is one of %s, not '%s'", NPB_CLASS_NAMES, name);
    omp_set_num_threads(thread_count());
    return (npb_class)(found - names);
}

#endif
