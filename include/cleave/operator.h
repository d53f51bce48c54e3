/* A program's own operators, for reductions and accumulation. */
#ifndef CLEAVE_OPERATOR_H
#define CLEAVE_OPERATOR_H

#include <cleave/reduce.h>

/* The most elements that an operator's kernel combines into one. */
#define CLEAVE_LONGEST_RUN 16

/* An associative function of two elements, for cleave_operator_define. */
typedef struct cleave_operator {
    size_t size;
    const cleave_dtype *dtype; /* of the operands and the result; a record will do */
    const void *identity;      /* one element, which leaves any other as it is */
    /* Its name is the operator's. args[1] has the shape of args[0], and a last axis that is not
     * empty. The kernel combines each *run* along that axis from left to right, and stores the
     * result in args[0]. The two never overlap, and may have any strides. For the `cpu` variant
     * they are a vector and a matrix. It gets no parameters, and submits no tasks. Several calls
     * may run at once. */
    const cleave_kernel *combine;
    bool commutes; /* without it, cleave_accumulate_any_order keeps the order of submission */
} cleave_operator;

/* A cleave_operator with its size and the given members. */
#define CLEAVE_OPERATOR(...) ((cleave_operator){.size = sizeof(cleave_operator), __VA_ARGS__})

/* Defines an operator, which must be associative. *op then serves in cleave_reduce,
 * cleave_reduce_axes and cleave_accumulate, for views of that dtype in this runtime. Other calls
 * refuse it with CLEAVE_ERR_INVALID.
 *
 * The definition is copied, except for the text of the kernel's name, and lasts as long as the
 * runtime. An equal one gives the same value, so a function may define what it needs on each call.
 * Ranks that define the same operators in the same order get the same values. It never blocks, and
 * any thread or kernel may call it. More than 1,024 operators are CLEAVE_ERR_UNSUPPORTED. */
CLEAVE_API cleave_status cleave_operator_define(cleave_runtime *runtime,
                                                const cleave_operator *definition,
                                                cleave_reduction *op);

/* Defines `name` as the `cpu` variant for `type function(type left, type right)`. The `cuda`
 * variant is in operator.cuh. */
#define CLEAVE_COMBINE_CPU(name, type, function)                                                   \
    static cleave_status name(const cleave_call *call_) {                                          \
        const cleave_buffer out_ = call_->args[0], in_ = call_->args[1];                           \
        for (int64_t i_ = 0; i_ < out_.count; i_++) {                                              \
            type total_ = CLEAVE_AT2(type, in_, i_, 0);                                            \
            for (int64_t k_ = 1; k_ < in_.shape[1]; k_++)                                          \
                total_ = function(total_, CLEAVE_AT2(type, in_, i_, k_));                          \
            CLEAVE_AT(type, out_, i_) = total_;                                                    \
        }                                                                                          \
        return CLEAVE_OK;                                                                          \
    }

#endif
