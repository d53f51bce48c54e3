/* The public structs, which a program and the library may know in different versions. */
#ifndef CLEAVE_CORE_OPTIONS_H
#define CLEAVE_CORE_OPTIONS_H

#include "core/error.h"

#include <cleave/task.h>

/* Copies a caller's option struct, which starts with its size, into the library's. Members that
 * the caller lacks are zero; members that the library lacks must be. NULL gives the defaults. */
cleave_status options_read(void *ours, size_t our_size, const void *theirs, const char *what);

/* A struct of fixed size grows into its reserved words, so until then they too must be zero. */
cleave_status reserved_check(const int64_t *words, int count, const char *what);

/* The reverse of options_read, for structs that the library fills. */
cleave_status options_write(void *theirs, const void *ours, size_t our_size, const char *what);

/* The keywords of cleave_options, as the bits of a set. */
enum {
    TAKES_KEEP_DIMS = 1 << 0,
    TAKES_EXCLUSIVE = 1 << 1,
    TAKES_DESCENDING = 1 << 2,
    TAKES_RIGHT = 1 << 3,
    TAKES_CORRECTION = 1 << 4,
    TAKES_SEED_ARRAY = 1 << 5
};

/* Refuses a keyword outside the set `taken`, since ignoring it would give another result. */
cleave_status keywords_check(const cleave_options *options, unsigned taken);
cleave_options without_keywords(cleave_options options);

#endif
