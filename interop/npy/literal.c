/* Parses Python literals. */
#include "interop/npy/literal.h"

#include <cleave/dtype.h>

#include <string.h>
#include <utf8proc.h>

/* A level of records takes a list and a tuple, and a sub-array one more tuple. */
#define MAX_DEPTH (4 * CLEAVE_MAX_NESTING)

#define MAX_CHARACTER 0x10FFFF
#define SURROGATE_LEAD 0xED
#define CHARACTERS_PER_LEAD 0x1000

/* Python's strings may hold lone surrogates, which utf8proc writes but does not read. They are
 * read from one lead byte lower, where every character is valid. */
int32_t literal_next_character(const char **cursor, const char *end) {
    uint8_t bytes[4] = {0};
    memcpy(bytes, *cursor, (size_t)min64(end - *cursor, sizeof bytes));
    bool is_lowered = bytes[0] == SURROGATE_LEAD;
    bytes[0] -= is_lowered;
    int32_t character;
    ptrdiff_t length = utf8proc_iterate(bytes, sizeof bytes, &character);
    *cursor += max64(length, 1);
    return length < 0 ? -1 : character + (is_lowered ? CHARACTERS_PER_LEAD : 0);
}

typedef struct parser {
    const char *start, *at, *end;
    bool is_utf8;
    literal_tree *tree;
    char *free_string;
} parser;

static cleave_status malformed(const parser *p, const char *expected) {
    return FAIL(CLEAVE_ERR_FORMAT, "the header is malformed: expected %s at its byte %td", expected,
                p->at - p->start);
}

static char peek(const parser *p) {
    return (char)(p->at < p->end ? *p->at : '\0');
}

static bool next_is_in(const parser *p, const char *set) {
    return peek(p) != '\0' && strchr(set, peek(p));
}

static void skip_spaces(parser *p) {
    while (next_is_in(p, " \t\n\r\f"))
        p->at++;
}

static bool accept(parser *p, const char *word) {
    skip_spaces(p);
    size_t length = strlen(word);
    if ((size_t)(p->end - p->at) < length || memcmp(p->at, word, length) != 0)
        return false;
    p->at += length;
    return true;
}

/* The value of the next character as a digit, or one too large for any base. */
static int next_digit(const parser *p) {
    int c = (unsigned char)peek(p), letter = (c | 0x20) - 'a';
    return c >= '0' && c <= '9' ? c - '0' : letter >= 0 && letter < 6 ? letter + 10 : 16;
}

static cleave_status parse_code(parser *p, int base, int fewest, int most, int32_t *character) {
    int64_t code = 0;
    int digits = 0;
    for (; digits < most && next_digit(p) < base; digits++, p->at++)
        code = code * base + next_digit(p);
    if (digits < fewest || code > MAX_CHARACTER)
        return malformed(p, "the code of a character");
    *character = (int32_t)code;
    return CLEAVE_OK;
}

/* After a backslash. As in Python, one that starts no escape stands for itself. */
static cleave_status parse_escape(parser *p, int32_t *character) {
    static const char letters[] = "\\'\"abfnrtv", meanings[] = "\\'\"\a\b\f\n\r\t\v";
    char letter = peek(p);
    *character = '\\';
    if (next_digit(p) < 8)
        return parse_code(p, 8, 1, 3, character);
    if (letter == 'N')
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "the header spells a character by its Unicode name");
    if (next_is_in(p, "xuU")) {
        int digits = letter == 'x' ? 2 : letter == 'u' ? 4 : 8;
        p->at++;
        return parse_code(p, 16, digits, digits, character);
    }
    if (next_is_in(p, letters)) {
        *character = (unsigned char)meanings[strchr(letters, letter) - letters];
        p->at++;
    }
    return CLEAVE_OK;
}

static cleave_status parse_string(parser *p, bool is_bytes, literal *result) {
    char quote = *p->at++;
    *result = (literal){is_bytes ? LITERAL_OTHER : LITERAL_STRING, .text = p->free_string};
    while (peek(p) != quote) {
        if (peek(p) == '\0' || peek(p) == '\n')
            return malformed(p, "the end of a string");
        int32_t character =
            p->is_utf8 ? literal_next_character(&p->at, p->end) : (unsigned char)*p->at++;
        if (character < 0)
            return malformed(p, "UTF-8");
        if (character == '\\' && peek(p) == '\n') {
            p->at++;
            continue;
        }
        if (character == '\\')
            CLEAVE_TRY(parse_escape(p, &character));
        if (character == 0 && !is_bytes)
            return FAIL(CLEAVE_ERR_UNSUPPORTED, "a name in the header holds a NUL character");
        p->free_string += utf8proc_encode_char(character, (uint8_t *)p->free_string);
    }
    p->at++;
    *p->free_string++ = '\0';
    return CLEAVE_OK;
}

