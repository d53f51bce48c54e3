/* The names, numbers and signs of an expression's text. */
#ifndef CLEAVE_OPS_EXPRESSION_TOKEN_H
#define CLEAVE_OPS_EXPRESSION_TOKEN_H

#include "core/error.h"

typedef enum token_kind {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_SIGN,
    TOKEN_INTEGER,
    TOKEN_REAL,
    TOKEN_IMAGINARY
} token_kind;

typedef struct token {
    token_kind kind;
    int position, length; /* in bytes, from 0 */
    union {
        uint64_t integer;
        double real;
    };
} token;

/* Replaces *t by the token after it. Zero it to start. */
cleave_status token_next(const char *text, token *t);

bool token_is(const char *text, const token *t, const char *spelling);

/* Whether the whole of `text` is a name. */
bool is_name(const char *text);

/* Puts a position, and what stands there, before this thread's error message. Returns `status`. */
cleave_status locate_error(const char *text, int position, cleave_status status);

#define MISTAKE(text, position, ...)                                                               \
    (locate_error(text, position, cleave_fail(CLEAVE_ERR_INVALID, __VA_ARGS__)), CLEAVE_ERR_INVALID)

#endif
