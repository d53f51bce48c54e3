/* Arrow's format strings. */
#ifndef CLEAVE_INTEROP_ARROW_FORMAT_H
#define CLEAVE_INTEROP_ARROW_FORMAT_H

#include <cleave/dtype.h>

#define ARROW_FORMAT_SIZE 24
#define ARROW_STRUCT_FORMAT "+s"
#define ARROW_LIST_PREFIX "+w:"

/* Widths of lists and strings are 32-bit numbers in Arrow. */
#define ARROW_MOST_WIDTH INT32_MAX

/* For a dtype without fields. Returns false if Arrow has no such type. */
bool arrow_format_of(const cleave_dtype *dtype, char format[ARROW_FORMAT_SIZE]);

/* For a format without children. The caller gets a reference. */
cleave_status arrow_format_dtype(const char *format, const cleave_dtype **dtype);

/* The number after the colon of "w:N" or "+w:N". */
cleave_status arrow_format_width(const char *format, int64_t *width);

#endif
