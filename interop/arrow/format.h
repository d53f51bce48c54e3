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

/* Whether it is a time that Arrow keeps in 32 bits. */
bool arrow_format_is_narrow_time(const char *format);

/* The type of the offsets if it is text or bytes of varying length, else NULL. */
const cleave_dtype *arrow_format_string_offsets(const char *format);

/* The number after the colon of "w:N" or "+w:N". */
cleave_status arrow_format_width(const char *format, int64_t *width);

#endif
