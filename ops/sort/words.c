/* Lays out composite keys in words, and submits the tasks that make them. */
#include "ops/sort/words.h"

#include "core/device_range.h"
#include "core/view.h"
#include "ops/base/tiling.h"

static cleave_status add_item(word_plan *plan, int key, key_item item) {
    int bits = item.kind == ITEM_IS_NAN ? 1 : 8 * item.format.bytes;
    if (bits > plan->free_bits) {
        if (plan->words == MOST_KEY_WORDS)
            return FAIL(CLEAVE_ERR_UNSUPPORTED, "with array '%s', the key is longer than %d bytes",
                        cleave_name_of(plan->keys[key]), 8 * MOST_KEY_WORDS);
        plan->words++;
        plan->free_bits = 64;
    }
    plan->free_bits -= bits;
    item.shift = plan->free_bits;
    return VECTOR_PUSH(&plan->items, ((placed_item){plan->words - 1, key, item}));
}

static cleave_status add_text(word_plan *plan, int key, int64_t offset, int64_t size) {
    for (int64_t at = 0; at < size;) {
        int bytes = (int)min64(size - at, plan->free_bits >= 8 ? plan->free_bits / 8 : 8);
        CLEAVE_TRY(
            add_item(plan, key,
                     (key_item){.kind = ITEM_TEXT, .offset = offset + at, .format.bytes = bytes}));
        at += bytes;
    }
    return CLEAVE_OK;
}

/* NumPy orders them by which parts are NaN, and only then by the parts. */
static cleave_status add_complex(word_plan *plan, int key, int64_t offset, int64_t size) {
    key_format format = key_format_of(cleave_dtype_number(CLEAVE_KIND_FLOAT, size / 2), true);
    int64_t partner = plan->merges_complex_nans ? size / 2 : 0;
    key_item real = {ITEM_IS_NAN, .offset = offset, .format = format, .partner = partner};
    key_item imaginary = {ITEM_IS_NAN, .offset = offset + size / 2, .format = format,
                          .partner = -partner};
    CLEAVE_TRY(add_item(plan, key, real));
    CLEAVE_TRY(add_item(plan, key, imaginary));
    real.kind = imaginary.kind = ITEM_NUMBER;
    CLEAVE_TRY(add_item(plan, key, real));
    return add_item(plan, key, imaginary);
}

static cleave_status add_field(word_plan *plan, int key, const cleave_dtype *dtype, int64_t offset);

static cleave_status add_repeated(word_plan *plan, int key, const cleave_dtype *element,
                                  int64_t offset, int64_t size) {
    for (int64_t at = 0; at < size; at += cleave_dtype_size(element)) {
        int64_t before = plan->items.count;
        CLEAVE_TRY(add_field(plan, key, element, offset + at));
        if (plan->items.count == before) /* it is all padding */
            break;
    }
    return CLEAVE_OK;
}

static cleave_status add_field(word_plan *plan, int key, const cleave_dtype *dtype,
                               int64_t offset) {
    int64_t size = cleave_dtype_size(dtype);
    int count;
    const int64_t *shape;
    switch (cleave_dtype_kind(dtype)) {
    case CLEAVE_KIND_BYTES:
    case CLEAVE_KIND_VOID:
        return add_text(plan, key, offset, size);
    case CLEAVE_KIND_UNICODE:
        return add_repeated(plan, key, CLEAVE_UINT32, offset, size);
    case CLEAVE_KIND_SUBARRAY:
        return add_repeated(plan, key, cleave_dtype_element(dtype, &count, &shape), offset, size);
    case CLEAVE_KIND_COMPLEX:
        return add_complex(plan, key, offset, size);
    case CLEAVE_KIND_RECORD:
        for (const cleave_member *m = cleave_dtype_members(dtype, &count); count > 0; count--, m++)
            CLEAVE_TRY(add_field(plan, key, m->dtype, offset + m->offset));
        return CLEAVE_OK;
    default:
        return add_item(
            plan, key,
            (key_item){ITEM_NUMBER, .offset = offset, .format = key_format_of(dtype, true)});
    }
}

