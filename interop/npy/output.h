/* A .npy file that is about to be written. */
#ifndef CLEAVE_INTEROP_NPY_OUTPUT_H
#define CLEAVE_INTEROP_NPY_OUTPUT_H

#include <cleave/npy.h>

typedef struct npy_output {
    cleave_file *file;
    char *header;
    int64_t header_size;
    cleave_view values; /* in the file's order */
} npy_output;

/* The header, and then the buffer, which holds all the values. */
cleave_status npy_write_all(const npy_output *out, const cleave_buffer *buffer);

/* Collective. Only rank 0 has the file. */
cleave_status npy_write_across_ranks(cleave_runtime *rt, const npy_output *out);

#endif
