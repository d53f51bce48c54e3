/* The syntax of fused expressions, which is a part of Python's. Parsing knows no types, variables
 * or elementwise functions, and gives plain data. */
#ifndef CLEAVE_OPS_EXPRESSION_SYNTAX_H
#define CLEAVE_OPS_EXPRESSION_SYNTAX_H

#include "ops/expression/token.h"

#include <cleave/reduce.h>

#define EXPRESSION_MOST_BYTES 4096
#define EXPRESSION_MOST_NESTING 32

typedef struct syntax_node {
    token token;
    /* NULL for a number, a variable or a call, and otherwise the function that an operator is. */
    const char *operator_function;
    bool is_call;
    int operands; /* how many values it takes from the nodes before it */
} syntax_node;

/* The outermost call, if that is a reduction. */
typedef struct syntax_reduction {
    cleave_reduction op; /* 0 for none */
    int position;
    bool has_axes, keep_dims;
    int axis_count, axes[CLEAVE_MAX_DIMS];
    double correction;
} syntax_reduction;

/* The nodes are in postfix order, and leave one value. */
typedef struct syntax {
    const char *text;
    syntax_node *nodes;
    int node_count;
    syntax_reduction reduction;
} syntax;

/* The text must outlive the result. On success syntax_free is due. */
cleave_status syntax_parse(syntax *parsed, const char *text);
void syntax_free(syntax *parsed);

#endif
