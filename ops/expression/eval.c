/* A fused expression is parsed, translated to a program, and submitted. */
#include "ops/expression/submit.h"
#include "ops/expression/translate.h"

#include <stdlib.h>

#define MOST_VARIABLES 1024

static cleave_status check_names(const cleave_variable *variables, int count) {
    if (count < 0 || (count > 0 && !variables))
        return FAIL(CLEAVE_ERR_INVALID, "the list of variables is NULL, or has a negative count");
    if (count > MOST_VARIABLES)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "an expression takes at most %d variables",
                    MOST_VARIABLES);
    for (int i = 0; i < count; i++) {
        const char *name = variables[i].name;
        if (!name || !is_name(name))
            return FAIL(CLEAVE_ERR_INVALID, "'%.60s' cannot be the name of a variable",
                        name ? name : "");
        for (int j = 0; j < i; j++)
            if (strcmp(name, variables[j].name) == 0)
                return FAIL(CLEAVE_ERR_INVALID, "two variables are named '%.60s'", name);
    }
    return CLEAVE_OK;
}

static cleave_status evaluate_parsed(cleave_view *out, const syntax *parsed,
                                     const cleave_variable *variables, int count,
                                     const cleave_options *options) {
    static const cleave_kernel kernel = FORMULA_KERNEL(eval);
    evaluation *e = evaluation_create(&kernel, parsed);
    if (!e)
        return out_of_memory();
    cleave_status status = translate(parsed, variables, count, &e->builder, &e->value);
    if (status == CLEAVE_OK)
        status = evaluation_submit(e, out, options);
    free(e);
    return status;
}

cleave_status cleave_eval(cleave_view *out, const char *expression,
                          const cleave_variable *variables, int count,
                          const cleave_options *options) {
    if (!out || !expression)
        return FAIL(CLEAVE_ERR_INVALID, "the output or the expression is NULL");
    CLEAVE_TRY(check_names(variables, count));
    syntax parsed;
    CLEAVE_TRY(syntax_parse(&parsed, expression));
    const cleave_status status = evaluate_parsed(out, &parsed, variables, count, options);
    syntax_free(&parsed);
    return status;
}
