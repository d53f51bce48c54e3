/* Parses an expression by its operators' precedence. */
#include "ops/expression/syntax.h"

#include <stdlib.h>
#include <string.h>

/* How tightly an operator binds. */
enum {
    ANY_LEVEL,
    COMPARISON,
    BITWISE_OR,
    BITWISE_XOR,
    BITWISE_AND,
    SHIFT,
    SUM,
    PRODUCT,
    PREFIX,
    POWER
};

typedef struct operator_sign {
    const char *spelling, *function;
    int level;
} operator_sign;

static const operator_sign operators[] = {{"==", "equal", COMPARISON},
                                          {"!=", "not_equal", COMPARISON},
                                          {"<", "less", COMPARISON},
                                          {"<=", "less_equal", COMPARISON},
                                          {">", "greater", COMPARISON},
                                          {">=", "greater_equal", COMPARISON},
                                          {"|", "bitwise_or", BITWISE_OR},
                                          {"^", "bitwise_xor", BITWISE_XOR},
                                          {"&", "bitwise_and", BITWISE_AND},
                                          {"<<", "bitwise_left_shift", SHIFT},
                                          {">>", "bitwise_right_shift", SHIFT},
                                          {"+", "add", SUM},
                                          {"-", "subtract", SUM},
                                          {"*", "multiply", PRODUCT},
                                          {"/", "divide", PRODUCT},
                                          {"//", "floor_divide", PRODUCT},
                                          {"%", "remainder", PRODUCT},
                                          {"+", "positive", PREFIX},
                                          {"-", "negative", PREFIX},
                                          {"~", "invert", PREFIX},
                                          {"**", "pow", POWER}};

static const struct {
    const char *name;
    cleave_reduction op;
} reductions[] = {
    {"sum", CLEAVE_SUM},   {"prod", CLEAVE_PROD},     {"min", CLEAVE_MIN},
    {"amin", CLEAVE_MIN},  {"max", CLEAVE_MAX},       {"amax", CLEAVE_MAX},
    {"mean", CLEAVE_MEAN}, {"argmin", CLEAVE_ARGMIN}, {"argmax", CLEAVE_ARGMAX},
    {"any", CLEAVE_ANY},   {"all", CLEAVE_ALL},       {"count_nonzero", CLEAVE_COUNT_NONZERO},
    {"var", CLEAVE_VAR},   {"std", CLEAVE_STD},       {"norm", CLEAVE_NORM}};

/* Python's, which do not work on arrays there either. */
static const struct {
    const char *word, *instead;
} refused_words[] = {{"and", "&"}, {"or", "|"}, {"not", "~"}, {"if", "where(condition, a, b)"}};

typedef struct parser {
    syntax *out;
    const char *text;
    token next;
    int nesting;
    int nodes_of_reduction;
} parser;

static cleave_status advance(parser *p) {
    CLEAVE_TRY(token_next(p->text, &p->next));
    for (int i = 0; i < COUNT_OF(refused_words); i++)
        if (token_is(p->text, &p->next, refused_words[i].word))
            return MISTAKE(p->text, p->next.position, "'%s' does not work on arrays; use %s",
                           refused_words[i].word, refused_words[i].instead);
    return CLEAVE_OK;
}

static bool sees(const parser *p, const char *spelling) {
    return token_is(p->text, &p->next, spelling);
}

static cleave_status expected(const parser *p, const char *what) {
    return MISTAKE(p->text, p->next.position, "expected %s", what);
}

static cleave_status pass_over(parser *p, const char *spelling, const char *what) {
    return sees(p, spelling) ? advance(p) : expected(p, what);
}

/* After an item of a list in brackets. */
static cleave_status pass_comma(parser *p) {
    return sees(p, ")") ? CLEAVE_OK : pass_over(p, ",", "',' or ')'");
}

static const operator_sign *next_operator(const parser *p, bool is_prefix) {
    for (const operator_sign *o = operators; o < operators + COUNT_OF(operators); o++)
        if ((o->level == PREFIX) == is_prefix && sees(p, o->spelling))
            return o;
    return NULL;
}

/* Each node has a token of its own, so the text's length is room enough. */
static void add_node(parser *p, syntax_node node) {
    p->out->nodes[p->out->node_count++] = node;
}

