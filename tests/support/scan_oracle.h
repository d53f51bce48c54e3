/* Scans and segmented reductions as docs/scans.md defines them, written without the library's
 * code for them. Products of floats are right as long as nothing overflows or underflows. */
#ifndef CLEAVE_TESTS_SCAN_ORACLE_H
#define CLEAVE_TESTS_SCAN_ORACLE_H

#include <cleave/cleave.h>

/* `values` are the elements of `in` in C order. The caller frees the result, of *size bytes. */
char *oracle_scan(const cleave_view *in, const void *values, cleave_reduction op, int axis,
                  bool is_exclusive, size_t *size);
char *oracle_segments(const cleave_view *in, const void *values, cleave_reduction op, int axis,
                      const int64_t *offsets, int64_t segments, size_t *size);

#endif
