/* Questions about the signature of a kernel that kernel.h has defined. */
#ifndef CLEAVE_OPS_KERNEL_SIGNATURE_H
#define CLEAVE_OPS_KERNEL_SIGNATURE_H

#include <cleave/detail/signature.h>
#include <cleave/reduce.h>

/* Comes before any other question but the name. */
cleave_status signature_check_version(const cleave_signature_ *s);

int signature_view_count(const cleave_signature_ *s);

static inline bool parameter_reduces(const cleave_parameter_ *p) {
    return p->role >= CLEAVE_ROLE_SUM_;
}

static inline bool parameter_writes(const cleave_parameter_ *p) {
    return p->role > CLEAVE_ROLE_IN_ && p->role < CLEAVE_ROLE_OVER_;
}

cleave_reduction parameter_reduction(const cleave_parameter_ *p);

/* One element in the first bytes. That of a floating sum is minus zero. */
uint64_t parameter_identity(const cleave_parameter_ *p);

/* Refuses a view or buffer that argument `index` cannot be. */
cleave_status signature_check_type(const cleave_signature_ *s, int index, const cleave_dtype *dtype,
                                   int ndim);

/* Fails with a message that names the argument. */
cleave_status signature_refuse(const cleave_signature_ *s, int index, cleave_status status,
                               const char *format, ...) __attribute__((format(printf, 4, 5)));

#endif
