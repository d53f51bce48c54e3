/* The *subject* of a reduction is a view, or a value that a program computes from views. Some
 * operators add other terms than its elements: truths, or squares. */
#ifndef CLEAVE_OPS_REDUCE_SUBJECT_H
#define CLEAVE_OPS_REDUCE_SUBJECT_H

#include "ops/elementwise/program_builder.h"
#include "ops/reduce/terms.h"

typedef struct subject {
    cleave_view view;               /* with a builder, only its dtype and shape count */
    const program_builder *builder; /* or NULL */
    program_value value;
} subject;

/* Fails if the builder's inputs do not broadcast, or only to a shape that overflows. */
cleave_status subject_of_value(subject *s, const program_builder *b, program_value value);

/* The terms that `op` takes of a subject. A variance needs `means`, which broadcast to it. The
 * terms may point to `room`. */
cleave_status subject_terms(const subject *s, cleave_reduction op, const cleave_view *means,
                            terms *t, program *room);

#endif
