/* Memory idles while a buffer of terms is reduced, so here one loop multiplies and adds. */
#include "ops/reduce/cpu_products.h"

#include "ops/reduce/cpu_fold.h"
#include "ops/reduce/term_task.h"

/* Finds two inputs that the last step multiplies, after at most a conversion to float64 each. */
static bool find_factors(const program *p, int *factors) {
    int widened[PROGRAM_REGISTERS] = {0};
    EACH_STEP (word, p) {
        const program_step *step = &word->step;
        if (step->to == PLACE_OUTPUT) {
            for (int k = 0; k < 2; k++) {
                const int place = step->operands[k].place;
                factors[k] = place >= PLACE_REGISTER ? widened[place - PLACE_REGISTER] : place;
            }
            return step->op == OP_MULTIPLY && step->result == p->out &&
                   place_is_input(factors[0]) && place_is_input(factors[1]);
        }
        const int source = step->operands[FIRST].place;
        if (step->op != OP_COPY || step->result != NUMBER_FLOAT64 || !place_is_input(source))
            return false;
        widened[step->to - PLACE_REGISTER] = source;
    }
    return false;
}

static product_loop choose_loop(number_type factor, number_type product) {
    const loop_table *loops = fastest_loops();
    if (factor == NUMBER_FLOAT32 && product == NUMBER_FLOAT32)
        return loops->float_products;
    if (product != NUMBER_FLOAT64)
        return NULL;
    return factor == NUMBER_FLOAT64   ? loops->double_products
           : factor == NUMBER_FLOAT32 ? loops->exact_float_products
                                      : NULL;
}

static bool has_dense_sequences(const reduce_step *step, const cleave_buffer *in) {
    if (step->axis == CLEAVE_ALL_AXES)
        return in->contiguous;
    return !step->inner_axes && in->strides[step->axis] == in->item_size;
}

/* Where sequence `which` begins, in C order of the axes that are kept. */
static char *sequence_in(const reduce_step *step, const cleave_buffer *b, int64_t which) {
    char *at = b->data;
    for (int d = b->ndim - 1; d >= 0 && which > 0; d--) {
        if (step_runs_along(step, d))
            continue;
        const int64_t rest = which < b->shape[d] ? 0 : which / b->shape[d];
        at += (which - rest * b->shape[d]) * b->strides[d];
        which = rest;
    }
    return at;
}

bool add_products_in_place(const cleave_call *call) {
    const term_task *task = call->params;
    const reduce_step *step = &task->step;
    const bool adds = step->op == CLEAVE_SUM || step->op == CLEAVE_MEAN || step->op == CLEAVE_NORM;
    int factors[2];
    if (!adds || step->length < LANES || !find_factors(&task->program, factors))
        return false;
    const cleave_buffer *values = call->args, *x = &call->args[factors[0]],
                        *y = &call->args[factors[1]];
    const product_loop loop = choose_loop(number_type_of(x->dtype), task->source_type);
    if (!loop || number_type_of(x->dtype) != number_type_of(y->dtype) ||
        !has_dense_sequences(step, x) || !has_dense_sequences(step, y))
        return false;
    worker w;
    worker_start(&w, &(cleave_call){.args = (cleave_buffer[]){*x, *values}, .params = step});
    for (int64_t which = 0; which < w.job.sequences; which++) {
        const char *first = sequence_in(step, x, which), *second = sequence_in(step, y, which);
        const sequence s = {.out = sequence_in(step, values, which)};
        for (int64_t block = 0; block < w.job.blocks; block++) {
            const int64_t offset = (step->skip + block * step->block) * x->item_size;
            wide_real lanes[LANES];
            loop(lanes, first + offset, second + offset, job_block_length(&w.job, block));
            finish_block(&w, s, block, (char *)lanes);
        }
    }
    return true;
}
