/* An array that is accepted, in an archive or not, gives the same values each time that it is read
 * whole, and in any order that it allows. */
#include "core/shape.h"
#include "tests/fuzz/fuzz.h"

#include <cleave/npy.h>

#include <string.h>

static cleave_status read_backwards(cleave_npy *file, int64_t count, int64_t size, char *values) {
    int64_t half = cleave_npy_is_sequential(file) ? 0 : count / 2;
    CLEAVE_TRY(cleave_npy_read(file, half, count - half, values + half * size));
    return cleave_npy_read(file, 0, half, values);
}

static void check_array(const char *path, size_t file_size) {
    cleave_npy *file, *again;
    if (cleave_npy_open(path, &file) != CLEAVE_OK)
        return;
    const cleave_array_spec *spec = cleave_npy_spec(file);
    int64_t count = shape_count(spec->ndim, spec->shape), size = cleave_dtype_size(spec->dtype);
    size_t bytes = (size_t)(count * size);
    REQUIRE(bytes <= 1100 * file_size);
    char *values = calloc(2, bytes + 1);
    cleave_status status = cleave_npy_read(file, 0, count, values);
    REQUIRE(status == CLEAVE_OK || status == CLEAVE_ERR_FORMAT);
    REQUIRE(cleave_npy_open(path, &again) == CLEAVE_OK);
    REQUIRE(read_backwards(again, count, size, values + bytes) == status);
    REQUIRE(status != CLEAVE_OK || memcmp(values, values + bytes, bytes) == 0);
    free(values);
    cleave_npy_close(again);
    cleave_npy_close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *path = file_holding(data, size);
    char named[64];
    snprintf(named, sizeof named, "%s:b", path);
    check_array(path, size);
    check_array(named, size);
    return 0;
}
