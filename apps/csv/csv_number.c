/* Parses a column of numbers. */
#include "csv_number.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MINUS_SIGN 0x2212
#define CURLY_APOSTROPHE 0x2019

static const char marks[2] = {'.', ','};

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Writes the cell in ASCII and without blanks around it. Blanks and apostrophes within it become
 * spaces, and other characters '?'. */
static void simplify(const char *cell, char *plain) {
    char *end = plain;
    for (int32_t c; (c = csv_next_character(&cell)) > 0;) {
        if (csv_is_blank(c) && end == plain)
            continue;
        bool parts_digits = (c == '\'' || c == CURLY_APOSTROPHE) && is_digit(*cell);
        *end++ = (char)(csv_is_blank(c) || parts_digits ? ' '
                        : c == MINUS_SIGN               ? '-'
                        : c < 0x80                      ? c
                                                        : '?');
    }
    while (end > plain && end[-1] == ' ')
        end--;
    *end = '\0';
}

static int copy_digits(const char **from, char **to) {
    int count = 0;
    for (; is_digit(**from); count++)
        *(*to)++ = *(*from)++;
    return count;
}

/* Groups have three digits. Before the last they may have two, as in India. Returns how many
 * digits there were, or -1 if they are badly grouped. */
static int copy_whole_part(const char **from, char **to, char other_mark) {
    bool starts_with_zero = **from == '0';
    int count = copy_digits(from, to), group = 3;
    char separator = **from;
    if (separator != other_mark && separator != ' ')
        return count;
    if (count == 0 || count > 3 || starts_with_zero)
        return -1;
    while (**from == separator && (group == 3 || (group == 2 && separator == ','))) {
        ++*from;
        group = copy_digits(from, to);
    }
    return group == 3 && **from != 'e' && **from != 'E' ? count : -1;
}

/* Rewrites a number that has this decimal mark, if it has any, for strtod. */
static bool rewrite(const char *from, char *to, char mark) {
    if (*from == '+' || *from == '-')
        *to++ = *from++;
    int digits = copy_whole_part(&from, &to, mark == '.' ? ',' : '.');
    if (digits >= 0 && *from == mark) {
        *to++ = *localeconv()->decimal_point;
        from++;
        digits += copy_digits(&from, &to);
    }
    if (*from == 'e' || *from == 'E') {
        *to++ = *from++;
        if (*from == '+' || *from == '-')
            *to++ = *from++;
        if (copy_digits(&from, &to) == 0)
            return false;
    }
    *to = '\0';
    return digits > 0 && *from == '\0';
}

static bool read_word(const char *plain, double *value) {
    const char *word = plain + (*plain == '+' || *plain == '-');
    bool is_infinite = strcasecmp(word, "inf") == 0 || strcasecmp(word, "infinity") == 0;
    *value = !is_infinite ? NAN : *plain == '-' ? -INFINITY : INFINITY;
    return is_infinite || *plain == '\0' || strcasecmp(word, "nan") == 0;
}

/* Cells that waited were stored as whole numbers, with three digits after their mark. */
static void settle(csv_numbers *column, char mark) {
    double *values = (double *)(void *)column->values.data;
    const csv_bytes *rows = &column->undecided[mark == ','].rows;
    for (size_t i = 0; i < rows->size / sizeof(int64_t); i++)
        values[((const int64_t *)(void *)rows->data)[i]] /= 1000;
    for (int i = 0; i < 2; i++) {
        free(column->undecided[i].rows.data);
        column->undecided[i].rows = (csv_bytes){0};
    }
    column->mark = mark;
}

static cleave_status postpone(csv_numbers *column, const char *plain, int64_t line) {
    struct csv_undecided *waiting = &column->undecided[strchr(plain, ',') != NULL];
    int64_t row = (int64_t)(column->values.size / sizeof(double));
    if (waiting->rows.size == 0) {
        waiting->line = line;
        snprintf(waiting->text, sizeof waiting->text, "%s", plain);
    }
    return csv_bytes_append(&waiting->rows, &row, sizeof row);
}

static cleave_status refuse(const csv_numbers *column, const char *cell, bool fits_other_mark) {
    const char *name = column->mark == '.' ? "point" : "comma";
    if (!fits_other_mark)
        return cleave_fail(CLEAVE_ERR_FORMAT, "'%.60s' is not a number%s", cell,
                           column->has_options ? "; if it stands for none, name it with --missing"
                                               : "");
    if (column->mark_line == 0)
        return cleave_fail(CLEAVE_ERR_FORMAT, "'%.60s' is not a number with a decimal %s", cell,
                           name);
    return cleave_fail(CLEAVE_ERR_FORMAT, "'%.60s' does not fit the decimal %s of line %" PRId64,
                       cell, name, column->mark_line);
}

static cleave_status read_number(csv_numbers *column, const char *cell, const char *plain,
                                 char *rewritten, int64_t line, double *value) {
    char mark = column->mark;
    if (!mark) {
        bool fits[2] = {rewrite(plain, rewritten, '.'), rewrite(plain, rewritten, ',')};
        if (fits[0] != fits[1]) {
            mark = marks[fits[1]];
            column->mark_line = line;
            settle(column, mark);
        } else {
            mark = marks[strchr(plain, '.') != NULL];
            if (fits[0] && strpbrk(plain, ".,"))
                CLEAVE_TRY(postpone(column, plain, line));
        }
    }
    if (!rewrite(plain, rewritten, mark))
        return refuse(column, cell, rewrite(plain, rewritten, marks[mark == '.']));
    *value = strtod(rewritten, NULL);
    if (isinf(*value))
        return cleave_fail(CLEAVE_ERR_FORMAT, "'%.60s' is too large for float64", cell);
    return CLEAVE_OK;
}

cleave_status csv_numbers_add(csv_numbers *column, const char *cell, int64_t line) {
    size_t size = strlen(cell) + 1;
    CLEAVE_TRY(csv_bytes_reserve(&column->plain, 2 * size));
    char *plain = column->plain.data;
    double value;
    simplify(cell, plain);
    if (!read_word(plain, &value))
        CLEAVE_TRY(read_number(column, cell, plain, plain + size, line, &value));
    return csv_bytes_append(&column->values, &value, sizeof value);
}

cleave_status csv_numbers_finish(csv_numbers *column, char usual, int64_t *line) {
    const struct csv_undecided *unusual = &column->undecided[usual == '.'];
    if (unusual->rows.size > 0) {
        *line = unusual->line;
        return cleave_fail(CLEAVE_ERR_FORMAT,
                           "'%s' may have three decimals or be in the thousands%s", unusual->text,
                           column->has_options ? "; choose with --decimal point or --decimal comma"
                                               : "");
    }
    if (!column->mark)
        settle(column, usual);
    return CLEAVE_OK;
}

void csv_numbers_free(csv_numbers *column) {
    free(column->values.data);
    free(column->undecided[0].rows.data);
    free(column->undecided[1].rows.data);
    free(column->plain.data);
}
