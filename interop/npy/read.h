/* What loading needs to know of an open file, beyond <cleave/npy.h>. */
#ifndef CLEAVE_INTEROP_NPY_READ_H
#define CLEAVE_INTEROP_NPY_READ_H

#include <cleave/npy.h>

/* Returns `status`. A failure's message then names the file. */
cleave_status npy_name_file(const cleave_npy *file, cleave_status status);

/* Whether several threads read it faster than one. */
bool npy_reads_in_parallel(const cleave_npy *file);

/* Before ranks each read their own part of a file that is not sequential. An archive's checksum
 * needs all the bytes, so one rank `checks` it now, for all. */
cleave_status npy_share(cleave_npy *file, bool checks);

#endif
