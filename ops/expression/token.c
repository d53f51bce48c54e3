/* Reads tokens as Python does, whatever the locale. */
#include "ops/expression/token.h"

#include "core/float_mode.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_DIGITS 100
#define LARGEST_EXPONENT 100000 /* any beyond gives the same zero or infinity */
#define SHOWN_BYTES 24

static bool is_printable(char c) {
    return c >= ' ' && c <= '~';
}

cleave_status locate_error(const char *text, int position, cleave_status status) {
    if (status == CLEAVE_OK)
        return status;
    char reason[ERROR_MESSAGE_SIZE];
    snprintf(reason, sizeof reason, "%s", cleave_error_message());
    const char *there = text + position;
    int shown = 0;
    while (shown < SHOWN_BYTES && is_printable(there[shown]))
        shown++;
    if (shown == 0)
        return cleave_fail(status, "at position %d of the expression%s: %s", position + 1,
                           *there ? "" : ", its end", reason);
    return cleave_fail(status, "at position %d of the expression, '%.*s%s': %s", position + 1,
                       shown, there, there[shown] ? "..." : "", reason);
}

/* 36 for what is neither a digit nor a letter. */
static int digit_value(char c) {
    return c >= '0' && c <= '9'   ? c - '0'
           : c >= 'a' && c <= 'z' ? c - 'a' + 10
           : c >= 'A' && c <= 'Z' ? c - 'A' + 10
                                  : 36;
}

static int word_length(const char *text) {
    int length = 0;
    while (text[length] == '_' || digit_value(text[length]) < 36)
        length++;
    return length;
}

bool is_name(const char *text) {
    return digit_value(*text) >= 10 && *text && !text[word_length(text)];
}

typedef struct digits {
    int count; /* may exceed what is kept */
    char text[MOST_DIGITS + 16];
} digits;

/* Steps over digits, between which single underscores may stand, and gives their number. */
static int read_digits(const char **at, int base, digits *d) {
    int count = 0;
    for (; digit_value(**at) < base; count++, d->count++) {
        if (d->count < MOST_DIGITS)
            d->text[d->count] = **at;
        *at += (*at)[1] == '_' && digit_value((*at)[2]) < base ? 2 : 1;
    }
    return count;
}

static bool to_integer(const digits *d, int base, uint64_t *value) {
    bool fits = d->count <= MOST_DIGITS;
    *value = 0;
    for (int i = 0; fits && i < d->count; i++)
        fits = !__builtin_mul_overflow(*value, (uint64_t)base, value) &&
               !__builtin_add_overflow(*value, (uint64_t)digit_value(d->text[i]), value);
    return fits;
}

static bool read_exponent(const char **at, int *exponent) {
    if (**at != 'e' && **at != 'E')
        return false;
    const bool is_negative = (*at)[1] == '-';
    const char *rest = *at + 1 + (is_negative || (*at)[1] == '+');
    digits d = {0};
    uint64_t size;
    if (read_digits(&rest, 10, &d) == 0)
        return false;
    if (!to_integer(&d, 10, &size) || size > LARGEST_EXPONENT)
        size = LARGEST_EXPONENT;
    *exponent += is_negative ? -(int)size : (int)size;
    *at = rest;
    return true;
}

/* Without a decimal point, the locale makes no difference to strtod. */
static void to_real(digits *d, int exponent, double *value) {
    USE_STANDARD_FLOAT_MODE();
    snprintf(d->text + d->count, sizeof d->text - (size_t)d->count, "e%d", exponent);
    *value = strtod(d->text, NULL);
}

static int base_of(const char *number) {
    const int letter = number[0] == '0' ? digit_value(number[1]) : 0;
    return letter == digit_value('x')   ? 16
           : letter == digit_value('o') ? 8
           : letter == digit_value('b') ? 2
                                        : 10;
}

static cleave_status read_number(const char *text, token *t) {
    const char *first = text + t->position;
    const int base = base_of(first);
    const char *at = base == 10 ? first : first + 2 + (first[2] == '_');
    digits d = {0};
    int exponent = 0;
    read_digits(&at, base, &d);
    t->kind = TOKEN_INTEGER;
    if (base == 10 && *at == '.') {
        at++;
        exponent = -read_digits(&at, base, &d);
        t->kind = TOKEN_REAL;
    }
    if (base == 10 && read_exponent(&at, &exponent))
        t->kind = TOKEN_REAL;
    if (base == 10 && (*at == 'j' || *at == 'J')) {
        at++;
        t->kind = TOKEN_IMAGINARY;
    }
    t->length = (int)(at - first);
    if (d.count == 0 || word_length(at) > 0 || *at == '.')
        return MISTAKE(text, t->position, "this is not a number");
    if (d.count > MOST_DIGITS)
        return MISTAKE(text, t->position, "a number has at most %d digits", MOST_DIGITS);
    if (t->kind != TOKEN_INTEGER)
        to_real(&d, exponent, &t->real);
    else if (!to_integer(&d, base, &t->integer))
        return MISTAKE(text, t->position, "the integer does not fit 64 bits; write it as a float");
    else if (base == 10 && *first == '0' && t->integer != 0)
        return MISTAKE(text, t->position,
                       "an integer cannot begin with 0; octal ones begin with 0o");
    return CLEAVE_OK;
}

static int sign_length(const char *at) {
    if (!strchr("+-*/%&|^~<>=!(),", *at))
        return 0;
    if ((at[1] == *at && strchr("*/<>", *at)) || (at[1] == '=' && strchr("<>=!", *at)))
        return 2;
    return *at != '!';
}

cleave_status token_next(const char *text, token *t) {
    const char *at = text + t->position + t->length;
    at += strspn(at, " \t\r\n");
    *t = (token){TOKEN_END, (int)(at - text)};
    if (!*at)
        return CLEAVE_OK;
    if (digit_value(at[*at == '.']) < 10)
        return read_number(text, t);
    t->kind = word_length(at) > 0 ? TOKEN_NAME : TOKEN_SIGN;
    t->length = t->kind == TOKEN_NAME ? word_length(at) : sign_length(at);
    if (t->length > 0)
        return CLEAVE_OK;
    if (is_printable(*at))
        return MISTAKE(text, t->position, "'%c' has no meaning here", *at);
    return MISTAKE(text, t->position, "the byte 0x%02X has no meaning here", (unsigned char)*at);
}

bool token_is(const char *text, const token *t, const char *spelling) {
    const char *at = text + t->position;
    return *at == *spelling && strncmp(at, spelling, (size_t)t->length) == 0 &&
           !spelling[t->length];
}
