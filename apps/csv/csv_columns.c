/* One pass over the file, which keeps twelve bytes for each row and one copy of each key. */
#include "csv_columns.h"

#include "csv_header.h"
#include "csv_missing.h"
#include "csv_number.h"
#include "csv_rows.h"
#include "csv_warnings.h"

#include <cleave/ranks.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* The header must end within this much of the text. */
#define HEAD_SIZE ((size_t)1 << 20)

typedef struct group {
    UT_hash_handle hh;
    int32_t number;
    char name[];
} group;

typedef struct reader {
    const char *missing;
    csv_text text;
    csv_bytes chunk;
    csv_header header;
    csv_bytes cells[CSV_WANTED]; /* of the row at hand */
    int64_t value_line;
    group *groups;
    csv_bytes keys;
    csv_numbers numbers;
} reader;

static cleave_status out_of_memory(void) {
    cleave_fail(CLEAVE_ERR_MEMORY, "out of host memory");
    return CLEAVE_ERR_MEMORY;
}

static cleave_status keep_cell(csv_rows *rows, const char *cell, size_t size) {
    reader *r = rows->context;
    for (int i = 0; i < CSV_WANTED && rows->row_line > r->header.line; i++) {
        if (rows->column != r->header.columns[i])
            continue;
        if (size > 0 && memchr(cell, '\0', size))
            return cleave_fail(CLEAVE_ERR_FORMAT, "the cell holds a zero byte, so it is not text");
        CLEAVE_TRY(csv_cell_to_utf8(&r->text, cell, size, &r->cells[i]));
        r->value_line = i == CSV_VALUE ? rows->cell_line : r->value_line;
    }
    return CLEAVE_OK;
}

/* Blanks around a key are invisible in a spreadsheet, so they make no group of their own. */
static const char *trim(const char *text, size_t *size) {
    const char *first = NULL, *end = text;
    for (const char *at = text, *start = at; *at; start = at) {
        if (csv_is_blank(csv_next_character(&at)))
            continue;
        first = first ? first : start;
        end = at;
    }
    *size = first ? (size_t)(end - first) : 0;
    return first;
}

static cleave_status add_key(reader *r, const char *name, size_t size) {
    group *found;
    HASH_FIND(hh, r->groups, name, size, found);
    if (!found) {
        if (HASH_COUNT(r->groups) == INT32_MAX)
            return cleave_fail(CLEAVE_ERR_UNSUPPORTED, "it has more than %d keys", INT32_MAX);
        found = calloc(1, sizeof *found + size + 1);
        if (!found)
            return out_of_memory();
        found->number = (int32_t)HASH_COUNT(r->groups);
        memcpy(found->name, name, size);
        HASH_ADD_KEYPTR(hh, r->groups, found->name, size, found);
        if (!found->hh.tbl) {
            free(found);
            return out_of_memory();
        }
    }
    return csv_bytes_append(&r->keys, &found->number, sizeof found->number);
}

/* A row that is too long has a delimiter within a cell, which may have shifted the wanted ones. */
static cleave_status check_width(const csv_rows *rows, const csv_header *header) {
    bool is_short =
        rows->column <= header->columns[CSV_KEY] || rows->column <= header->columns[CSV_VALUE];
    if (!is_short && rows->filled <= header->width)
        return CLEAVE_OK;
    cleave_fail(CLEAVE_ERR_FORMAT,
                "the row %s, but the header on line %" PRId64 " has %" PRId64 " columns%s",
                is_short ? "ends before here" : "goes on", header->line, header->width,
                is_short ? "" : "; quote cells that contain the delimiter");
    return csv_fail_at(CLEAVE_ERR_FORMAT, rows->row_line, is_short ? rows->column : header->width);
}

static cleave_status keep_row(csv_rows *rows) {
    reader *r = rows->context;
    if (rows->row_line <= r->header.line)
        return CLEAVE_OK;
    CLEAVE_TRY(check_width(rows, &r->header));
    size_t size;
    const char *key = trim(r->cells[CSV_KEY].data, &size);
    if (size == 0)
        return CLEAVE_OK;
    CLEAVE_TRY(add_key(r, key, size));
    const char *value = r->cells[CSV_VALUE].data, *word = trim(value, &size);
    value = csv_is_missing(word, size, r->missing) ? "" : value;
    return csv_fail_at(csv_numbers_add(&r->numbers, value, r->value_line), r->value_line,
                       r->header.columns[CSV_VALUE]);
}

static cleave_status read_header(reader *r, const csv_request *request) {
    bool is_whole = false;
    while (!is_whole && r->chunk.size < HEAD_SIZE) {
        size_t before = r->chunk.size;
        CLEAVE_TRY(csv_text_read(&r->text, &r->chunk));
        is_whole = r->chunk.size == before;
    }
    return csv_find_header(&r->text, &r->chunk, is_whole,
                           (const char *[]){request->key, request->value}, request->delimiter,
                           &r->header);
}