static cleave_status parse_number(parser *p, literal *result) {
    bool negative = accept(p, "-");
    if (!negative)
        accept(p, "+");
    if (next_digit(p) >= 10)
        return malformed(p, "a value");
    int64_t magnitude = 0;
    for (; next_digit(p) < 10; p->at++)
        if (__builtin_mul_overflow(magnitude, 10, &magnitude) ||
            __builtin_add_overflow(magnitude, next_digit(p), &magnitude))
            magnitude = INT64_MAX;
    *result = (literal){LITERAL_INTEGER, .integer = negative ? -magnitude : magnitude};
    if (!p->is_utf8 && peek(p) == 'L') {
        p->at++;
    } else if (next_is_in(p, ".eEj+-")) {
        result->kind = LITERAL_OTHER;
        while (next_is_in(p, "0123456789.eEj+-"))
            p->at++;
    }
    return CLEAVE_OK;
}

static cleave_status parse_atom(parser *p, literal *result) {
    bool is_true = accept(p, "True");
    if (is_true || accept(p, "False")) {
        *result = (literal){LITERAL_BOOL, .integer = is_true};
        return CLEAVE_OK;
    }
    if (accept(p, "None"))
        return CLEAVE_OK;
    bool is_bytes = next_is_in(p, "bB"), has_prefix = next_is_in(p, "bBuU");
    p->at += has_prefix;
    if (next_is_in(p, "'\""))
        return parse_string(p, is_bytes, result);
    p->at -= has_prefix;
    return parse_number(p, result);
}

static cleave_status parse_value(parser *p, int depth);

/* After the opening bracket. Parentheses around one item without a comma only group. */
static cleave_status parse_items(parser *p, literal_kind kind, const char *closer, int depth) {
    if (depth > MAX_DEPTH)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "records nest more than %d deep", CLEAVE_MAX_NESTING);
    int64_t self = p->tree->nodes.count;
    CLEAVE_TRY(VECTOR_PUSH(&p->tree->nodes, ((literal){.kind = kind})));
    int count = 0;
    bool after_comma = true;
    while (!accept(p, closer)) {
        if (!after_comma)
            return malformed(p, "a comma or a closing bracket");
        CLEAVE_TRY(parse_value(p, depth + 1));
        if (kind == LITERAL_DICT && !accept(p, ":"))
            return malformed(p, "a colon");
        if (kind == LITERAL_DICT)
            CLEAVE_TRY(parse_value(p, depth + 1));
        count += kind == LITERAL_DICT ? 2 : 1;
        after_comma = accept(p, ",");
    }
    literal *container = &p->tree->nodes.items[self];
    container->count = count;
    container->span = (int)(p->tree->nodes.count - self);
    if (kind == LITERAL_TUPLE && count == 1 && !after_comma) {
        memmove(container, container + 1, (size_t)container[1].span * sizeof *container);
        p->tree->nodes.count--;
    }
    return CLEAVE_OK;
}

static cleave_status parse_value(parser *p, int depth) {
    if (accept(p, "("))
        return parse_items(p, LITERAL_TUPLE, ")", depth);
    if (accept(p, "["))
        return parse_items(p, LITERAL_LIST, "]", depth);
    if (accept(p, "{"))
        return parse_items(p, LITERAL_DICT, "}", depth);
    literal atom = {LITERAL_OTHER};
    CLEAVE_TRY(parse_atom(p, &atom));
    atom.span = 1;
    return VECTOR_PUSH(&p->tree->nodes, atom);
}

cleave_status literal_parse(const char *text, int64_t length, bool is_utf8, literal_tree *tree) {
    /* Latin-1 at most doubles as UTF-8, and a string's quotes leave room for its terminator. */
    *tree = (literal_tree){.strings = malloc((size_t)length * 2 + 1)};
    if (!tree->strings)
        return out_of_memory();
    parser p = {text, text, text + length, is_utf8, tree, tree->strings};
    CLEAVE_TRY(parse_value(&p, 0));
    skip_spaces(&p);
    return p.at == p.end ? CLEAVE_OK : malformed(&p, "nothing more");
}

void literal_free(literal_tree *tree) {
    VECTOR_FREE(&tree->nodes);
    free(tree->strings);
}
