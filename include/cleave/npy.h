/* NumPy's .npy files: versions 1 to 3, either byte order, C or Fortran order.
 *
 * A path to read may also name an array in a .npz archive: "FILE.npz:NAME", or "FILE.npz" if it
 * holds only one. A path that exists is taken whole, colons and all. A name that is wrong, or
 * needed and missing, is CLEAVE_ERR_INVALID, and the message lists the archive's.
 *
 * The calls block on the file. They fail with CLEAVE_ERR_IO if it cannot be read or written,
 * CLEAVE_ERR_FORMAT if it is foreign, malformed, damaged or truncated, and CLEAVE_ERR_UNSUPPORTED
 * for Python objects and past a stated limit. Messages name the file.
 *
 * Across ranks, loading and saving are collective, and each rank moves its own partitions. */
#ifndef CLEAVE_NPY_H
#define CLEAVE_NPY_H

#include <cleave/array.h>
#include <cleave/file.h>

/* The most bytes that a file's header may have. */
#define CLEAVE_NPY_MAX_HEADER (1 << 20)

/* Reads a file into a new array, for the caller to destroy. The values start out on the host, in
 * its byte order and the file's element order. Of `spec`, which may be NULL, only `name`, `layout`,
 * `host_memory` and `padding` count; the name defaults to the file's. With padding the values are
 * then assigned to their homes. Not for kernels. */
CLEAVE_API cleave_status cleave_npy_load(cleave_runtime *runtime, const char *path,
                                         const cleave_array_spec *spec, cleave_view *array);

/* Writes any view, as .npy whatever the path ends in, and whole or not at all (see file.h). Waits
 * and fails as cleave_acquire does. */
CLEAVE_API cleave_status cleave_npy_save(const char *path, cleave_view view);

/* The same, to a file that the caller begins and ends. Across ranks, only rank 0's is used. */
CLEAVE_API cleave_status cleave_npy_write(cleave_file *file, cleave_view view);

/* A file that is read piece by piece. It needs no runtime. */
typedef struct cleave_npy cleave_npy;

/* Reads the header. A regular file that is too short for its shape is refused here. */
CLEAVE_API cleave_status cleave_npy_open(const char *path, cleave_npy **file);

/* The file's name, dtype, shape and order, with the rest zero. It lives as long as the file. */
CLEAVE_API const cleave_array_spec *cleave_npy_spec(const cleave_npy *file);

/* Whether the file is a pipe, a compressed array or the like, which one thread at a time must read
 * from front to back. Any other may be read anywhere, by several threads at once. */
CLEAVE_API bool cleave_npy_is_sequential(const cleave_npy *file);

/* Reads `count` elements in the machine's byte order, from the one that is `first` in the file's
 * element order. A range outside the array is CLEAVE_ERR_INDEX. A failure may spoil `values`.
 * An archive's checksum is compared by the read that takes the last element, or by the first that
 * is out of order; if it is wrong, what earlier reads gave may be wrong too. */
CLEAVE_API cleave_status cleave_npy_read(cleave_npy *file, int64_t first, int64_t count,
                                         void *values);

/* Closes the file. Accepts NULL. */
CLEAVE_API void cleave_npy_close(cleave_npy *file);

#endif