static cleave_status read_rows(reader *r, const csv_request *request, csv_rows *rows) {
    while (r->chunk.size > 0) {
        if (request->progress)
            request->progress("reading", r->text.bytes_read, r->text.file_size);
        CLEAVE_TRY(csv_rows_feed(rows, r->chunk.data, r->chunk.size));
        r->chunk.size = 0;
        CLEAVE_TRY(csv_text_read(&r->text, &r->chunk));
    }
    CLEAVE_TRY(csv_rows_finish(rows));
    int64_t line = 0;
    cleave_status status =
        csv_numbers_finish(&r->numbers, r->header.delimiter == ';' ? ',' : '.', &line);
    csv_blank_out_numbers((double *)(void *)r->numbers.values.data,
                          r->numbers.values.size / sizeof(double), r->missing);
    return csv_fail_at(status, line, r->header.columns[CSV_VALUE]);
}

static cleave_status read_file(reader *r, const csv_request *request) {
    CLEAVE_TRY(csv_text_open(&r->text, request->path, request->encoding));
    r->text.has_options = r->numbers.has_options = request->has_options;
    CLEAVE_TRY(read_header(r, request));
    r->numbers.mark = request->decimal_mark;
    csv_rows rows = {.on_cell = keep_cell, .on_row = keep_row, .context = r};
    csv_rows_init(&rows, r->header.delimiter);
    cleave_status status = read_rows(r, request, &rows);
    csv_rows_free(&rows);
    return status;
}

/* The array takes over the bytes. */
static cleave_status bind_column(cleave_runtime *runtime, const csv_request *request,
                                 const char *name, const cleave_dtype *dtype, csv_bytes *bytes,
                                 cleave_view *array) {
    CLEAVE_TRY(cleave_array_bind(
        runtime,
        &CLEAVE_ARRAY(.name = name, .dtype = dtype, .layout = request->layout,
                      CLEAVE_SHAPE((int64_t)bytes->size / cleave_dtype_size(dtype)),
                      .release = free, .release_context = bytes->data),
        bytes->data, array));
    *bytes = (csv_bytes){0};
    return CLEAVE_OK;
}

static cleave_status bind_columns(cleave_runtime *runtime, const csv_request *request, reader *r,
                                  csv_columns *columns) {
    csv_contents contents = {.path = request->path,
                             .keys = (const void *)r->keys.data,
                             .values = (const void *)r->numbers.values.data,
                             .groups = HASH_COUNT(r->groups),
                             .rows = (int64_t)(r->keys.size / sizeof(int32_t))};
    CLEAVE_TRY(bind_column(runtime, request, request->key, CLEAVE_INT32, &r->keys, &columns->keys));
    CLEAVE_TRY(bind_column(runtime, request, request->value, CLEAVE_FLOAT64, &r->numbers.values,
                           &columns->values));
    columns->names = calloc(HASH_COUNT(r->groups) + (size_t)1, sizeof *columns->names);
    if (!columns->names)
        return out_of_memory();
    for (const group *each = r->groups; each; each = each->hh.next)
        columns->names[columns->groups++] = each->name;
    HASH_CLEAR(hh, r->groups);
    contents.names = columns->names;
    return cleave_rank(NULL) == 0 ? csv_print_warnings(&contents) : CLEAVE_OK;
}

static void free_reader(reader *r) {
    group *each = r->groups;
    HASH_CLEAR(hh, r->groups);
    while (each) {
        group *next = each->hh.next;
        free(each);
        each = next;
    }
    csv_text_close(&r->text);
    csv_numbers_free(&r->numbers);
    free(r->chunk.data);
    free(r->cells[CSV_KEY].data);
    free(r->cells[CSV_VALUE].data);
    free(r->keys.data);
}

cleave_status csv_read_columns(cleave_runtime *runtime, const csv_request *request,
                               csv_columns *result) {
    reader r = {.missing = request->missing};
    csv_columns columns = {0};
    cleave_status status = read_file(&r, request);
    if (status == CLEAVE_OK)
        status = bind_columns(runtime, request, &r, &columns);
    free_reader(&r);
    if (status == CLEAVE_OK) {
        *result = columns;
        return CLEAVE_OK;
    }
    csv_free_names(&columns);
    (void)cleave_array_destroy(columns.keys);
    (void)cleave_array_destroy(columns.values);
    return cleave_fail(status, "%s: %s", request->path, cleave_error_message());
}

void csv_free_names(csv_columns *columns) {
    for (int64_t i = 0; columns->names && i < columns->groups; i++)
        free((char *)columns->names[i] - offsetof(group, name));
    free((void *)columns->names);
    columns->names = NULL;
}
