/* Changes to the environment that are undone afterwards, for what StarPU reads nowhere else. */
#ifndef CLEAVE_SCHEDULER_STARPU_ENVIRONMENT_H
#define CLEAVE_SCHEDULER_STARPU_ENVIRONMENT_H

#include "core/vector.h"

/* Zero it to start. */
typedef VECTOR(struct saved_variable {
    char *name;
    char *value; /* NULL if it was unset */
}) environment_changes;

/* A NULL value unsets the variable. */
cleave_status environment_set(environment_changes *changes, const char *name, const char *value);

/* Unsets the variables that start with `prefix`, unless the filter wants their "NAME=value". */
typedef bool (*environment_filter)(const char *entry);
cleave_status environment_hide(environment_changes *changes, const char *prefix,
                               environment_filter is_wanted);

/* Undoes the changes, even after a failure, and frees their record. */
void environment_restore(environment_changes *changes);

#endif
