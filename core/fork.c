/* What a forked child is told. */
#include "core/fork.h"

bool forked_from_live_runtime;

cleave_status fork_refuse(void) {
    return FAIL(
        CLEAVE_ERR_UNSUPPORTED,
        "this process was forked while a runtime or StarPU was live: fork before that, or exec");
}
