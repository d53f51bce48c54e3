/* Libraries that a command loads when it runs: they take long to start, and may be missing. */
#ifndef CLEAVE_APP_LIBRARY_H
#define CLEAVE_APP_LIBRARY_H

#include <cleave/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Makes the symbols of `file` global, unless the program has `symbol` already. */
cleave_status library_load(const char *file, const char *symbol);

/* Stores the address of a loaded function in the function pointer at `function`. */
cleave_status library_find(void *function, const char *name);

#ifdef __cplusplus
}
#endif

#endif