static cleave_status parse_above(parser *p, int level);

static cleave_status parse_nested(parser *p, int level) {
    if (++p->nesting > EXPRESSION_MOST_NESTING)
        return locate_error(p->text, p->next.position,
                            FAIL(CLEAVE_ERR_UNSUPPORTED, "an expression nests at most %d deep",
                                 EXPRESSION_MOST_NESTING));
    CLEAVE_TRY(parse_above(p, level));
    p->nesting--;
    return CLEAVE_OK;
}

static cleave_status parse_axis(parser *p, syntax_reduction *r) {
    const bool is_negative = sees(p, "-");
    if (is_negative)
        CLEAVE_TRY(advance(p));
    if (p->next.kind != TOKEN_INTEGER)
        return expected(p, r->op == CLEAVE_MIN || r->op == CLEAVE_MAX
                               ? "an axis; minimum and maximum compare two operands"
                               : "an axis");
    if (p->next.integer > CLEAVE_MAX_DIMS || r->axis_count == CLEAVE_MAX_DIMS)
        return MISTAKE(p->text, p->next.position, "no array has over %d axes", CLEAVE_MAX_DIMS);
    r->axes[r->axis_count++] = is_negative ? -(int)p->next.integer : (int)p->next.integer;
    return advance(p);
}

static cleave_status parse_axes(parser *p, syntax_reduction *r) {
    r->has_axes = !sees(p, "None");
    if (!r->has_axes)
        return advance(p);
    if (!sees(p, "("))
        return parse_axis(p, r);
    CLEAVE_TRY(advance(p));
    while (!sees(p, ")")) {
        CLEAVE_TRY(parse_axis(p, r));
        CLEAVE_TRY(pass_comma(p));
    }
    return advance(p);
}

static cleave_status parse_keep_dims(parser *p, syntax_reduction *r) {
    r->keep_dims = sees(p, "True");
    return r->keep_dims ? advance(p) : pass_over(p, "False", "True or False");
}

static cleave_status parse_correction(parser *p, syntax_reduction *r) {
    if (p->next.kind != TOKEN_INTEGER && p->next.kind != TOKEN_REAL)
        return expected(p, "a number");
    r->correction = p->next.kind == TOKEN_REAL ? p->next.real : (double)p->next.integer;
    return advance(p);
}

/* `given` has a bit for each keyword so far. The axis alone needs no name, if it comes first and
 * the reduction is not norm, whose second argument in NumPy is the order. */
static cleave_status parse_keyword(parser *p, syntax_reduction *r, unsigned *given) {
    const bool is_variance = r->op == CLEAVE_VAR || r->op == CLEAVE_STD;
    const bool is_axis = sees(p, "axis"), is_keep_dims = sees(p, "keepdims");
    const bool is_correction = is_variance && (sees(p, "ddof") || sees(p, "correction"));
    const unsigned bit = is_correction ? 4 : is_keep_dims ? 2 : 1;
    token after = p->next;
    CLEAVE_TRY(token_next(p->text, &after));
    const bool is_named = token_is(p->text, &after, "=");
    if (is_named ? !is_axis && bit == 1 : *given || bit != 1 || r->op == CLEAVE_NORM)
        return expected(p, is_variance ? "axis=, keepdims= or ddof=" : "axis= or keepdims=");
    if (*given & bit)
        return MISTAKE(p->text, p->next.position, "this keyword was given before");
    *given |= bit;
    if (is_named) {
        p->next = after;
        CLEAVE_TRY(advance(p));
    }
    if (is_correction)
        return parse_correction(p, r);
    return is_keep_dims ? parse_keep_dims(p, r) : parse_axes(p, r);
}

static cleave_status misplaced_reduction(const parser *p, int position) {
    return MISTAKE(p->text, position, "a reduction can only be the outermost call");
}

static cleave_status parse_reduction(parser *p, cleave_reduction op, int position) {
    syntax_reduction *r = &p->out->reduction;
    if (r->op || p->out->node_count > 0)
        return misplaced_reduction(p, position);
    *r = (syntax_reduction){op, position};
    CLEAVE_TRY(parse_nested(p, ANY_LEVEL));
    CLEAVE_TRY(pass_comma(p));
    for (unsigned given = 0; !sees(p, ")");) {
        CLEAVE_TRY(parse_keyword(p, r, &given));
        CLEAVE_TRY(pass_comma(p));
    }
    p->nodes_of_reduction = p->out->node_count;
    return advance(p);
}

