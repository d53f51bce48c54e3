/* Splits a CSV file's text into rows and cells. */
#include "csv_rows.h"

#include <inttypes.h>

/* A quote that is never closed would otherwise take the rest of the file into memory. */
#define MOST_CELL_MIB 16
#define CELL_GROWTH ((size_t)64 << 10)

cleave_status csv_fail_at(cleave_status status, int64_t line, int64_t column) {
    if (status != CLEAVE_OK)
        cleave_fail(status, "line %" PRId64 ", column %" PRId64 ": %s", line, column + 1,
                    cleave_error_message());
    return status;
}

static void end_cell(void *cell, size_t size, void *context) {
    csv_rows *rows = context;
    if (rows->status == CLEAVE_OK)
        rows->status = csv_fail_at(rows->on_cell(rows, cell, size), rows->cell_line, rows->column);
    rows->column++;
    rows->filled = size > 0 ? rows->column : rows->filled;
    rows->cell_line = rows->line;
}

static void end_row(int terminator, void *context) {
    (void)terminator;
    csv_rows *rows = context;
    if (rows->status == CLEAVE_OK && rows->filled > 0)
        rows->status = rows->on_row(rows);
    rows->column = rows->filled = 0;
    rows->is_in_row = false;
}

void csv_rows_init(csv_rows *rows, char delimiter) {
    csv_init(&rows->parser, CSV_REPALL_NL);
    csv_set_delim(&rows->parser, (unsigned char)delimiter);
    csv_set_blk_size(&rows->parser, CELL_GROWTH);
    rows->line = 1;
}

void csv_rows_free(csv_rows *rows) {
    csv_free(&rows->parser);
}

static cleave_status fail_in_cell(const csv_rows *rows) {
    bool is_too_long =
        csv_get_buffer_size((struct csv_parser *)&rows->parser) >> 20 > MOST_CELL_MIB;
    if (rows->parser.status == CSV_ENOMEM)
        return cleave_fail(CLEAVE_ERR_MEMORY, "out of host memory");
    if (is_too_long)
        cleave_fail(CLEAVE_ERR_FORMAT, "the cell is longer than %d MiB; is a quote left open?",
                    MOST_CELL_MIB);
    else
        cleave_fail(CLEAVE_ERR_FORMAT, "the quote that opens here is not closed");
    return csv_fail_at(CLEAVE_ERR_FORMAT, rows->cell_line, rows->column);
}

/* People type stray quotes, as in 5" disk, and within one line these are taken as text. In a row
 * that runs on over several lines they mean that an earlier quote has swallowed other rows. */
static cleave_status feed_part_of_line(csv_rows *rows, const char *text, size_t size) {
    if (!rows->is_in_row)
        rows->row_line = rows->cell_line = rows->line;
    rows->is_in_row = true;
    csv_set_opts(&rows->parser, CSV_REPALL_NL | (rows->line > rows->row_line ? CSV_STRICT : 0));
    size_t taken = csv_parse(&rows->parser, text, size, end_cell, end_row, rows);
    CLEAVE_TRY(rows->status);
    if (taken < size || csv_get_buffer_size(&rows->parser) >> 20 > MOST_CELL_MIB)
        return fail_in_cell(rows);
    return CLEAVE_OK;
}

cleave_status csv_rows_feed(csv_rows *rows, const char *text, size_t size) {
    for (const char *end = text + size, *last; text < end; text = last + 1) {
        for (last = text; last + 1 < end && *last != '\n' && *last != '\r';)
            last++;
        CLEAVE_TRY(feed_part_of_line(rows, text, (size_t)(last + 1 - text)));
        bool completes_return = *text == '\n' && rows->follows_return;
        rows->line += (*last == '\n' || *last == '\r') && !completes_return;
        rows->follows_return = *last == '\r';
    }
    return CLEAVE_OK;
}

cleave_status csv_rows_finish(csv_rows *rows) {
    csv_set_opts(&rows->parser, CSV_STRICT | CSV_STRICT_FINI);
    return csv_fini(&rows->parser, end_cell, end_row, rows) == 0 ? rows->status
                                                                 : fail_in_cell(rows);
}
