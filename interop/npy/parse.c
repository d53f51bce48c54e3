/* From a header's literals to a dtype, a shape and a plan for swapping bytes. */
#include "core/shape.h"
#include "interop/npy/header.h"
#include "interop/npy/literal.h"
#include "interop/npy/type_string.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static cleave_status malformed(const char *what) {
    return FAIL(CLEAVE_ERR_FORMAT, "the header is malformed: %s", what);
}

static bool is_sequence(const literal *value) {
    return value->kind == LITERAL_TUPLE || value->kind == LITERAL_LIST;
}

/* Appends one length, or a sequence of them. */
static cleave_status read_lengths(const literal *lengths, int *ndim, int64_t *shape) {
    const literal *items = lengths + is_sequence(lengths);
    int count = is_sequence(lengths) ? lengths->count : 1;
    if (*ndim + count > CLEAVE_MAX_DIMS)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "%d dimensions are more than the limit of %d",
                    *ndim + count, CLEAVE_MAX_DIMS);
    for (int i = 0; i < count; i++) {
        if (items[i].kind != LITERAL_INTEGER)
            return malformed("a shape must hold integers");
        if (items[i].integer == INT64_MAX)
            return FAIL(CLEAVE_ERR_UNSUPPORTED, "a length in the shape overflows 64 bits");
        shape[(*ndim)++] = items[i].integer;
    }
    return CLEAVE_OK;
}

static int64_t word_size(const cleave_dtype *dtype) {
    switch (cleave_dtype_kind(dtype)) {
    case CLEAVE_KIND_BYTES:
    case CLEAVE_KIND_VOID:
        return 1;
    case CLEAVE_KIND_UNICODE:
        return 4;
    case CLEAVE_KIND_COMPLEX:
        return cleave_dtype_size(dtype) / 2;
    default:
        return cleave_dtype_size(dtype);
    }
}

/* Each reader below gives a dtype, which the caller releases even after a failure, and appends at
 * most one outermost step to `swaps`. */

static cleave_status read_descr(const literal *descr, swap_plan *swaps, const cleave_dtype **dtype);

static cleave_status read_compound_string(const char *text, swap_plan *swaps,
                                          const cleave_dtype **dtype) {
    char *expansion = NULL;
    literal_tree tree = {0};
    cleave_status status = type_string_expand(text, &expansion);
    if (status == CLEAVE_OK)
        status = literal_parse(expansion, (int64_t)strlen(expansion), true, &tree);
    if (status == CLEAVE_ERR_FORMAT)
        cleave_fail(status, "unknown dtype '%.40s'", text);
    if (status == CLEAVE_OK)
        status = read_descr(tree.nodes.items, swaps, dtype);
    literal_free(&tree);
    free(expansion);
    return status;
}

static bool has_order(const char *type_string) {
    return type_string[0] != '\0' && strchr("<>|=", type_string[0]);
}

static cleave_status read_type_string(const char *text, swap_plan *swaps,
                                      const cleave_dtype **dtype) {
    if (type_string_is_compound(text))
        return read_compound_string(text, swaps, dtype);
    bool is_foreign = (text[0] == '<' || text[0] == '>') && text[0] != NATIVE_ORDER;
    type_code room;
    CLEAVE_TRY(cleave_dtype_parse(type_string_spell_out(text + has_order(text), &room), dtype));
    if (*dtype == CLEAVE_BFLOAT16) /* NumPy knows neither its name nor its code */
        return FAIL(CLEAVE_ERR_INVALID, "unknown dtype '%.40s'", text);
    int64_t word = word_size(*dtype), words = cleave_dtype_size(*dtype) / word;
    if (!is_foreign || word == 1 || words == 0)
        return CLEAVE_OK;
    return VECTOR_PUSH(swaps, ((swap_step){.count = words, .size = word}));
}

/* Closes the step at `self` around those after it, or drops it if there is nothing to swap. */
static void enclose_steps(swap_plan *swaps, int64_t self, int64_t count, int64_t size) {
    swaps->items[self] =
        (swap_step){.count = count, .size = size, .inner = swaps->count - self - 1};
    if (swaps->items[self].inner == 0 || count * size == 0)
        swaps->count = self;
}

/* A number after a string type without a size is its size, and no shape: ('S', 3) is 'S3'. */
static bool gives_size(const literal *descr, const literal *number, type_code *sized) {
    if (descr->kind != LITERAL_STRING || number->kind != LITERAL_INTEGER)
        return false;
    type_code room;
    const char *code = type_string_spell_out(descr->text + has_order(descr->text), &room);
    snprintf(sized->text, sizeof sized->text, "%.*s%c%" PRId64, has_order(descr->text), descr->text,
             code[0], number->integer);
    return strcmp(code, "S0") == 0 || strcmp(code, "U0") == 0 || strcmp(code, "V0") == 0;
}

