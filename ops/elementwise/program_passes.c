/* Chooses a loop for each step of a program, and the conversions around it. */
#include "ops/elementwise/program_passes.h"

#include "ops/elementwise/run_plan.h"

/* One loop keeps up with memory best in short pieces. Several have more calls to make up for. */
#define PIECE_BYTES 512
#define FUSED_PIECE_BYTES 1024
#define SHORTEST_PIECE 64
/* For loops that prepare a constant or choose a function at each call, or leave their last vector
 * to scalars. */
#define LONG_PIECE 256

static void note_type(pass_list *list, number_type type) {
    list->widest = max64(list->widest, number_size(type));
}

static void note_use(pass_list *list, pass *by, int slot) {
    if (slot < LOOP_OPERANDS && !list->is_used[slot])
        by->first_uses |= 1u << slot;
    list->is_used[slot] = true;
}

static void add_pass(pass_list *list, pass added) {
    note_use(list, &added, added.to);
    for (int k = 0; k < (added.each ? FORMULA_OPERANDS : 1); k++)
        note_use(list, &added, added.from[k]);
    if (added.by_constant || (!added.each && added.from_type >= NUMBER_COMPLEX64))
        list->piece_length = LONG_PIECE;
    list->passes[list->count++] = added;
}

static int add_conversion(pass_list *list, int to, number_type to_type, int from,
                          number_type from_type) {
    add_pass(list, (pass){.to = (uint8_t)to,
                          .from = {(uint8_t)from},
                          .to_type = (uint8_t)to_type,
                          .from_type = (uint8_t)from_type});
    return to;
}

/* Equal scalars share a slot. */
static int scalar_slot(pass_list *list, number_type type, const any_element *value) {
    int i = 0;
    while (i < list->scalar_count &&
           (list->scalars[i].type != type ||
            memcmp(&list->scalars[i].value, value, (size_t)number_size(type)) != 0))
        i++;
    if (i == list->scalar_count)
        list->scalars[list->scalar_count++] = (struct slot_scalar){type, *value};
    return SLOT_SCALAR + i;
}

static int operand_slot(pass_list *list, const program_step *step, const run_plan *plan, int k) {
    const int place = step->operands[k].place;
    if (place == PLACE_NONE)
        return PLACE_NONE;
    note_type(list, plan->takes[k]);
    if (place_is_scalar(place))
        return scalar_slot(list, plan->takes[k], &plan->scalars[k]);
    note_type(list, step->operands[k].stored);
    const number_type type =
        place_is_input(place) ? list->fetched[place] : step->operands[k].stored;
    return number_same_bits(type, plan->takes[k])
               ? place
               : add_conversion(list, SLOT_OPERAND + k, plan->takes[k], place, type);
}

static void add_step(pass_list *list, const program *p, const program_word *word) {
    const program_step *step = &word->step;
    const formula f = step_formula(p, word);
    const run_plan plan = run_plan_of(&f);
    const bool rounds = !number_same_bits(plan.makes, f.result);
    const bool converts = !number_same_bits(f.result, f.out);
    pass loop = {plan.each, plan.by_constant, rounds || converts ? SLOT_MADE : step->to,
                 .outcomes = (uint8_t)plan.outcomes};
    note_type(list, plan.makes);
    note_type(list, f.result);
    for (int k = 0; k < FORMULA_OPERANDS; k++)
        loop.from[k] = (uint8_t)operand_slot(list, step, &plan, k);
    if (loop.each)
        add_pass(list, loop);
    if (is_elementary(f.op))
        list->piece_length = LONG_PIECE;
    int slot = loop.each ? loop.to : loop.from[FIRST];
    if (rounds)
        slot = add_conversion(list, converts ? SLOT_ROUNDED : step->to, f.result, slot, plan.makes);
    if (slot != step->to)
        add_conversion(list, step->to, f.out, slot, f.result);
}

static void choose_fetched_types(pass_list *list, const program *p) {
    list->stored[0] = list->fetched[0] = p->out;
    for (int k = 1; k <= p->input_count; k++)
        list->stored[k] = list->fetched[k] = NUMBER_NONE;
    EACH_STEP (word, p) {
        const formula f = step_formula(p, word);
        const run_plan plan = run_plan_of(&f);
        for (int k = 0; k < FORMULA_OPERANDS; k++) {
            const int input = f.operands[k].arg;
            if (!place_is_input(input))
                continue;
            const bool agrees =
                list->fetched[input] == NUMBER_NONE || list->fetched[input] == plan.takes[k];
            list->stored[input] = f.operands[k].stored;
            list->fetched[input] = agrees ? plan.takes[k] : list->stored[input];
        }
    }
}

void pass_list_make(pass_list *list, const program *p) {
    list->count = list->scalar_count = 0;
    list->widest = number_size(p->out);
    list->piece_length = SHORTEST_PIECE;
    memset(list->is_used, 0, sizeof list->is_used);
    choose_fetched_types(list, p);
    EACH_STEP (word, p)
        add_step(list, p, word);
    const int64_t bytes = list->count > 1 ? FUSED_PIECE_BYTES : PIECE_BYTES;
    list->piece_length = max64(list->piece_length, bytes / list->widest);
}
