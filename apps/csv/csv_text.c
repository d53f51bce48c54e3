/* Reads a file and decodes it to UTF-8. */
#include "csv_text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <utf8proc.h>

/* Room for UTF-8: this much for each byte, and some for an encoding that holds characters back or
 * packs several into a byte. What does not fit waits for the next call. */
#define USUAL_GROWTH 3
#define SPARE_ROOM 64

#define RAW_BYTES ((size_t)1 << 16)
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

cleave_status csv_bytes_reserve(csv_bytes *bytes, size_t extra) {
    if (bytes->size + extra < bytes->capacity)
        return CLEAVE_OK;
    size_t capacity = bytes->size + bytes->size / 2 + extra + 1;
    char *data = realloc(bytes->data, capacity);
    if (!data) {
        cleave_fail(CLEAVE_ERR_MEMORY, "out of host memory");
        return CLEAVE_ERR_MEMORY;
    }
    bytes->data = data;
    bytes->capacity = capacity;
    return CLEAVE_OK;
}

cleave_status csv_bytes_append(csv_bytes *bytes, const void *data, size_t size) {
    CLEAVE_TRY(csv_bytes_reserve(bytes, size));
    if (size > 0)
        memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
    bytes->data[bytes->size] = '\0';
    return CLEAVE_OK;
}

static cleave_status fill_raw(csv_text *text) {
    size_t size = fread(text->raw + text->raw_size, 1, RAW_BYTES - text->raw_size, text->file);
    text->raw_size += size;
    text->bytes_read += (int64_t)size;
    return ferror(text->file) ? cleave_fail(CLEAVE_ERR_IO, "%s", strerror(errno)) : CLEAVE_OK;
}

static void consume_raw(csv_text *text, size_t size) {
    text->raw_size -= size;
    memmove(text->raw, text->raw + size, text->raw_size);
}

/* Text has no zero bytes, except that UTF-16 has one in each delimiter, digit and line end. */
static const char *unmarked_encoding(const csv_text *text) {
    size_t zeros[2] = {0, 0};
    for (size_t i = 0; i < text->raw_size; i++)
        zeros[i % 2] += text->raw[i] == '\0';
    if (zeros[0] + zeros[1] <= text->raw_size / 8)
        return NULL;
    return zeros[1] > 8 * zeros[0] ? "UTF-16LE" : zeros[0] > 8 * zeros[1] ? "UTF-16BE" : NULL;
}

static bool starts_with(const csv_text *text, const char *bytes, size_t size) {
    return text->raw_size >= size && memcmp(text->raw, bytes, size) == 0;
}

static const char *detect_encoding(const csv_text *text) {
    static const struct {
        const char *bytes, *encoding;
        size_t size;
    } marks[] = {{BYTE_ORDER_MARK, NULL, 3},
                 {"\xFF\xFE\0\0", "UTF-32LE", 4},
                 {"\0\0\xFE\xFF", "UTF-32BE", 4},
                 {"\xFF\xFE", "UTF-16LE", 2},
                 {"\xFE\xFF", "UTF-16BE", 2}};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (starts_with(text, marks[i].bytes, marks[i].size))
            return marks[i].encoding;
    return unmarked_encoding(text);
}

cleave_status csv_text_open(csv_text *text, const char *path, const char *encoding) {
    *text = (csv_text){.file = fopen(path, "rb")};
    if (!text->file)
        return cleave_fail(CLEAVE_ERR_IO, "%s", strerror(errno));
    if (!(text->raw = malloc(RAW_BYTES)))
        return cleave_fail(CLEAVE_ERR_MEMORY, "out of host memory");
    struct stat about;
    if (fstat(fileno(text->file), &about) == 0 && S_ISREG(about.st_mode))
        text->file_size = about.st_size;
    CLEAVE_TRY(fill_raw(text));
    if (starts_with(text, "PK\3\4", 4) || starts_with(text, "\xD0\xCF\x11\xE0", 4) ||
        starts_with(text, "\x1F\x8B", 2))
        return cleave_fail(CLEAVE_ERR_FORMAT,
                           "it is a workbook or is compressed; save or unpack it as CSV");
    text->encoding = encoding ? encoding : detect_encoding(text);
    text->decoder = iconv_open("UTF-8", text->encoding ? text->encoding : "WINDOWS-1252");
    text->has_decoder = (intptr_t)text->decoder != -1;
    if (text->encoding && !text->has_decoder)
        return cleave_fail(CLEAVE_ERR_UNSUPPORTED, "this system cannot decode %s", text->encoding);
    return CLEAVE_OK;
}

