/* Writes buffered text and JSON strings. */
#include "core/text_file.h"

#include <stdarg.h>
#include <stdio.h>

#define LONGEST_PRINT 1000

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

/* Of the well-formed sequence that starts with a byte above 127, or 0. */
static int utf8_length(const unsigned char *c) {
    int length = *c < 0xC2 || *c > 0xF4 ? 0 : *c < 0xE0 ? 2 : *c < 0xF0 ? 3 : 4;
    int lowest = *c == 0xE0 ? 0xA0 : *c == 0xF0 ? 0x90 : 0x80;
    int highest = *c == 0xED ? 0x9F : *c == 0xF4 ? 0x8F : 0xBF;
    for (int i = 1; i < length; i++, lowest = 0x80, highest = 0xBF)
        if (c[i] < lowest || c[i] > highest)
            return 0;
    return length;
}

void text_json_string(text_file *out, const char *text) {
    text_print(out, "\"");
    for (const unsigned char *c = (const unsigned char *)text; *c;) {
        int plain = 0;
        while (plain < LONGEST_PRINT && c[plain] >= ' ' && c[plain] < 0x80 && c[plain] != '"' &&
               c[plain] != '\\')
            plain++;
        if (*c >= 0x80)
            plain = utf8_length(c);
        if (plain > 0)
            text_print(out, "%.*s", plain, (const char *)c);
        else
            text_print(out, "\\u%04x", *c < 0x80 ? *c : 0xFFFD);
        c += plain > 0 ? plain : 1;
    }
    text_print(out, "\"");
}
