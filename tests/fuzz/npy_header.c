/* Whatever header is accepted can be swapped within its bounds, written out and read back alike.
 * An input that does not start like a file is a header's text, of the version in its first byte. */
#include "core/shape.h"
#include "interop/npy/header.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static void check_swaps(const npy_header *header) {
    size_t size = (size_t)cleave_dtype_size(header->spec.dtype) * 2;
    if (size == 0 || size > 4096)
        return;
    unsigned char *elements = malloc(size);
    for (size_t i = 0; i < size; i++)
        elements[i] = (unsigned char)i;
    swap_elements(&header->swaps, elements, 2);
    swap_elements(&header->swaps, elements, 2);
    for (size_t i = 0; i < size; i++)
        REQUIRE(elements[i] == (unsigned char)i);
    free(elements);
}

static void check_round_trip(const cleave_array_spec *spec) {
    char *bytes;
    int64_t size;
    npy_header again;
    REQUIRE(npy_header_format(spec, &bytes, &size) == CLEAVE_OK);
    REQUIRE(size % 64 == 0 && npy_header_parse(bytes, size, &again) == CLEAVE_OK);
    REQUIRE(cleave_dtype_equal(again.spec.dtype, spec->dtype) && again.swaps.count == 0);
    REQUIRE(shape_equal(again.spec.ndim, again.spec.shape, spec->ndim, spec->shape));
    REQUIRE(again.spec.fortran_order == spec->fortran_order);
    npy_header_free(&again);
    free(bytes);
}

static void check_file(const char *bytes, size_t size) {
    npy_header header;
    cleave_status status = npy_header_parse(bytes, (int64_t)size, &header);
    if (status == CLEAVE_OK) {
        check_swaps(&header);
        check_round_trip(&header.spec);
    } else {
        REQUIRE(status == CLEAVE_ERR_FORMAT || status == CLEAVE_ERR_UNSUPPORTED);
    }
    npy_header_free(&header);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0 || (data[0] != '2' && data[0] != '3')) {
        check_file((const char *)data, size);
        return 0;
    }
    size_t length = size - 1;
    char *file = malloc(NPY_PREFIX_SIZE + length);
    memcpy(file, NPY_MAGIC, sizeof NPY_MAGIC);
    file[NPY_MAGIC_SIZE] = (char)(data[0] - '0');
    file[NPY_MAGIC_SIZE + 1] = 0;
    for (int i = 0; i < 4; i++)
        file[NPY_MAGIC_SIZE + 2 + i] = (char)(length >> 8 * i);
    memcpy(file + NPY_PREFIX_SIZE, data + 1, length);
    check_file(file, NPY_PREFIX_SIZE + length);
    free(file);
    return 0;
}
