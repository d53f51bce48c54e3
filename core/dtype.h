/* The element types that only the library makes. */
#ifndef CLEAVE_CORE_DTYPE_H
#define CLEAVE_CORE_DTYPE_H

#include <cleave/dtype.h>

/* `size` bytes without meaning or alignment. The caller gets a reference. */
cleave_status dtype_opaque(int64_t size, const cleave_dtype **dtype);

#endif
