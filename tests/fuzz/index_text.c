/* Whatever expression is accepted selects elements of the array, each at most once. Every line of
 * the input indexes the result of the line before. */
#include "core/handle.h"
#include "core/shape.h"
#include "tests/fuzz/fuzz.h"

#include <cleave/view.h>

#include <string.h>

/* View arithmetic never looks inside the array. */
static cleave_view whole_of(int ndim, const int64_t *shape) {
    static cleave_array *handle;
    handle = handle ? handle : handle_open(&handle);
    cleave_view view = {.array = handle, .dtype = CLEAVE_INT32, .ndim = ndim};
    memcpy(view.shape, shape, (size_t)ndim * sizeof *shape);
    shape_dense_strides(ndim, shape, sizeof(int32_t), view.strides);
    return view;
}

static void check_within(const cleave_view *view, const cleave_view *whole) {
    REQUIRE(view->ndim >= 0 && view->ndim <= CLEAVE_MAX_DIMS);
    REQUIRE(cleave_count(*view) >= 0 && cleave_count(*view) <= cleave_count(*whole));
    if (cleave_count(*view) == 0)
        return;
    int64_t low = view->offset, high = view->offset;
    for (int d = view->ndim - 1; d >= 0; d--) {
        REQUIRE(view->shape[d] == 1 || abs64(view->strides[d]) > high - low);
        int64_t reach = (view->shape[d] - 1) * view->strides[d];
        low += min64(reach, 0);
        high += max64(reach, 0);
    }
    REQUIRE(low >= 0 && low % 4 == 0 && high < cleave_count(*whole) * 4);
}

static void check_lines(cleave_view whole, const char *lines, size_t size) {
    cleave_view view = whole;
    for (const char *line = lines; line <= lines + size; line += strlen(line) + 1) {
        view = cleave_index(view, line);
        if (view.status != CLEAVE_OK) {
            REQUIRE(strncmp(view.error, "bad expression '", 16) == 0 && !strchr(view.error, '\n'));
            return;
        }
        check_within(&view, &whole);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const int64_t shapes[][CLEAVE_MAX_DIMS + 1] = {
        {0},
        {1, 7},
        {3, 4, 0, 5},
        {3, 5, 1, 9},
        {2, (int64_t)1 << 29, (int64_t)1 << 29},
        {16, 2, 3, 2, 3, 2, 3, 2, 3, 2, 3, 2, 3, 2, 3, 2, 3}};
    char *lines = calloc(size + 1, 1);
    for (size_t i = 0; i < size; i++)
        lines[i] = (char)(data[i] == '\n' ? 0 : data[i]);
    for (int i = 0; i < COUNT_OF(shapes); i++)
        check_lines(whole_of((int)shapes[i][0], shapes[i] + 1), lines, size);
    free(lines);
    return 0;
}
