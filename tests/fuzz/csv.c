/* Whatever CSV file is accepted has a value for each key, and keys that are UTF-8 and can be
 * written. An input's first byte chooses the options. The runtime is a stand-in that keeps the
 * columns. */
#include "apps/csv/csv_columns.h"
#include "apps/csv/csv_text.h"
#include "tests/fuzz/fuzz.h"

#include <cleave/ranks.h>

static struct column {
    void *data;
    int64_t length;
} keys, values;

cleave_status cleave_array_bind(cleave_runtime *runtime, const cleave_array_spec *spec, void *data,
                                cleave_view *array) {
    *(spec->dtype == CLEAVE_INT32 ? &keys : &values) = (struct column){data, spec->shape[0]};
    return CLEAVE_OK;
}

cleave_status cleave_array_destroy(cleave_view array) {
    return CLEAVE_OK;
}

int cleave_rank(const cleave_runtime *runtime) {
    return 0;
}

static void check_columns(const csv_columns *columns) {
    REQUIRE(keys.length == values.length);
    int64_t seen = 0;
    for (const int32_t *key = keys.data; keys.length-- > 0; key++) {
        REQUIRE(*key >= 0 && *key <= seen);
        seen += *key == seen;
    }
    REQUIRE(seen == columns->groups);
    for (int64_t i = 0; i < columns->groups; i++) {
        char *cell = csv_format_cell(columns->names[i]);
        REQUIRE(cell && *cell);
        for (const char *at = cell; *at;)
            REQUIRE(csv_next_character(&at) > 0);
        free(cell);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const encodings[] = {NULL, "UTF-8", "UTF-16", "ISO-2022-JP"};
    if (size == 0)
        return 0;
    csv_request request = {.path = file_holding(data + 1, size - 1),
                           .key = "k",
                           .value = "v",
                           .encoding = encodings[data[0] & 3],
                           .decimal_mark = data[0] & 4 ? ',' : '\0',
                           .missing = data[0] & 8 ? "?, -999,,no data" : NULL};
    csv_columns columns;
    cleave_status status = csv_read_columns(NULL, &request, &columns);
    REQUIRE(status == CLEAVE_OK || status == CLEAVE_ERR_FORMAT);
    if (status != CLEAVE_OK)
        return 0;
    check_columns(&columns);
    csv_free_names(&columns);
    free(keys.data);
    free(values.data);
    return 0;
}