bool csv_knows_encoding(const char *name) {
    iconv_t decoder = iconv_open("UTF-8", name);
    return (intptr_t)decoder != -1 && iconv_close(decoder) == 0 && *name != '\0';
}

void csv_text_close(csv_text *text) {
    if (text->has_decoder)
        iconv_close(text->decoder);
    if (text->file)
        fclose(text->file);
    free(text->raw);
}

/* Converts as much as it can, and leaves in *size what it could not. No bytes end the text. */
static cleave_status decode(iconv_t decoder, const char *data, size_t *size, csv_bytes *into) {
    size_t room = USUAL_GROWTH * *size + SPARE_ROOM;
    CLEAVE_TRY(csv_bytes_reserve(into, room));
    char *from = (char *)data, *to = into->data + into->size;
    (void)iconv(decoder, *size > 0 ? &from : NULL, size, &to, &room);
    into->size = (size_t)(to - into->data);
    *to = '\0';
    return CLEAVE_OK;
}

static cleave_status take_raw(csv_text *text, csv_bytes *into) {
    CLEAVE_TRY(fill_raw(text));
    size_t left = text->encoding ? text->raw_size : 0;
    CLEAVE_TRY(text->encoding ? decode(text->decoder, text->raw, &left, into)
                              : csv_bytes_append(into, text->raw, text->raw_size));
    if (left > 0 && left == text->raw_size)
        return cleave_fail(CLEAVE_ERR_FORMAT, "it is not valid %s at byte %" PRId64, text->encoding,
                           text->bytes_read - (int64_t)left);
    consume_raw(text, text->raw_size - left);
    return CLEAVE_OK;
}

cleave_status csv_text_read(csv_text *text, csv_bytes *into) {
    size_t before = into->size, mark = strlen(BYTE_ORDER_MARK);
    /* Bytes that only shift an encoding's state give no text, and are not the end. */
    for (bool is_last = false; into->size == before && !is_last;) {
        is_last = text->raw_size == 0 && feof(text->file);
        CLEAVE_TRY(take_raw(text, into));
    }
    char *start = into->data + before;
    if (!text->has_begun && strncmp(start, BYTE_ORDER_MARK, mark) == 0) {
        into->size -= mark;
        memmove(start, start + mark, into->size - before + 1);
    }
    text->has_begun = true;
    return CLEAVE_OK;
}

int32_t csv_next_character(const char **at) {
    if (isascii(**at)) /* nearly every byte, so it is spared the call */
        return *(*at)++;
    int32_t character;
    ptrdiff_t length = utf8proc_iterate((const uint8_t *)*at, -1, &character);
    if (length < 0)
        return -1;
    *at += length;
    return character;
}

cleave_status csv_cell_to_utf8(const csv_text *text, const char *cell, size_t size,
                               csv_bytes *result) {
    result->size = 0;
    CLEAVE_TRY(csv_bytes_append(result, cell, size));
    const char *at = result->data, *end = at + size;
    while (at < end && csv_next_character(&at) >= 0)
        continue;
    if (at == end)
        return CLEAVE_OK;
    result->size = 0;
    if (!text->encoding && text->has_decoder)
        CLEAVE_TRY(decode(text->decoder, cell, &size, result));
    if (size == 0)
        return CLEAVE_OK;
    return text->encoding ? cleave_fail(CLEAVE_ERR_FORMAT, "it is not valid %s", text->encoding)
                          : cleave_fail(CLEAVE_ERR_FORMAT, "its encoding is unknown%s",
                                        text->has_options ? "; name it with --encoding" : "");
}

bool csv_is_blank(int32_t character) {
    return character == ' ' || (character >= '\t' && character <= '\r') || character == 0xA0 ||
           (character >= 0x2000 && character <= 0x200B) || character == 0x202F ||
           character == 0x3000 || character == 0xFEFF;
}
