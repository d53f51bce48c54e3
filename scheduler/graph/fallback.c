/* Notices fallbacks to the CPU, and gives check mode's warnings about them. */
#include "scheduler/graph/fallback.h"

#include "core/fork.h"

#include <stdio.h>
#include <string.h>

static cleave_status warn_once(cleave_runtime *rt, const char *kernel) {
    char text[ERROR_MESSAGE_SIZE];
    snprintf(text, sizeof text, "kernel '%.200s' has no cuda variant, so its tasks run on a CPU",
             kernel);
    error_make_one_line(text);
    for (int64_t i = 0; i < rt->warnings.count; i++)
        if (strcmp(rt->warnings.items[i], text) == 0)
            return CLEAVE_OK;
    CLEAVE_TRY(VECTOR_RESERVE(&rt->warnings, 1));
    char *kept = strdup(text);
    if (!kept)
        return out_of_memory();
    rt->warnings.items[rt->warnings.count++] = kept;
    if (rt->prints_warnings)
        (void)fprintf(stderr, "cleave: warning: %s\n", text);
    return CLEAVE_OK;
}

cleave_status fallback_note(task *t, device_set wanted) {
    cleave_runtime *rt = t->runtime;
    if (t->kernel.cuda || !t->kernel.cpu || t->traits.only_plans)
        return CLEAVE_OK;
    FOR_EACH_DEVICE (d, wanted)
        t->traits.is_fallback |= device_is_gpu(&rt->machine.devices[d]);
    if (!t->traits.is_fallback || !rt->checks)
        return CLEAVE_OK;
    if (rt->checks_strictly)
        return FAIL(CLEAVE_ERR_INVALID, "its kernel has no cuda variant, which the strict check "
                                        "refuses; if it is meant for the host, set on_host");
    return warn_once(rt, task_name(t));
}

void fallback_free_warnings(cleave_runtime *rt) {
    for (int64_t i = 0; i < rt->warnings.count; i++)
        free(rt->warnings.items[i]);
    VECTOR_FREE(&rt->warnings);
}

const char *cleave_warning(cleave_runtime *rt, int64_t number) {
    if (!rt || forked_from_live_runtime)
        return NULL;
    runtime_lock(rt);
    const char *text =
        number >= 0 && number < rt->warnings.count ? rt->warnings.items[number] : NULL;
    runtime_unlock(rt);
    return text;
}
