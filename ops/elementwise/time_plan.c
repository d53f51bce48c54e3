/* Resolves the types and units of an operation on times. */
#include "ops/elementwise/time_plan.h"

#include "core/error.h"

time_unit time_unit_of(const cleave_dtype *dtype) {
    time_unit unit;
    time_unit_parse(dtype_is_time(dtype) ? cleave_dtype_code(dtype) + strlen("M8") : "", &unit);
    return unit;
}

static void add_step(time_conversion *conversion, opcode op, int64_t scalar) {
    if (scalar != 1)
        conversion->steps[conversion->count++] = (struct time_step){op, scalar};
}

static bool add_scaling(time_conversion *conversion, time_unit from, time_unit to) {
    time_ratio ratio;
    bool fits = time_unit_ratio(from, to, &ratio);
    add_step(conversion, OP_TIME_MULTIPLY, ratio.times);
    add_step(conversion, OP_TIME_FLOOR_DIVIDE, ratio.over);
    return fits;
}

/* A date goes between months and days by the calendar. A span has no place in it. */
cleave_status time_plan_conversion(cleave_kind kind, time_unit from, time_unit to,
                                   time_conversion *conversion) {
    const time_unit month = {TIME_MONTH, 1}, day = {TIME_DAY, 1};
    *conversion = (time_conversion){0};
    if (from.base == TIME_GENERIC)
        return CLEAVE_OK;
    bool fits = to.base != TIME_GENERIC, from_months = time_unit_is_calendar(from);
    if (fits && kind == CLEAVE_KIND_DATETIME && from_months != time_unit_is_calendar(to)) {
        fits = add_scaling(conversion, from, from_months ? month : day);
        add_step(conversion, from_months ? OP_TIME_DAYS_FROM_MONTHS : OP_TIME_MONTHS_FROM_DAYS, 0);
        fits &= add_scaling(conversion, from_months ? day : month, to);
    } else if (fits) {
        fits = add_scaling(conversion, from, to);
    }
    if (fits)
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_INVALID, "%s cannot be converted to %s%s", time_code_of(kind, from).text,
                time_code_of(kind, to).text,
                to.base == TIME_GENERIC ? ", which has no unit" : ": the units are too far apart");
}

/* An integer or a boolean counts as a span. Only sums take a uint64. */
static cleave_kind operand_kind(const cleave_dtype *dtype, opcode op) {
    number_type type = number_type_of(dtype);
    bool is_span =
        type <= NUMBER_INT64 && (type != NUMBER_UINT64 || op == OP_ADD || op == OP_SUBTRACT);
    return is_span ? CLEAVE_KIND_TIMEDELTA : cleave_dtype_kind(dtype);
}

/* Sets the plan's operator and kind. Returns false if there are none. */
static bool choose_operator(time_plan *plan, opcode op, cleave_kind a, cleave_kind b) {
    const cleave_kind date = CLEAVE_KIND_DATETIME, span = CLEAVE_KIND_TIMEDELTA;
    *plan = (time_plan){.op = op, .kind = a};
    switch (op) {
    case OP_ADD:
        *plan = (time_plan){.op = OP_TIME_ADD, .kind = a == span ? b : a};
        return a == span || b == span;
    case OP_SUBTRACT:
        *plan = (time_plan){.op = OP_TIME_SUBTRACT, .kind = a == b ? span : date};
        return a == date || b == span;
    case OP_COMPARE:
    case OP_ISINF:
    case OP_ISFINITE:
        *plan = (time_plan){.op = OP_TIME_COMPARE, .kind = CLEAVE_KIND_BOOL};
        return a == b;
    case OP_MAXIMUM:
    case OP_CLIP:
        plan->op = op == OP_CLIP ? OP_TIME_CLIP : OP_TIME_MAXIMUM;
        return a == b;
    /* As the least int64, NaT wins a minimum and is its own negative. */
    case OP_MINIMUM:
    case OP_WHERE:
        return a == b;
    default:
        return (op == OP_NEGATIVE || op == OP_POSITIVE || op == OP_SIGN || op == OP_ABS) &&
               a == span;
    }
}

/* Only a cast gives a span of months a length in days, or the reverse. */
static cleave_status plan_implicit_conversion(cleave_kind kind, time_unit from, time_unit to,
                                              time_conversion *conversion) {
    if (kind == CLEAVE_KIND_TIMEDELTA && from.base != TIME_GENERIC && to.base != TIME_GENERIC &&
        time_unit_is_calendar(from) != time_unit_is_calendar(to))
        return FAIL(CLEAVE_ERR_INVALID,
                    "%s needs a cast to become %s, since years and months vary in length",
                    time_code_of(kind, from).text, time_code_of(kind, to).text);
    return time_plan_conversion(kind, from, to, conversion);
}

cleave_status time_plan_make(time_plan *plan, opcode op, const char *name,
                             const cleave_dtype *const *operands, int count,
                             const cleave_dtype *out) {
    const cleave_dtype *a = operands[FIRST];
    time_unit unit = time_unit_of(a);
    for (int k = count > 1; k < count; k++) { /* a single operand is paired with itself */
        const cleave_dtype *b = operands[k];
        cleave_kind first = operand_kind(a, op), second = operand_kind(b, op);
        if (!kind_is_time(first) || !kind_is_time(second) ||
            !choose_operator(plan, op, first, second))
            return FAIL(CLEAVE_ERR_INVALID, "%s is not defined for %s%s%s", name,
                        cleave_dtype_name(a), a == b ? "" : " and ",
                        a == b ? "" : cleave_dtype_name(b));
        unit = time_unit_common(unit, time_unit_of(b));
    }
    plan->unit = unit;
    for (int k = 0; k < count; k++)
        CLEAVE_TRY(plan_implicit_conversion(operand_kind(operands[k], op),
                                            time_unit_of(operands[k]), unit, &plan->operands[k]));
    if (!out || plan->kind == CLEAVE_KIND_BOOL)
        return CLEAVE_OK;
    if (cleave_dtype_kind(out) != plan->kind)
        return FAIL(CLEAVE_ERR_INVALID, "%s gives %s, which an output of %s cannot receive", name,
                    time_code_of(plan->kind, plan->unit).text, cleave_dtype_name(out));
    return plan_implicit_conversion(plan->kind, plan->unit, time_unit_of(out), &plan->output);
}
