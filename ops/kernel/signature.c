/* Compares what a kernel declares with what it is given. */
#include "ops/kernel/signature.h"

#include "core/error.h"
#include "ops/lowering/accumulate.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

cleave_status signature_check_version(const cleave_signature_ *s) {
    if (s->size == sizeof *s)
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_UNSUPPORTED, "it was compiled for a later version of Cleave");
}

int signature_view_count(const cleave_signature_ *s) {
    int count = 0;
    while (s->parameters[count].name)
        count++;
    return count;
}

cleave_reduction parameter_reduction(const cleave_parameter_ *p) {
    static const cleave_reduction reductions[] = {[CLEAVE_ROLE_SUM_] = CLEAVE_SUM,
                                                  [CLEAVE_ROLE_PROD_] = CLEAVE_PROD,
                                                  [CLEAVE_ROLE_MIN_] = CLEAVE_MIN,
                                                  [CLEAVE_ROLE_MAX_] = CLEAVE_MAX};
    return reductions[p->role];
}

uint64_t parameter_identity(const cleave_parameter_ *p) {
    return accumulate_identity(parameter_reduction(p),
                               cleave_dtype_number((cleave_kind)p->kind, p->item_size));
}

cleave_status signature_refuse(const cleave_signature_ *s, int index, cleave_status status,
                               const char *format, ...) {
    char reason[512];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(reason, sizeof reason, format, values);
    va_end(values);
    return cleave_fail(status, "argument '%s': %s", s->parameters[index].name, reason);
}

static bool has_kind(const cleave_parameter_ *p, const cleave_dtype *dtype) {
    cleave_kind kind = cleave_dtype_kind(dtype);
    bool is_time = kind == CLEAVE_KIND_DATETIME || kind == CLEAVE_KIND_TIMEDELTA;
    return p->kind == 0 || p->kind == (int)kind ||
           (is_time && p->kind == CLEAVE_KIND_INT && !parameter_reduces(p));
}

cleave_status signature_check_type(const cleave_signature_ *s, int index, const cleave_dtype *dtype,
                                   int ndim) {
    const cleave_parameter_ *p = &s->parameters[index];
    if (p->role == CLEAVE_ROLE_OVER_)
        return CLEAVE_OK;
    if (!has_kind(p, dtype) || p->item_size != cleave_dtype_size(dtype))
        return signature_refuse(
            s, index, CLEAVE_ERR_INVALID,
            "it is declared as %s, of %" PRId64 " bytes, but the view holds %s, of %" PRId64,
            p->type, p->item_size, cleave_dtype_name(dtype), cleave_dtype_size(dtype));
    if (ndim > CLEAVE_MOST_AXES_)
        return signature_refuse(s, index, CLEAVE_ERR_INVALID,
                                "the view has %d dimensions, and CLEAVE_REF takes at most %d", ndim,
                                CLEAVE_MOST_AXES_);
    return CLEAVE_OK;
}
