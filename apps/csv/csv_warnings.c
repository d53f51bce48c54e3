/* Prints the warnings about a CSV file. */
#include "csv_warnings.h"

#include "csv_text.h"

#include <err.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wctype.h>

#define FNV_BASIS UINT64_C(0xCBF29CE484222325)
#define FNV_PRIME UINT64_C(0x100000001B3)

/* Fewer rows add up to the next one by chance too often. */
#define FEWEST_TOTALLED 3
#define TOTAL_TOLERANCE 1e-6

typedef struct outline {
    uint64_t hash;
    int64_t group;
} outline;

/* On a terminal the warning overwrites the progress bar, which is shorter. */
static void start_warning(void) {
    if (isatty(STDERR_FILENO))
        fputc('\r', stderr);
}

static uint64_t mix(uint64_t hash, int32_t character) {
    return (hash ^ towlower((wint_t)character)) * FNV_PRIME;
}

/* The C library's transliteration takes off accents, composed or not, and narrows wide letters. */
static uint64_t mix_as_ascii(uint64_t hash, int32_t character, iconv_t to_ascii) {
    wchar_t wide = character;
    char plain[16], *from = (char *)&wide, *to = plain;
    size_t given = sizeof wide, room = sizeof plain;
    if (character < 0x80 || (intptr_t)to_ascii == -1 ||
        iconv(to_ascii, &from, &given, &to, &room) == (size_t)-1 ||
        memchr(plain, '?', (size_t)(to - plain)))
        return mix(hash, character);
    for (const char *at = plain; at < to; at++)
        hash = mix(hash, *at);
    return hash;
}

/* The same for keys that differ only in case, accents, width, blanks or a final full stop. */
static uint64_t hash_outline(const char *name, iconv_t to_ascii) {
    uint64_t hash = FNV_BASIS;
    for (int32_t c; (c = csv_next_character(&name)) > 0;)
        if (!csv_is_blank(c) && (c != '.' || *name))
            hash = mix_as_ascii(hash, c, to_ascii);
    return hash;
}

static void fill_outlines(const csv_contents *c, outline *outlines) {
    locale_t letters = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t previous = uselocale(letters);
    iconv_t to_ascii = iconv_open("ASCII//TRANSLIT", "WCHAR_T");
    for (int64_t group = 0; group < c->groups; group++)
        outlines[group] = (outline){hash_outline(c->names[group], to_ascii), group};
    if ((intptr_t)to_ascii != -1)
        iconv_close(to_ascii);
    uselocale(previous);
    if (letters)
        freelocale(letters);
}

static int compare_outlines(const void *first, const void *second) {
    const outline *a = first, *b = second;
    if (a->hash != b->hash)
        return a->hash < b->hash ? -1 : 1;
    return (a->group > b->group) - (a->group < b->group);
}

static cleave_status warn_of_similar_keys(const csv_contents *c) {
    outline *outlines = malloc((size_t)c->groups * sizeof *outlines);
    if (!outlines)
        return cleave_fail(CLEAVE_ERR_MEMORY, "out of host memory");
    fill_outlines(c, outlines);
    qsort(outlines, (size_t)c->groups, sizeof *outlines, compare_outlines);
    int64_t earliest = 0, pairs = 0;
    for (int64_t i = 1; i < c->groups; i++)
        if (outlines[i].hash == outlines[i - 1].hash &&
            (pairs++ == 0 || outlines[i].group < outlines[earliest].group))
            earliest = i;
    if (pairs > 0) {
        start_warning();
        warnx("%s: warning: the keys '%.60s' and '%.60s' look alike but are separate groups%s",
              c->path, c->names[outlines[earliest - 1].group], c->names[outlines[earliest].group],
              pairs > 1 ? ", and so are others" : "");
    }
    free(outlines);
    return CLEAVE_OK;
}

/* The sum gives it away in any language. */
static bool ends_with_a_total(const csv_contents *c) {
    int64_t last = c->rows - 1, terms = 0;
    double sum = 0;
    for (int64_t row = 0; row < last; row++) {
        if (c->keys[row] == c->keys[last])
            return false;
        if (isnan(c->values[row]))
            continue;
        sum += c->values[row];
        terms++;
    }
    return terms >= FEWEST_TOTALLED && fabs(c->values[last] - sum) < TOTAL_TOLERANCE * fabs(sum);
}

cleave_status csv_print_warnings(const csv_contents *c) {
    if (c->rows == 0) {
        start_warning();
        warnx("%s: warning: no row below the header has a key, so there are no groups", c->path);
        return CLEAVE_OK;
    }
    if (ends_with_a_total(c)) {
        start_warning();
        warnx("%s: warning: the last row, '%.60s', is the sum of those above; remove it if it is "
              "a total",
              c->path, c->names[c->keys[c->rows - 1]]);
    }
    return warn_of_similar_keys(c);
}
