/* NumPy writes each type one way, and reads many more spellings. These turn them into that one. */
#ifndef CLEAVE_INTEROP_NPY_TYPE_STRING_H
#define CLEAVE_INTEROP_NPY_TYPE_STRING_H

#include <cleave/status.h>

typedef struct type_code {
    char text[48];
} type_code;

/* A single type without its byte order, such as "l", "double" or "datetime64[s/1000]", as
 * cleave_dtype_parse reads it. What is unknown stays as it is, in `given`. */
const char *type_string_spell_out(const char *given, type_code *room);

/* Whether it has several fields or a shape: "i4,f8" or "(2,3)f4". */
bool type_string_is_compound(const char *text);

/* The Python literal that means the same, for the caller to free even after a failure. */
cleave_status type_string_expand(const char *text, char **expansion);

#endif