static cleave_status read_subarray(const literal *descr, const literal *lengths, swap_plan *swaps,
                                   const cleave_dtype **dtype) {
    type_code sized;
    if (gives_size(descr, lengths, &sized))
        return read_type_string(sized.text, swaps, dtype);
    int ndim = 0;
    int64_t shape[CLEAVE_MAX_DIMS], self = swaps->count;
    CLEAVE_TRY(read_lengths(lengths, &ndim, shape));
    CLEAVE_TRY(VECTOR_PUSH(swaps, (swap_step){0}));
    const cleave_dtype *element = NULL;
    cleave_status status = read_descr(descr, swaps, &element);
    if (status == CLEAVE_OK)
        status = cleave_dtype_subarray(element, ndim, shape, dtype);
    if (status == CLEAVE_OK)
        enclose_steps(swaps, self, shape_count(ndim, shape), cleave_dtype_size(element));
    cleave_dtype_release(element);
    return status;
}

/* A title that is no string cannot name a field here, and is dropped. */
static cleave_status read_field(const literal *field, swap_plan *swaps, cleave_member *member) {
    if (!is_sequence(field) || field->count < 2 || field->count > 3)
        return malformed("a field must be (name, type) or (name, type, shape)");
    const literal *name = field + 1, *descr = literal_next(name);
    if (name->kind == LITERAL_TUPLE && name->count == 2) {
        member->title = name[1].kind == LITERAL_STRING ? name[1].text : NULL;
        name = literal_next(name + 1);
    }
    if (name->kind != LITERAL_STRING)
        return malformed("the name of a field must be a string");
    member->name = name->text;
    return field->count == 3 ? read_subarray(descr, literal_next(descr), swaps, &member->dtype)
                             : read_descr(descr, swaps, &member->dtype);
}

static cleave_status read_members(const literal *list, swap_plan *swaps, cleave_member *members,
                                  int *count, int64_t *size) {
    for (const literal *field = list + 1; field < literal_next(list); field = literal_next(field)) {
        cleave_member *member = &members[(*count)++];
        int64_t first_step = swaps->count;
        *member = (cleave_member){.offset = *size};
        CLEAVE_TRY(read_field(field, swaps, member));
        *size += cleave_dtype_size(member->dtype);
        if (npy_is_padding(member)) {
            cleave_dtype_release(members[--*count].dtype);
            swaps->count = first_step;
        } else if (swaps->count > first_step) {
            swaps->items[first_step].offset = member->offset;
        }
    }
    return CLEAVE_OK;
}

static cleave_status read_record(const literal *list, swap_plan *swaps,
                                 const cleave_dtype **dtype) {
    int64_t self = swaps->count, size = 0;
    CLEAVE_TRY(VECTOR_PUSH(swaps, (swap_step){0}));
    cleave_member *members = malloc(((size_t)list->count + 1) * sizeof *members);
    if (!members)
        return out_of_memory();
    int count = 0;
    cleave_status status = read_members(list, swaps, members, &count, &size);
    if (status == CLEAVE_OK)
        status = cleave_dtype_record(members, count, size, dtype);
    enclose_steps(swaps, self, 1, size);
    for (int i = 0; i < count; i++)
        cleave_dtype_release(members[i].dtype);
    free(members);
    return status;
}

static cleave_status read_descr(const literal *descr, swap_plan *swaps,
                                const cleave_dtype **dtype) {
    if (descr->kind == LITERAL_STRING)
        return read_type_string(descr->text, swaps, dtype);
    if (descr->kind == LITERAL_LIST)
        return read_record(descr, swaps, dtype);
    if (descr->kind == LITERAL_TUPLE && descr->count == 2)
        return read_subarray(descr + 1, literal_next(descr + 1), swaps, dtype);
    return malformed("a type must be a string, a list of fields or (type, shape)");
}

/* Of the sub-arrays that a string spells, NumPy loads only those of one element, as that. */
static cleave_status unwrap_element(const cleave_dtype **dtype) {
    while (cleave_dtype_kind(*dtype) == CLEAVE_KIND_SUBARRAY) {
        int ndim;
        const int64_t *shape;
        const cleave_dtype *outer = *dtype, *element = cleave_dtype_element(outer, &ndim, &shape);
        if (shape_count(ndim, shape) != 1)
            return malformed("the elements are sub-arrays, whose lengths belong in 'shape'");
        *dtype = cleave_dtype_retain(element);
        cleave_dtype_release(outer);
    }
    return CLEAVE_OK;
}

