/* Finds a CSV file's header and delimiter. */
#include "csv_header.h"

#include "csv_rows.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#define DELIMITERS ",;\t|"

typedef enum likeness {
    UNLIKE,
    LOOSELY_LIKE,
    EQUAL
} likeness;

/* How well one row, split one way, would do as the header. */
typedef struct candidate {
    csv_header header;
    likeness best[CSV_WANTED];
    int64_t rivals[CSV_WANTED]; /* a later column that is as alike, else 0 */
    char listing[200];
} candidate;

typedef struct search {
    const csv_text *text;
    const char *const *names;
    csv_bytes cell;
    candidate row, best;
    char rival_delimiter; /* one that does as well as the best */
} search;

static int32_t next_letter(const char **at) {
    int32_t character;
    do
        character = csv_next_character(at);
    while (csv_is_blank(character) || character == '_');
    return character > 0 ? utf8proc_tolower(character) : character;
}

static likeness compare_names(const char *a, const char *b) {
    if (strcmp(a, b) == 0)
        return EQUAL;
    for (;;) {
        int32_t letter = next_letter(&a);
        if (letter != next_letter(&b) || letter < 0)
            return UNLIKE;
        if (letter == 0)
            return LOOSELY_LIKE;
    }
}

static cleave_status weigh_cell(csv_rows *rows, const char *cell, size_t size) {
    search *s = rows->context;
    candidate *row = &s->row;
    if (rows->column == 0)
        *row = (candidate){.header.delimiter = row->header.delimiter};
    cleave_status status = csv_cell_to_utf8(s->text, cell, size, &s->cell);
    if (status != CLEAVE_OK)
        return status == CLEAVE_ERR_MEMORY ? status : CLEAVE_OK;
    size_t listed = strlen(row->listing);
    if (listed + s->cell.size + 8 < sizeof row->listing && !strstr(row->listing, ", ..."))
        snprintf(row->listing + listed, sizeof row->listing - listed, "%s%s", listed ? ", " : "",
                 s->cell.data);
    else if (!strstr(row->listing, "..."))
        snprintf(row->listing + listed, sizeof row->listing - listed, "%s...", listed ? ", " : "");
    for (int i = 0; i < CSV_WANTED; i++) {
        likeness found = compare_names(s->cell.data, s->names[i]);
        if (found > row->best[i]) {
            row->best[i] = found;
            row->header.columns[i] = rows->column;
            row->rivals[i] = 0;
        } else if (found == row->best[i] && found != UNLIKE && row->rivals[i] == 0) {
            row->rivals[i] = rows->column;
        }
    }
    return CLEAVE_OK;
}

static int names_found(const candidate *c) {
    return (c->best[CSV_KEY] != UNLIKE) + (c->best[CSV_VALUE] != UNLIKE);
}

/* Positive if `a` is the likelier header. Of two that lack a name, the wider makes the better
 * message. */
static int64_t compare_candidates(const candidate *a, const candidate *b) {
    int64_t earlier = b->header.line - a->header.line, wider = a->header.width - b->header.width;
    if (names_found(a) != names_found(b))
        return names_found(a) - names_found(b);
    return (names_found(a) == CSV_WANTED && earlier != 0) || wider == 0 ? earlier : wider;
}

static cleave_status weigh_row(csv_rows *rows) {
    search *s = rows->context;
    s->row.header.line = rows->row_line;
    s->row.header.width = rows->column;
    int64_t lead = compare_candidates(&s->row, &s->best);
    if (lead > 0) {
        s->best = s->row;
        s->rival_delimiter = 0;
    } else if (lead == 0 && rows->column > 1) {
        s->rival_delimiter = s->row.header.delimiter;
    }
    /* Any failure stops the parser, and no later row could do better. */
    return names_found(&s->row) == CSV_WANTED ? CLEAVE_ERR_FORMAT : CLEAVE_OK;
}

/* Under a wrong delimiter the text need not parse. */
static cleave_status try_delimiter(search *s, char delimiter, const char *text, size_t size,
                                   bool is_whole) {
    csv_rows rows = {.on_cell = weigh_cell, .on_row = weigh_row, .context = s};
    s->row.header.delimiter = delimiter;
    csv_rows_init(&rows, delimiter);
    cleave_status status = csv_rows_feed(&rows, text, size);
    if (status == CLEAVE_OK && is_whole)
        status = csv_rows_finish(&rows);
    csv_rows_free(&rows);
    return status == CLEAVE_ERR_MEMORY ? status : CLEAVE_OK;
}

static cleave_status judge(const search *s) {
    const candidate *best = &s->best;
    if (best->header.line == 0)
        return cleave_fail(CLEAVE_ERR_FORMAT, "it has no header row");
    for (int i = 0; i < CSV_WANTED; i++) {
        if (best->best[i] == UNLIKE)
            return cleave_fail(CLEAVE_ERR_FORMAT,
                               "line %" PRId64 ": no column is named '%.80s': %s",
                               best->header.line, s->names[i], best->listing);
        if (best->rivals[i] > 0)
            return csv_fail_at(cleave_fail(CLEAVE_ERR_FORMAT,
                                           "both this column and column %" PRId64
                                           " are named '%.80s'; rename one",
                                           best->header.columns[i] + 1, s->names[i]),
                               best->header.line, best->rivals[i]);
    }
    if (s->rival_delimiter)
        return csv_fail_at(cleave_fail(CLEAVE_ERR_FORMAT, "the header fits two delimiters%s",
                                       s->text->has_options ? "; choose with --delimiter" : ""),
                           best->header.line, 0);
    return CLEAVE_OK;
}

cleave_status csv_find_header(const csv_text *text, const csv_bytes *head, bool is_whole,
                              const char *const names[CSV_WANTED], char delimiter,
                              csv_header *header) {
    search s = {.text = text, .names = names};
    const char given[] = {delimiter, '\0'};
    cleave_status status = CLEAVE_OK;
    for (const char *next = delimiter ? given : DELIMITERS; *next && status == CLEAVE_OK; next++)
        status = try_delimiter(&s, *next, head->data, head->size, is_whole);
    free(s.cell.data);
    *header = s.best.header;
    return status == CLEAVE_OK ? judge(&s) : status;
}
