/* The size of the last cache that a core reaches. */
#ifndef CLEAVE_CORE_CACHE_SIZE_H
#define CLEAVE_CORE_CACHE_SIZE_H

#include "core/base.h"

/* In bytes, or 0 if it is not known. */
int64_t cache_size(void);

/* For tests, which must take the same paths on every machine. */
void cache_size_assume(int64_t bytes);

#endif
