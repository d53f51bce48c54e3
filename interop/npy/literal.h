/* The Python literals that a .npy header is written in. */
#ifndef CLEAVE_INTEROP_NPY_LITERAL_H
#define CLEAVE_INTEROP_NPY_LITERAL_H

#include "core/vector.h"

typedef enum literal_kind {
    LITERAL_OTHER, /* None, bytes, a float: good only as a title */
    LITERAL_BOOL,
    LITERAL_INTEGER,
    LITERAL_STRING,
    LITERAL_TUPLE,
    LITERAL_LIST,
    LITERAL_DICT /* keys and values in turn */
} literal_kind;

/* A container is followed by its items, each with its own items behind it. */
typedef struct literal {
    literal_kind kind;
    int count; /* of items */
    int span;  /* literals from this one to the one after its last descendant */
    union {
        int64_t integer;  /* saturated */
        const char *text; /* UTF-8 */
    };
} literal;

typedef struct literal_tree {
    VECTOR(literal) nodes; /* the first is the root */
    char *strings;
} literal_tree;

/* Parses `length` bytes of UTF-8, or else of Latin-1 in which integers may end in L. The tree must
 * be freed even after a failure. */
cleave_status literal_parse(const char *text, int64_t length, bool is_utf8, literal_tree *tree);
void literal_free(literal_tree *tree);

static inline const literal *literal_next(const literal *item) {
    return item + item->span;
}

/* Steps over one character, or gives -1 for bad UTF-8. Surrogates pass, as in Python's strings. */
int32_t literal_next_character(const char **cursor, const char *end);

#endif
