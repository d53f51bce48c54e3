/* Writes buffered text and JSON strings. */
#include "core/text_file.h"

#include "core/error.h"

#include <cjson/cJSON.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#define LONGEST_PRINT 1000
#define REPLACEMENT_CHARACTER 0xFFFD

cleave_status text_flush(text_file *out) {
    if (out->status == CLEAVE_OK)
        out->status = cleave_file_write(out->file, out->buffer, out->used);
    out->used = 0;
    return out->status;
}

void text_print(text_file *out, const char *format, ...) {
    if (sizeof out->buffer - out->used <= LONGEST_PRINT)
        (void)text_flush(out);
    va_list values;
    va_start(values, format);
    int length = vsnprintf(out->buffer + out->used, LONGEST_PRINT + 1, format, values);
    va_end(values);
    out->used += (size_t)(length < 0 ? 0 : length < LONGEST_PRINT ? length : LONGEST_PRINT);
}

/* JSON must be UTF-8, and names may be any bytes. `valid` has three bytes for each of them. */
static void replace_stray_bytes(const char *text, char *valid) {
    while (*text) {
        int32_t character;
        ptrdiff_t length =
            utf8proc_iterate((const uint8_t *)text, (ptrdiff_t)strnlen(text, 4), &character);
        valid +=
            utf8proc_encode_char(length > 0 ? character : REPLACEMENT_CHARACTER, (uint8_t *)valid);
        text += max64(length, 1);
    }
}

void text_json_string(text_file *out, const char *text) {
    cJSON string = {.type = cJSON_String, .valuestring = calloc(strlen(text) + 1, 3)};
    if (string.valuestring)
        replace_stray_bytes(text, string.valuestring);
    char *json = string.valuestring ? cJSON_PrintUnformatted(&string) : NULL;
    if (!json && out->status == CLEAVE_OK)
        out->status = out_of_memory();
    for (const char *rest = json; rest && *rest; rest += strnlen(rest, LONGEST_PRINT))
        text_print(out, "%.*s", LONGEST_PRINT, rest);
    cJSON_free(json);
    free(string.valuestring);
}

void text_json_number(text_file *out, double number) {
    char digits[40] = "null";
    for (int count = 15; count <= 17 && isfinite(number); count++) {
        snprintf(digits, sizeof digits, "%.*g", count, number);
        if (strtod(digits, NULL) == number)
            break;
    }
    /* The program's locale may have another decimal point, of several bytes. */
    int whole = (int)strspn(digits, isfinite(number) ? "0123456789+-e" : "nul");
    const char *fraction = digits + whole + strcspn(digits + whole, "0123456789");
    text_print(out, "%.*s%s%s", whole, digits, *fraction ? "." : "", fraction);
}
