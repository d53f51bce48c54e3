/* Squares are taken in double precision, where no narrower float overflows. */
#include "ops/reduce/squares.h"

#include "core/error.h"

static cleave_status square_real(program_builder *b, program_value *value) {
    return program_apply(b, FUNCTION(multiply), (program_value[]){*value, *value}, value);
}

cleave_status program_square(program_builder *b, program_value *value,
                             const program_value *centre) {
    if (centre) /* which widens it too */
        CLEAVE_TRY(program_apply(b, FUNCTION(subtract), (program_value[]){*value, *centre}, value));
    CLEAVE_TRY(program_cast(b, value, mean_type_of(value->type)));
    if (value->type == NUMBER_FLOAT64)
        return square_real(b, value);
    program_value parts[2];
    CLEAVE_TRY(program_apply(b, FUNCTION(real), value, &parts[0]));
    CLEAVE_TRY(program_apply(b, FUNCTION(imag), value, &parts[1]));
    CLEAVE_TRY(square_real(b, &parts[0]));
    CLEAVE_TRY(square_real(b, &parts[1]));
    return program_apply(b, FUNCTION(add), parts, value);
}

cleave_status program_of_deviations(program *p, number_type type) {
    program_builder b;
    program_value value = {type, .place = 1}, mean = {mean_type_of(type), .place = 2};
    program_begin(&b);
    b.input_count = 2;
    CLEAVE_TRY(program_square(&b, &value, &mean));
    return program_finish(&b, &value, value.type, p);
}
