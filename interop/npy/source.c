/* A .npy file as a source of chunks. */
#include <cleave/feed.h>

#include <string.h>

static cleave_status read_file(void *file, int64_t first, int64_t count, void *values) {
    return cleave_npy_read(file, first, count, values);
}

cleave_source cleave_npy_source(cleave_npy *file) {
    if (!file)
        return CLEAVE_SOURCE(.name = "NULL");
    const cleave_array_spec *spec = cleave_npy_spec(file);
    cleave_source source = CLEAVE_SOURCE(.name = spec->name, .dtype = spec->dtype,
                                         .ndim = spec->ndim, .fortran_order = spec->fortran_order,
                                         .sequential = cleave_npy_is_sequential(file),
                                         .read = read_file, .context = file);
    memcpy(source.shape, spec->shape, sizeof source.shape);
    return source;
}