/* The dimensions of an outermost (type, shape) become the array's own. */
static cleave_status read_element_type(const literal *descr, npy_header *header) {
    cleave_array_spec *spec = &header->spec;
    type_code sized;
    if (descr->kind != LITERAL_TUPLE || descr->count != 2 ||
        gives_size(descr + 1, literal_next(descr + 1), &sized)) {
        CLEAVE_TRY(read_descr(descr, &header->swaps, &spec->dtype));
        return unwrap_element(&spec->dtype);
    }
    int outer = spec->ndim;
    CLEAVE_TRY(read_lengths(literal_next(descr + 1), &spec->ndim, spec->shape));
    if (spec->fortran_order && spec->ndim > outer)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "an array of sub-arrays cannot be in Fortran order");
    return read_element_type(descr + 1, header);
}

static cleave_status read_dictionary(const literal *root, npy_header *header) {
    const literal *descr = NULL, *order = NULL, *shape = NULL;
    if (root->kind != LITERAL_DICT)
        return malformed("it is no dictionary");
    for (const literal *key = root + 1; key < literal_next(root);) {
        const char *name = key->kind == LITERAL_STRING ? key->text : "";
        const literal *value = literal_next(key);
        if (strcmp(name, "descr") == 0)
            descr = value;
        else if (strcmp(name, "fortran_order") == 0)
            order = value;
        else if (strcmp(name, "shape") == 0)
            shape = value;
        else
            return FAIL(CLEAVE_ERR_FORMAT, "the header has the unknown key '%.40s'", name);
        key = literal_next(value);
    }
    if (!descr || !order || !shape)
        return FAIL(CLEAVE_ERR_FORMAT, "the header lacks the key '%s'",
                    !descr   ? "descr"
                    : !order ? "fortran_order"
                             : "shape");
    if (order->kind != LITERAL_BOOL)
        return malformed("'fortran_order' must be True or False");
    if (shape->kind != LITERAL_TUPLE)
        return malformed("'shape' must be a tuple");
    cleave_array_spec *spec = &header->spec;
    spec->fortran_order = order->integer;
    CLEAVE_TRY(read_lengths(shape, &spec->ndim, spec->shape));
    CLEAVE_TRY(read_element_type(descr, header));
    return shape_check(spec->ndim, spec->shape, cleave_dtype_size(spec->dtype),
                       &header->data_bytes);
}

static int text_offset(const char *bytes) {
    return NPY_MAGIC_SIZE + 2 + (bytes[NPY_MAGIC_SIZE] == 1 ? 2 : 4);
}

static cleave_status truncated(void) {
    return FAIL(CLEAVE_ERR_FORMAT, "the file is truncated within its header");
}

cleave_status npy_header_size(const char *bytes, int64_t available, int64_t *size) {
    if (available == 0)
        return FAIL(CLEAVE_ERR_FORMAT, "not a .npy file: it is empty");
    if (memcmp(bytes, NPY_MAGIC, (size_t)min64(available, NPY_MAGIC_SIZE)) != 0)
        return FAIL(CLEAVE_ERR_FORMAT, "not a .npy file: it lacks NumPy's magic string");
    if (available < NPY_PREFIX_SIZE)
        return truncated();
    const unsigned char *version = (const unsigned char *)bytes + NPY_MAGIC_SIZE;
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, ".npy version %d.%d is not one of 1.0, 2.0 and 3.0",
                    version[0], version[1]);
    int64_t length = 0;
    for (int at = text_offset(bytes) - 1; at >= NPY_MAGIC_SIZE + 2; at--)
        length = length << 8 | (unsigned char)bytes[at];
    if (length > CLEAVE_NPY_MAX_HEADER)
        return FAIL(CLEAVE_ERR_UNSUPPORTED,
                    "a header of %" PRId64 " bytes is over the limit of 1 MiB", length);
    if (text_offset(bytes) + length < NPY_PREFIX_SIZE)
        return malformed("it is no dictionary");
    *size = text_offset(bytes) + length;
    return CLEAVE_OK;
}

cleave_status npy_header_parse(const char *bytes, int64_t available, npy_header *header) {
    *header = (npy_header){.spec = CLEAVE_ARRAY()};
    int64_t size;
    CLEAVE_TRY(npy_header_size(bytes, available, &size));
    if (available < size)
        return truncated();
    literal_tree tree;
    cleave_status status = literal_parse(bytes + text_offset(bytes), size - text_offset(bytes),
                                         bytes[NPY_MAGIC_SIZE] == 3, &tree);
    if (status == CLEAVE_OK)
        status = read_dictionary(tree.nodes.items, header);
    literal_free(&tree);
    /* What a dtype's constructor calls a bad argument is here the file's fault. */
    return status == CLEAVE_ERR_INVALID ? CLEAVE_ERR_FORMAT : status;
}

void npy_header_free(npy_header *header) {
    cleave_dtype_release(header->spec.dtype);
    VECTOR_FREE(&header->swaps);
}
