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

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *find_entry(const char *prefix, const char *const *exceptions) {
    for (char **entry = environ; entry && *entry; entry++) {
        const char *const *exception = exceptions;
        if (!starts_with(*entry, prefix) || !strchr(*entry, '='))
            continue;
        while (*exception && !starts_with(*entry, *exception))
            exception++;
        if (!*exception)
            return *entry;
    }
    return NULL;
}

cleave_status environment_hide(environment_changes *changes, const char *prefix,
                               const char *const *exceptions) {
    for (const char *entry; (entry = find_entry(prefix, exceptions));)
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
