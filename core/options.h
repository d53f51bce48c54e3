/* The public structs, which a program and the library may know in different versions. */
#ifndef CLEAVE_CORE_OPTIONS_H
#define CLEAVE_CORE_OPTIONS_H

#include "core/error.h"

/* Copies a caller's option struct, which starts with its size, into the library's. Members that
 * the caller lacks are zero; members that the library lacks must be. NULL gives the defaults. */
cleave_status options_read(void *ours, size_t our_size, const void *theirs, const char *what);

/* A struct of fixed size grows into its reserved words, so until then they too must be zero. */
cleave_status reserved_check(const int64_t *words, int count, const char *what);

/* The reverse of options_read, for structs that the library fills. */
cleave_status options_write(void *theirs, const void *ours, size_t our_size, const char *what);

#endif
