/* Writes a cell of a CSV file. */
#include "csv_columns.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

/* A signed number is no formula, and stays a number. */
static bool looks_like_formula(const char *text) {
    text += strspn(text, " ");
    if (*text == '+' || *text == '-') {
        char *end;
        (void)strtod(text, &end);
        return *end != '\0' || text[strspn(text, "+-.0123456789eE")] != '\0';
    }
    return *text != '\0' && strchr("=@\t\r\n", *text);
}

/* Some spreadsheets split at semicolons and tabs whatever the file says, so those are quoted too.
 */
char *csv_format_cell(const char *text) {
    char *guarded;
    int length = asprintf(&guarded, "%s%s", looks_like_formula(text) ? "'" : "", text);
    if (length < 0)
        return NULL;
    if (length == 0 ||
        (!strpbrk(guarded, ",;\t\"\r\n") && guarded[0] != ' ' && guarded[length - 1] != ' '))
        return guarded;
    size_t size = csv_write(NULL, 0, guarded, (size_t)length);
    char *quoted = calloc(size + 1, 1);
    if (quoted)
        csv_write(quoted, size, guarded, (size_t)length);
    free(guarded);
    return quoted;
}
