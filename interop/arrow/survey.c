/* Checks a producer's Arrow structs, and lists their columns. */
#include "interop/arrow/survey.h"

#include "core/shape.h"
#include "interop/arrow/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A node, and what its ancestors have settled. Here `leaf.values` counts from the node's offset. */
typedef struct visit {
    const struct ArrowSchema *schema;
    const struct ArrowArray *array;
    int depth;
    arrow_leaf leaf;
} visit;

static cleave_status check_node(const visit *v) {
    const struct ArrowSchema *schema = v->schema;
    const struct ArrowArray *array = v->array;
    if (!schema || !array || !schema->release || !array->release || !schema->format)
        return FAIL(CLEAVE_ERR_FORMAT, "its schema, format or array is NULL or has been released");
    if (v->depth > CLEAVE_MAX_NESTING)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "it is nested more than %d deep", CLEAVE_MAX_NESTING);
    if (schema->dictionary || array->dictionary)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "it is dictionary-encoded; import its indices");
    if (array->length < 0 || array->offset < 0 || array->length > SHAPE_MAX_BYTES ||
        array->offset > SHAPE_MAX_BYTES - array->length)
        return FAIL(CLEAVE_ERR_FORMAT, "length %" PRId64 " at offset %" PRId64 " is impossible",
                    array->length, array->offset);
    int64_t needed = v->leaf.values.first + v->leaf.values.count;
    if (array->length < needed)
        return FAIL(CLEAVE_ERR_FORMAT, "its length is %" PRId64 ", but its parent needs %" PRId64,
                    array->length, needed);
    return CLEAVE_OK;
}

/* Applies the node's offset and notes its validity. */
static cleave_status enter_node(visit *v, int64_t buffers, int64_t children) {
    const struct ArrowArray *array = v->array;
    if (array->n_buffers != buffers || !array->buffers)
        return FAIL(CLEAVE_ERR_FORMAT, "format '%.40s' needs %" PRId64 " buffers, not %" PRId64,
                    v->schema->format, buffers, array->buffers ? array->n_buffers : 0);
    if (children < 0 || v->schema->n_children != children || array->n_children != children ||
        (children > 0 && (!v->schema->children || !array->children)))
        return FAIL(CLEAVE_ERR_FORMAT, "the children of its schema and array do not fit '%.40s'",
                    v->schema->format);
    if (array->null_count < -1 || (array->null_count > 0 && !array->buffers[0]))
        return FAIL(CLEAVE_ERR_FORMAT, "its null count of %" PRId64 " does not fit its bitmap",
                    array->null_count);
    arrow_run *run = &v->leaf.values;
    run->first += array->offset;
    if (array->null_count != 0 && array->buffers[0])
        v->leaf.bitmaps[v->leaf.bitmap_count++] =
            (arrow_run){array->buffers[0], run->first, run->count};
    return CLEAVE_OK;
}

static cleave_status add_leaf(visit *v, arrow_leaves *leaves) {
    CLEAVE_TRY(VECTOR_RESERVE(leaves, 1));
    CLEAVE_TRY(arrow_format_dtype(v->schema->format, &v->leaf.dtype));
    cleave_status status = enter_node(v, 2, 0);
    arrow_leaf *leaf = &leaves->items[leaves->count++];
    *leaf = v->leaf;
    leaf->name = v->leaf.name ? strdup(v->leaf.name) : NULL;
    CLEAVE_TRY(status);
    if (v->leaf.name && !leaf->name)
        return out_of_memory();
    int64_t item_size = cleave_dtype_size(leaf->dtype);
    leaf->values.buffer = v->array->buffers[1];
    if (item_size > 0 && leaf->values.first + leaf->values.count > SHAPE_MAX_BYTES / item_size)
        return FAIL(CLEAVE_ERR_FORMAT, "its size in bytes overflows");
    if (item_size > 0 && leaf->values.count > 0 && !leaf->values.buffer)
        return FAIL(CLEAVE_ERR_FORMAT, "its buffer of values is NULL");
    return CLEAVE_OK;
}

static cleave_status enter_list(visit *v) {
    int64_t width;
    arrow_run *run = &v->leaf.values;
    CLEAVE_TRY(arrow_format_width(v->schema->format, &width));
    CLEAVE_TRY(enter_node(v, 1, 1));
    if (v->leaf.ndim == CLEAVE_MAX_DIMS)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "it has more than %d dimensions", CLEAVE_MAX_DIMS);
    if (width > 0 && run->first + run->count > SHAPE_MAX_BYTES / width)
        return FAIL(CLEAVE_ERR_FORMAT, "the number of its items overflows");
    v->leaf.shape[v->leaf.ndim++] = width;
    run->first *= width;
    run->count *= width;
    return CLEAVE_OK;
}

/* Checks one node. Sets *is_struct if its children's names count. */
static cleave_status read_node(visit *v, arrow_leaves *leaves, bool *is_struct) {
    CLEAVE_TRY(check_node(v));
    const char *format = v->schema->format;
    *is_struct = strcmp(format, ARROW_STRUCT_FORMAT) == 0;
    if (*is_struct)
        return enter_node(v, 1, v->schema->n_children);
    bool is_list = strncmp(format, ARROW_LIST_PREFIX, strlen(ARROW_LIST_PREFIX)) == 0;
    return is_list ? enter_list(v) : add_leaf(v, leaves);
}

static cleave_status name_field(const char *path, const struct ArrowSchema *field, char **result) {
    const char *name = field && field->name ? field->name : "";
    size_t size = (path ? strlen(path) + 1 : 0) + strlen(name) + 1;
    *result = malloc(size);
    if (!*result)
        return out_of_memory();
    snprintf(*result, size, "%s%s%s", path ? path : "", path ? "." : "", name);
    return CLEAVE_OK;
}

static cleave_status survey(visit *v, arrow_leaves *leaves) {
    bool is_struct = false;
    const char *path = v->leaf.name;
    cleave_status status = read_node(v, leaves, &is_struct);
    if (status != CLEAVE_OK && path)
        cleave_fail(status, "field '%.100s': %s", path, cleave_error_message());
    for (int64_t i = 0; status == CLEAVE_OK && i < v->schema->n_children; i++) {
        visit child = {v->schema->children[i], v->array->children[i], v->depth + 1, v->leaf};
        if (is_struct)
            CLEAVE_TRY(name_field(path, child.schema, &child.leaf.name));
        status = survey(&child, leaves);
        if (is_struct)
            free(child.leaf.name);
    }
    return status;
}

cleave_status arrow_survey(const struct ArrowSchema *schema, const struct ArrowArray *array,
                           arrow_leaves *leaves) {
    visit root = {
        schema, array, 0, {.ndim = 1, .shape = {array->length}, .values.count = array->length}};
    return survey(&root, leaves);
}

void arrow_leaves_free(arrow_leaves *leaves) {
    for (int64_t i = 0; i < leaves->count; i++) {
        free(leaves->items[i].name);
        cleave_dtype_release(leaves->items[i].dtype);
    }
    VECTOR_FREE(leaves);
}
