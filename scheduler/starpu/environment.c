/* Saves each variable before changing it. */
#include "scheduler/starpu/environment.h"

#include <string.h>
#include <unistd.h>

static bool put(const char *name, const char *value) {
    return (value ? setenv(name, value, 1) : unsetenv(name)) == 0;
}

/* `name` ends at a '=', if it has one. */
cleave_status environment_set(environment_changes *changes, const char *name, const char *value) {
    CLEAVE_TRY(VECTOR_RESERVE(changes, 1));
    struct saved_variable saved = {.name = strndup(name, strcspn(name, "="))};
    const char *current = saved.name ? getenv(saved.name) : NULL;
    saved.value = current ? strdup(current) : NULL;
    if (saved.name && (!current || saved.value) && put(saved.name, value)) {
        changes->items[changes->count++] = saved;
        return CLEAVE_OK;
    }
    free(saved.name);
    free(saved.value);
    return out_of_memory();
}

static const char *find_unwanted(const char *prefix, environment_filter is_wanted) {
    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, prefix, strlen(prefix)) == 0 && strchr(*entry, '=') &&
            !is_wanted(*entry))
            return *entry;
    return NULL;
}

cleave_status environment_hide(environment_changes *changes, const char *prefix,
                               environment_filter is_wanted) {
    for (const char *entry; (entry = find_unwanted(prefix, is_wanted));)
        CLEAVE_TRY(environment_set(changes, entry, NULL));
    return CLEAVE_OK;
}

void environment_restore(environment_changes *changes) {
    while (changes->count > 0) {
        struct saved_variable saved = changes->items[--changes->count];
        put(saved.name, saved.value);
        free(saved.name);
        free(saved.value);
    }
    VECTOR_FREE(changes);
}