/* From the first argument on. */
static cleave_status parse_call(parser *p, token name) {
    for (int i = 0; i < COUNT_OF(reductions); i++)
        if (token_is(p->text, &name, reductions[i].name))
            return parse_reduction(p, reductions[i].op, name.position);
    int count = 0;
    for (; !sees(p, ")"); count++) {
        CLEAVE_TRY(parse_nested(p, ANY_LEVEL));
        CLEAVE_TRY(pass_comma(p));
    }
    add_node(p, (syntax_node){name, .is_call = true, .operands = count});
    return advance(p);
}

static cleave_status parse_operand(parser *p) {
    const token first = p->next;
    const operator_sign *prefix = next_operator(p, true);
    const bool is_bracket = sees(p, "(");
    if (!prefix && !is_bracket && (first.kind == TOKEN_SIGN || first.kind == TOKEN_END))
        return expected(p, "a name, a number or '('");
    CLEAVE_TRY(advance(p));
    if (is_bracket) {
        CLEAVE_TRY(parse_nested(p, ANY_LEVEL));
        return pass_over(p, ")", "an operator or ')'");
    }
    if (first.kind == TOKEN_NAME && sees(p, "(")) {
        CLEAVE_TRY(advance(p));
        return parse_call(p, first);
    }
    if (prefix)
        CLEAVE_TRY(parse_nested(p, PREFIX));
    add_node(p, (syntax_node){first, prefix ? prefix->function : NULL, .operands = prefix != NULL});
    return CLEAVE_OK;
}

/* Operators that lack their right operands, by level. Recursion would fill a small stack. */
typedef syntax_node waiting_operators[POWER + 1];

static void complete_from(parser *p, waiting_operators waiting, int level) {
    for (int each = POWER; each >= level; each--) {
        if (waiting[each].operator_function)
            add_node(p, waiting[each]);
        waiting[each].operator_function = NULL;
    }
}

/* An operand, and every operator after it that binds more tightly than `level`. */
static cleave_status parse_above(parser *p, int level) {
    waiting_operators waiting = {0};
    CLEAVE_TRY(parse_operand(p));
    for (const operator_sign *o; (o = next_operator(p, false)) && o->level > level;) {
        if (o->level == COMPARISON && waiting[COMPARISON].operator_function)
            return MISTAKE(p->text, p->next.position,
                           "comparisons of arrays cannot be chained; write (a < b) & (b < c)");
        complete_from(p, waiting, o->level);
        waiting[o->level] = (syntax_node){p->next, o->function, .operands = 2};
        CLEAVE_TRY(advance(p));
        /* Powers group from the right. */
        CLEAVE_TRY(o->level == POWER ? parse_nested(p, PREFIX) : parse_operand(p));
    }
    complete_from(p, waiting, level);
    return CLEAVE_OK;
}

static cleave_status parse_whole(parser *p) {
    CLEAVE_TRY(advance(p));
    CLEAVE_TRY(parse_above(p, ANY_LEVEL));
    if (p->next.kind != TOKEN_END)
        return expected(p, "an operator or the end");
    if (p->out->reduction.op && p->nodes_of_reduction < p->out->node_count)
        return misplaced_reduction(p, p->out->reduction.position);
    return CLEAVE_OK;
}

cleave_status syntax_parse(syntax *parsed, const char *text) {
    const size_t length = strnlen(text, EXPRESSION_MOST_BYTES + 1);
    if (length > EXPRESSION_MOST_BYTES)
        return locate_error(text, EXPRESSION_MOST_BYTES,
                            FAIL(CLEAVE_ERR_UNSUPPORTED, "an expression has at most %d bytes",
                                 EXPRESSION_MOST_BYTES));
    *parsed = (syntax){text, malloc((length + 1) * sizeof(syntax_node))};
    if (!parsed->nodes)
        return out_of_memory();
    const cleave_status status = parse_whole(&(parser){parsed, text});
    if (status != CLEAVE_OK)
        syntax_free(parsed);
    return status;
}

void syntax_free(syntax *parsed) {
    free(parsed->nodes);
    parsed->nodes = NULL;
}
