/* A file as UTF-8, however it was saved. Pipes work too. */
#ifndef CLEAVE_APP_CSV_TEXT_H
#define CLEAVE_APP_CSV_TEXT_H

#include <cleave/status.h>

#include <iconv.h>
#include <stdio.h>

/* Bytes that grow. A zeroed one is empty. */
typedef struct csv_bytes {
    char *data;
    size_t size, capacity;
} csv_bytes;

cleave_status csv_bytes_reserve(csv_bytes *bytes, size_t extra);

/* Keeps a zero byte after the end. */
cleave_status csv_bytes_append(csv_bytes *bytes, const void *data, size_t size);

typedef struct csv_text {
    FILE *file;
    const char *encoding; /* NULL if unknown: the bytes are passed on, and decoded cell by cell */
    iconv_t decoder;      /* from the encoding, or else from Windows-1252 */
    bool has_decoder, has_begun;
    bool has_options; /* as in csv_request */
    char *raw;        /* what has been read and not yet decoded */
    size_t raw_size;
    int64_t bytes_read, file_size; /* the size is 0 if unknown */
} csv_text;

bool csv_knows_encoding(const char *name);

/* Without an `encoding`, the file's first bytes decide. Closing is due even after a failure. */
cleave_status csv_text_open(csv_text *text, const char *path, const char *encoding);
void csv_text_close(csv_text *text);

/* Appends some more of the text, or nothing at its end. */
cleave_status csv_text_read(csv_text *text, csv_bytes *into);

/* The character at *at, which moves past it; or -1, without moving, if that is not UTF-8. */
int32_t csv_next_character(const char **at);

/* Spreadsheets save one byte to a character unless told otherwise, so while the encoding is
 * unknown, a cell that is not UTF-8 is read as Windows-1252. */
cleave_status csv_cell_to_utf8(const csv_text *text, const char *cell, size_t size,
                               csv_bytes *result);

/* Spaces of any width, and invisible marks. */
bool csv_is_blank(int32_t character);

#endif
