/* Arrow's strings of varying length, as byte strings of one. */
#ifndef CLEAVE_INTEROP_ARROW_STRINGS_H
#define CLEAVE_INTEROP_ARROW_STRINGS_H

#include "interop/arrow/survey.h"
#include "interop/base/foreign.h"

/* A new array of the leaf's strings, padded with zeros to the longest. Its dtype depends on their
 * offsets, so this waits for the producer. Even after a failure the result may name an array to
 * destroy. */
cleave_status import_strings(foreign *f, const arrow_leaf *leaf, cleave_view *result);

#endif
