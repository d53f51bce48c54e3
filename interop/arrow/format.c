/* Between dtypes and Arrow's format strings. */
#include "interop/arrow/format.h"

#include "core/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BYTES_PREFIX "w:"

/* A timestamp's format goes on with its time zone. Of equal codes, exports take the first. */
static const struct {
    const char *format, *code;
} types[] = {{"b", "b1"},       {"c", "i1"},        {"s", "i2"},        {"i", "i4"},
             {"l", "i8"},       {"C", "u1"},        {"S", "u2"},        {"I", "u4"},
             {"L", "u8"},       {"e", "f2"},        {"f", "f4"},        {"g", "f8"},
             {"tss:", "M8[s]"}, {"tsm:", "M8[ms]"}, {"tsu:", "M8[us]"}, {"tsn:", "M8[ns]"},
             {"tDs", "m8[s]"},  {"tDm", "m8[ms]"},  {"tDu", "m8[us]"},  {"tDn", "m8[ns]"},
             {"tts", "m8[s]"},  {"ttm", "m8[ms]"},  {"ttu", "m8[us]"},  {"ttn", "m8[ns]"},
             {"tdD", "M8[D]"},  {"tdm", "M8[ms]"}};

bool arrow_format_is_narrow_time(const char *format) {
    return strcmp(format, "tdD") == 0 || strcmp(format, "tts") == 0 || strcmp(format, "ttm") == 0;
}

const cleave_dtype *arrow_format_string_offsets(const char *format) {
    if (strlen(format) != 1)
        return NULL;
    return strchr("uz", *format) ? CLEAVE_INT32 : strchr("UZ", *format) ? CLEAVE_INT64 : NULL;
}

bool arrow_format_of(const cleave_dtype *dtype, char format[ARROW_FORMAT_SIZE]) {
    cleave_kind kind = cleave_dtype_kind(dtype);
    if (kind == CLEAVE_KIND_BYTES || kind == CLEAVE_KIND_VOID) {
        snprintf(format, ARROW_FORMAT_SIZE, BYTES_PREFIX "%" PRId64, cleave_dtype_size(dtype));
        return cleave_dtype_size(dtype) <= ARROW_MOST_WIDTH;
    }
    for (int i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(types[i].code, cleave_dtype_code(dtype)) == 0) {
            snprintf(format, ARROW_FORMAT_SIZE, "%s", types[i].format);
            return true;
        }
    }
    return false;
}

cleave_status arrow_format_width(const char *format, int64_t *width) {
    const char *digits = strchr(format, ':') + 1;
    *width = strtoll(digits, NULL, 10);
    if (!*digits || digits[strspn(digits, "0123456789")] || *width > ARROW_MOST_WIDTH)
        return FAIL(CLEAVE_ERR_FORMAT, "format '%.40s' has no valid width", format);
    return CLEAVE_OK;
}

cleave_status arrow_format_dtype(const char *format, const cleave_dtype **dtype) {
    if (strncmp(format, BYTES_PREFIX, strlen(BYTES_PREFIX)) == 0) {
        int64_t width;
        char code[ARROW_FORMAT_SIZE];
        CLEAVE_TRY(arrow_format_width(format, &width));
        snprintf(code, sizeof code, "S%" PRId64, width);
        return cleave_dtype_parse(code, dtype);
    }
    for (int i = 0; i < COUNT_OF(types); i++) {
        size_t length = strlen(types[i].format);
        if (strncmp(format, types[i].format, length) == 0 &&
            (!format[length] || format[length - 1] == ':'))
            return cleave_dtype_parse(types[i].code, dtype);
    }
    return FAIL(CLEAVE_ERR_UNSUPPORTED,
                "format '%.40s' is no number, boolean, date, time, duration, fixed-size binary, "
                "fixed-size list or struct",
                format);
}
