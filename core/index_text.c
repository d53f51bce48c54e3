/* NumPy's basic indexing, from text. */
#include "core/error.h"
#include "core/shape.h"
#include "core/view.h"

#include <ctype.h>
#include <string.h>

/* Each axis can be indexed once and inserted once, around one ellipsis. */
#define MAX_TERMS (2 * CLEAVE_MAX_DIMS + 1)

typedef struct term {
    enum {
        TERM_POSITION,
        TERM_SLICE,
        TERM_NEW_AXIS,
        TERM_ELLIPSIS
    } kind;
    int64_t value[3]; /* a position, or start, stop and step */
} term;

typedef struct expression {
    term terms[MAX_TERMS];
    int count;
} expression;

static void skip_spaces(const char **cursor) {
    while (isspace((unsigned char)**cursor))
        ++*cursor;
}

static bool accept(const char **cursor, const char *word) {
    skip_spaces(cursor);
    if (strncmp(*cursor, word, strlen(word)) != 0)
        return false;
    *cursor += strlen(word);
    return true;
}

static cleave_status unexpected(const char *cursor) {
    if (*cursor == '\0')
        return FAIL(CLEAVE_ERR_INVALID, "it ends too early");
    return FAIL(CLEAVE_ERR_INVALID, "unexpected '%.12s'", cursor);
}

/* An integer, None or nothing. Huge values saturate, which slices treat as Python does. */
static cleave_status parse_bound(const char **cursor, int64_t *value, bool *present) {
    *value = CLEAVE_NONE;
    if (accept(cursor, "None") || accept(cursor, "newaxis") || accept(cursor, "np.newaxis")) {
        *present = true;
        return CLEAVE_OK;
    }
    bool negative = accept(cursor, "-"), has_sign = negative || accept(cursor, "+");
    skip_spaces(cursor);
    *present = isdigit((unsigned char)**cursor);
    if (!*present)
        return has_sign ? unexpected(*cursor) : CLEAVE_OK;
    int64_t magnitude = 0;
    for (; isdigit((unsigned char)**cursor); ++*cursor) {
        if (__builtin_mul_overflow(magnitude, 10, &magnitude) ||
            __builtin_add_overflow(magnitude, **cursor - '0', &magnitude))
            magnitude = INT64_MAX;
        if ((*cursor)[1] == '_' && isdigit((unsigned char)(*cursor)[2]))
            ++*cursor;
    }
    *value = negative ? -magnitude : magnitude;
    return CLEAVE_OK;
}

static cleave_status parse_term(const char **cursor, term *result) {
    *result = (term){TERM_ELLIPSIS, {CLEAVE_NONE, CLEAVE_NONE, CLEAVE_NONE}};
    if (accept(cursor, "...") || accept(cursor, "Ellipsis"))
        return CLEAVE_OK;
    bool present;
    int bounds = 0;
    do
        CLEAVE_TRY(parse_bound(cursor, &result->value[bounds++], &present));
    while (bounds < 3 && accept(cursor, ":"));
    if (bounds > 1)
        result->kind = TERM_SLICE;
    else if (present)
        result->kind = result->value[0] == CLEAVE_NONE ? TERM_NEW_AXIS : TERM_POSITION;
    else
        return unexpected(*cursor);
    return CLEAVE_OK;
}

static cleave_status parse_expression(const char *cursor, expression *result) {
    result->count = 0;
    bool more = !accept(&cursor, "()");
    while (more) {
        if (result->count == MAX_TERMS)
            return FAIL(CLEAVE_ERR_INVALID, "too many indices");
        CLEAVE_TRY(parse_term(&cursor, &result->terms[result->count++]));
        more = accept(&cursor, ",");
        skip_spaces(&cursor);
        more &= *cursor != '\0';
    }
    skip_spaces(&cursor);
    return *cursor == '\0' ? CLEAVE_OK : unexpected(cursor);
}

static int count_terms(const expression *parsed, unsigned kind) {
    int count = 0;
    for (int i = 0; i < parsed->count; i++)
        count += parsed->terms[i].kind == kind;
    return count;
}

static cleave_status apply_expression(cleave_view *view, const expression *parsed) {
    int indexed = count_terms(parsed, TERM_POSITION) + count_terms(parsed, TERM_SLICE);
    int skipped = view->ndim - indexed;
    if (count_terms(parsed, TERM_ELLIPSIS) > 1)
        return FAIL(CLEAVE_ERR_INVALID, "only one ellipsis is allowed");
    if (skipped < 0)
        return FAIL(CLEAVE_ERR_INDEX, "%d indices are too many for shape %s", indexed,
                    shape_format(view->ndim, view->shape).text);

    /* New axes go in last, so that the view is never wider than the result. */
    int new_axes[MAX_TERMS], new_count = 0, axis = 0;
    for (const term *t = parsed->terms; t < parsed->terms + parsed->count; t++) {
        if (t->kind == TERM_POSITION) {
            CLEAVE_TRY(view_at(view, axis, t->value[0]));
        } else if (t->kind == TERM_SLICE) {
            CLEAVE_TRY(view_slice(view, axis++, t->value[0], t->value[1], t->value[2]));
        } else if (t->kind == TERM_NEW_AXIS) {
            new_axes[new_count] = axis + new_count;
            new_count++;
        } else {
            axis += skipped;
        }
    }
    for (int i = 0; i < new_count; i++)
        CLEAVE_TRY(view_new_axis(view, new_axes[i]));
    return CLEAVE_OK;
}

static cleave_status view_index(cleave_view *view, const char *text) {
    CLEAVE_TRY(view_check(view));
    if (!text)
        return FAIL(CLEAVE_ERR_INVALID, "the index expression is NULL");
    expression parsed;
    cleave_status status = parse_expression(text, &parsed);
    if (status == CLEAVE_OK)
        status = apply_expression(view, &parsed);
    if (status != CLEAVE_OK)
        cleave_fail(status, "bad expression '%.60s': %s", text, cleave_error_message());
    return status;
}

cleave_view cleave_index(cleave_view view, const char *text) {
    return view_result(&view, view_index(&view, text));
}
