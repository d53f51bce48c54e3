/* Looks up an expression's names, and hands its nodes to a builder. */
#include "ops/expression/translate.h"

#include "ops/expression/constant.h"

#include <stdlib.h>

/* Other names in NumPy or the array API, and the table's. */
static const char *const aliases[][2] = {{"absolute", "abs"},
                                         {"power", "pow"},
                                         {"mod", "remainder"},
                                         {"true_divide", "divide"},
                                         {"conjugate", "conj"},
                                         {"around", "round"},
                                         {"bitwise_not", "invert"},
                                         {"bitwise_invert", "invert"},
                                         {"left_shift", "bitwise_left_shift"},
                                         {"right_shift", "bitwise_right_shift"},
                                         {"arcsin", "asin"},
                                         {"arccos", "acos"},
                                         {"arctan", "atan"},
                                         {"arctan2", "atan2"},
                                         {"arcsinh", "asinh"},
                                         {"arccosh", "acosh"},
                                         {"arctanh", "atanh"}};

static const struct {
    const char *name;
    number_type type;
    number value;
} constants[] = {{"True", NUMBER_BOOL, {.i = 1}},
                 {"False", NUMBER_BOOL, {.i = 0}},
                 {"pi", NUMBER_FLOAT64, {.d = M_PI}},
                 {"e", NUMBER_FLOAT64, {.d = M_E}},
                 {"inf", NUMBER_FLOAT64, {.d = (double)INFINITY}},
                 {"nan", NUMBER_FLOAT64, {.d = (double)NAN}}};

typedef struct translator {
    const char *text;
    const cleave_variable *variables;
    int variable_count;
    program_builder *builder;
    cleave_array_spec shape; /* to which the variables so far broadcast */
} translator;

static bool is_spelled(const char *name, size_t length, const char *spelling) {
    return strncmp(name, spelling, length) == 0 && !spelling[length];
}

static cleave_status find_function(const char *name, size_t length, elementwise_function *found) {
    const elementwise_function *function = function_named(name, length);
    for (int i = 0; !function && i < COUNT_OF(aliases); i++)
        if (is_spelled(name, length, aliases[i][0]))
            function = function_named(aliases[i][1], strlen(aliases[i][1]));
    if (function) {
        *found = *function;
        return CLEAVE_OK;
    }
    for (number_type type = 0; type < NUMBER_NONE; type++)
        if (is_spelled(name, length, cleave_dtype_name(number_dtype(type)))) {
            *found = function_casting_to(type);
            return CLEAVE_OK;
        }
    return FAIL(CLEAVE_ERR_INVALID, "there is no function '%.*s'", (int)min64((int64_t)length, 60),
                name);
}

static cleave_status look_up(translator *t, const token *name, term *found) {
    for (const cleave_variable *v = t->variables; v < t->variables + t->variable_count; v++) {
        if (!token_is(t->text, name, v->name))
            continue;
        program_value value;
        CLEAVE_TRY(program_operand(t->builder, &v->view, "an expression", &value));
        *found = term_of(value);
        return broadcast_with(&t->shape, &v->view);
    }
    for (int i = 0; i < COUNT_OF(constants); i++)
        if (token_is(t->text, name, constants[i].name)) {
            *found = weak_term(constants[i].type, constants[i].value);
            return CLEAVE_OK;
        }
    return FAIL(CLEAVE_ERR_INVALID, "there is no variable '%.*s'", (int)min64(name->length, 60),
                t->text + name->position);
}

static term literal(const token *t) {
    if (t->kind == TOKEN_INTEGER)
        return integer_term(t->integer);
    return t->kind == TOKEN_REAL ? weak_term(NUMBER_FLOAT64, (number){.d = t->real})
                                 : weak_term(NUMBER_COMPLEX128, (number){.z = {0, t->real}});
}

static cleave_status check_length(const term *t) {
    return t->is_too_long ? FAIL(CLEAVE_ERR_INVALID,
                                 "an integer here does not fit 64 bits; write it as a float")
                          : CLEAVE_OK;
}

/* Leaves the result in the first operand. */
static cleave_status apply(translator *t, const syntax_node *node, term *operands) {
    const char *name = node->is_call ? t->text + node->token.position : node->operator_function;
    const size_t length = node->is_call ? (size_t)node->token.length : strlen(name);
    elementwise_function function;
    CLEAVE_TRY(find_function(name, length, &function));
    if (node->operands != function.arity)
        return FAIL(CLEAVE_ERR_INVALID, "%.*s takes %d argument%s, not %d", (int)length, name,
                    function.arity, function.arity == 1 ? "" : "s", node->operands);
    if (!node->is_call && operands[0].value.is_weak && operands[function.arity - 1].value.is_weak)
        return constant_operate(function_named(name, length), operands);
    program_value values[FORMULA_OPERANDS], result;
    for (int k = 0; k < function.arity; k++) {
        CLEAVE_TRY(check_length(&operands[k]));
        values[function_place(&function, k)] = operands[k].value;
    }
    CLEAVE_TRY(program_apply(t->builder, &function, values, &result));
    *operands = term_of(result);
    return CLEAVE_OK;
}

static cleave_status translate_nodes(translator *t, const syntax *parsed, term *stack,
                                     program_value *result) {
    term *top = stack;
    for (const syntax_node *node = parsed->nodes; node < parsed->nodes + parsed->node_count;
         node++, top++) {
        cleave_status status = CLEAVE_OK;
        top -= node->operands;
        if (node->is_call || node->operator_function)
            status = apply(t, node, top);
        else if (node->token.kind == TOKEN_NAME)
            status = look_up(t, &node->token, top);
        else
            *top = literal(&node->token);
        CLEAVE_TRY(locate_error(t->text, node->token.position, status));
    }
    *result = stack->value;
    return locate_error(t->text, 0, check_length(stack));
}

cleave_status translate(const syntax *parsed, const cleave_variable *variables, int count,
                        program_builder *b, program_value *result) {
    term *stack = calloc((size_t)parsed->node_count, sizeof *stack);
    if (!stack)
        return out_of_memory();
    program_begin(b);
    translator t = {parsed->text, variables, count, b};
    const cleave_status status = translate_nodes(&t, parsed, stack, result);
    free(stack);
    return status;
}
