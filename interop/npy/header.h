/* Everything in a .npy file before the data, to and from memory. */
#ifndef CLEAVE_INTEROP_NPY_HEADER_H
#define CLEAVE_INTEROP_NPY_HEADER_H

#include "interop/npy/swap.h"

#include <cleave/npy.h>

#define NPY_MAGIC "\x93NUMPY"
#define NPY_MAGIC_SIZE 6

/* The magic, the version and the longest length field. No header is shorter. */
#define NPY_PREFIX_SIZE 12

typedef struct npy_header {
    cleave_array_spec spec; /* owns its dtype, which is no sub-array */
    swap_plan swaps;
    int64_t data_bytes;
} npy_header;

/* Padding is a nameless void, and to NumPy a sub-array is a kind of void too. */
static inline bool npy_is_padding(const cleave_member *member) {
    cleave_kind kind = cleave_dtype_kind(member->dtype);
    return member->name[0] == '\0' && !member->title &&
           (kind == CLEAVE_KIND_VOID || kind == CLEAVE_KIND_SUBARRAY);
}

/* Gives the offset of the data, from a file's first NPY_PREFIX_SIZE bytes or all that it has. */
cleave_status npy_header_size(const char *bytes, int64_t available, int64_t *size);

/* Parses the start of a file. The header must be freed even after a failure. */
cleave_status npy_header_parse(const char *bytes, int64_t available, npy_header *header);
void npy_header_free(npy_header *header);

/* Writes the spec's dtype, shape and order as NumPy does. The caller frees *bytes. */
cleave_status npy_header_format(const cleave_array_spec *spec, char **bytes, int64_t *size);

#endif