cleave_status word_plan_make(word_plan *plan) {
    plan->words = 1;
    plan->free_bits = 64;
    for (int key = 0; key < plan->key_count; key++)
        CLEAVE_TRY(add_field(plan, key, plan->keys[key].dtype, 0));
    return CLEAVE_OK;
}

void word_plan_free(word_plan *plan) {
    VECTOR_FREE(&plan->items);
}

static cleave_status word_cpu(const cleave_call *call) {
    loop_nest nest = word_nest(call);
    const loop_axis inner = nest.axis[nest.depth - 1];
    char *words = call->args[WORD_OUT].data;
    const char *elements = call->args[WORD_ELEMENTS].data;
    for (int64_t at = 0; at < call->args[WORD_OUT].count; at += inner.count) {
        int64_t offsets[LOOP_OPERANDS];
        loop_locate(&nest, at, offsets);
        for (int64_t i = 0; i < inner.count; i++)
            make_word(call->params, words + offsets[WORD_OUT] + i * inner.stride[WORD_OUT],
                      elements + offsets[WORD_ELEMENTS] + i * inner.stride[WORD_ELEMENTS]);
    }
    return CLEAVE_OK;
}

/* What one key adds to a word. */
typedef struct encoding {
    word_params params;
    cleave_view elements;
} encoding;

static cleave_status submit_tile(const operation *op, const cleave_part *tile, void *context) {
    static const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = "sort: keys", .cpu = word_cpu, .cuda = IF_CUDA(sort_word_cuda));
    const encoding *e = context;
    cleave_arg out = e->params.adds ? cleave_inout(tile->view) : cleave_out(tile->view);
    return operation_submit(op,
                            CLEAVE_TASK(.kernel = &kernel, .home_range = on_device(tile->device),
                                        CLEAVE_ARGS(out, cleave_in(tile_of(e->elements, tile))),
                                        CLEAVE_PARAMS(e->params)));
}

cleave_status word_plan_encode(const word_plan *plan, const operation *op, int word,
                               cleave_view out) {
    const placed_item *items = plan->items.items;
    int64_t next = 0, count = plan->items.count;
    while (next < count && items[next].word < word)
        next++;
    encoding e = {0};
    do {
        int key = next < count ? items[next].key : 0;
        e.elements = plan->keys[key];
        e.params.count = 0;
        while (next < count && items[next].word == word && items[next].key == key)
            e.params.items[e.params.count++] = items[next++].item;
        CLEAVE_TRY(tile_each(op, &out, 8 + cleave_dtype_size(e.elements.dtype), submit_tile, &e));
        e.params.adds = true;
    } while (next < count && items[next].word == word);
    return CLEAVE_OK;
}

static cleave_status encode_all(comparable *c, operation *op, word_plan *plan,
                                const cleave_view *other) {
    CLEAVE_TRY(word_plan_make(plan));
    c->format = key_format_of(CLEAVE_UINT64, false);
    c->words = plan->words;
    if (other && !cleave_dtype_equal(other->dtype, plan->keys->dtype))
        c->words = (int)max64(c->words, ceil_div(cleave_dtype_size(other->dtype), 8));
    cleave_view like = cleave_new_axis(plan->keys[0], 0);
    CLEAVE_TRY(view_check(&like));
    like.shape[0] = c->words;
    like.strides[0] = 0;
    CLEAVE_TRY(operation_temporary_like(op, like, CLEAVE_UINT64, &c->view));
    for (int word = 0; word < c->words; word++)
        CLEAVE_TRY(word_plan_encode(plan, op, word, cleave_at(c->view, 0, word)));
    return CLEAVE_OK;
}

cleave_status comparable_make(comparable *c, operation *op, cleave_view elements,
                              const cleave_view *other, bool merges_complex_nans) {
    if (has_key_format(elements.dtype)) {
        *c = (comparable){elements, key_format_of(elements.dtype, true)};
        return CLEAVE_OK;
    }
    word_plan plan = {&elements, 1, merges_complex_nans};
    cleave_status status = encode_all(c, op, &plan, other);
    word_plan_free(&plan);
    return status;
}
