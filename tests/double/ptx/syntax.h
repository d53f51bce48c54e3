/* PTX as text: tokens, declarations, and a module's table of contents. */
#ifndef CLEAVE_TESTS_DOUBLE_PTX_SYNTAX_H
#define CLEAVE_TESTS_DOUBLE_PTX_SYNTAX_H

#include "tests/double/ptx/program.h"

#include <map>

namespace cuda_double::ptx {

using token = std::string_view;

/* Reads a run of tokens. Past the end it gives empty ones. */
struct cursor {
    const token *at = nullptr, *end = nullptr;

    bool done() const {
        return at >= end;
    }
    token peek(int ahead = 0) const {
        return ahead < end - at ? at[ahead] : token();
    }
    token take();
    bool accept(token wanted);
    void expect(token wanted);
    /* Takes what precedes `last`, and drops that. Brackets of its kind may nest. */
    cursor until(token last);
};

/* A fundamental type, such as .u32. */
struct type {
    char kind = 0; /* b, u, s, f, p for a predicate, h for bfloat16; 0 for no type */
    unsigned bits = 0;
    bool is_pair = false; /* as in .f16x2 */

    bool is_float() const {
        return kind == 'f' || kind == 'h';
    }
};

type type_named(token name); /* without the dot */

bool is_number(token t);
/* The bits of a literal, with its sign, in an instruction or a variable of that type. */
uint64_t take_literal(cursor &c, type of);

struct declaration {
    token space, name;
    type element;
    size_t bytes = 0, alignment = 1; /* no bytes for an array of unknown length */
};

/* Takes the space, the attributes, the name and the lengths. */
declaration take_declaration(cursor &c);

struct function {
    bool is_kernel = false;
    cursor results, parameters, directives, body;
};

struct variable {
    declaration declared;
    cursor initialiser;
    std::vector<std::max_align_t> storage = {}; /* filled at its first use */
};

struct module {
    std::string text;
    std::vector<token> tokens;
    int architecture = 0;
    std::map<token, function> functions;
    std::map<token, variable> variables;
};

/* The memory of a variable in the global or constant space. */
window window_of(variable &v);

} // namespace cuda_double::ptx

#endif
