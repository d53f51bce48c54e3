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
    const char *wanted; /* the rest of a chosen column's name, or NULL for all below the node */
    bool is_in_dictionary;
    arrow_leaf leaf;
} visit;

static cleave_status check_node(const visit *v) {
    const struct ArrowSchema *schema = v->schema;
    const struct ArrowArray *array = v->array;
    if (!schema || !array || !schema->release || !array->release || !schema->format)
        return FAIL(CLEAVE_ERR_FORMAT, "its schema, format or array is NULL or has been released");
    if (v->depth > CLEAVE_MAX_NESTING)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "it is nested more than %d deep", CLEAVE_MAX_NESTING);
    if (!schema->dictionary != !array->dictionary)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "only one of its schema and array has a dictionary");
    if (schema->dictionary && (strlen(schema->format) != 1 || !strchr("csilCSIL", *schema->format)))
        return FAIL(CLEAVE_ERR_FORMAT,
                    "the codes of its dictionary have format '%.40s', not that of integers",
                    schema->format);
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

static visit visit_root(const struct ArrowSchema *schema, const struct ArrowArray *array) {
    return (visit){schema, array,
                   .leaf = {.ndim = 1, .shape = {array->length}, .values.count = array->length}};
}

static cleave_status survey(visit *v, arrow_leaves *leaves);

static cleave_status add_dictionary(const visit *codes, arrow_leaf *leaf) {
    leaf->dictionary = calloc(1, sizeof *leaf->dictionary);
    if (!leaf->dictionary)
        return out_of_memory();
    visit root = visit_root(codes->schema->dictionary, codes->array->dictionary);
    root.depth = codes->depth + 1;
    root.is_in_dictionary = true;
    cleave_status status = survey(&root, leaf->dictionary);
    return status == CLEAVE_OK || codes->is_in_dictionary ? status
                                                          : arrow_fail_in_dictionary(status);
}

static cleave_status add_leaf(visit *v, arrow_leaves *leaves) {
    CLEAVE_TRY(VECTOR_RESERVE(leaves, 1));
    const char *format = v->schema->format;
    v->leaf.dtype = v->is_in_dictionary ? arrow_format_string_offsets(format) : NULL;
    v->leaf.is_strings = v->leaf.dtype != NULL;
    v->leaf.is_narrow_time = arrow_format_is_narrow_time(format);
    if (!v->leaf.is_strings)
        CLEAVE_TRY(arrow_format_dtype(format, &v->leaf.dtype));
    cleave_status status = enter_node(v, v->leaf.is_strings ? 3 : 2, 0);
    arrow_leaf *leaf = &leaves->items[leaves->count++];
    *leaf = v->leaf;
    leaf->name = v->leaf.name ? strdup(v->leaf.name) : NULL;
    CLEAVE_TRY(status);
    if (v->leaf.name && !leaf->name)
        return out_of_memory();
    int64_t item_size = cleave_dtype_size(leaf->dtype);
    leaf->values.buffer = v->array->buffers[1];
    leaf->characters = leaf->is_strings ? v->array->buffers[2] : NULL;
    if (item_size > 0 && leaf->values.first + leaf->values.count > SHAPE_MAX_BYTES / item_size)
        return FAIL(CLEAVE_ERR_FORMAT, "its size in bytes overflows");
    if (item_size > 0 && leaf->values.count > 0 && !leaf->values.buffer)
        return FAIL(CLEAVE_ERR_FORMAT, "its buffer of values is NULL");
    return v->schema->dictionary ? add_dictionary(v, leaf) : CLEAVE_OK;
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

static bool is_struct(const struct ArrowSchema *schema) {
    return strcmp(schema->format, ARROW_STRUCT_FORMAT) == 0;
}

static bool is_list(const struct ArrowSchema *schema) {
    return strncmp(schema->format, ARROW_LIST_PREFIX, strlen(ARROW_LIST_PREFIX)) == 0;
}

/* Checks one node. Sets *children to the number of those that are to be visited. */
static cleave_status read_node(visit *v, arrow_leaves *leaves, int64_t *children) {
    CLEAVE_TRY(check_node(v));
    if (!is_struct(v->schema) && !is_list(v->schema))
        return v->wanted ? CLEAVE_OK : add_leaf(v, leaves);
    *children = v->schema->n_children;
    return is_list(v->schema) ? enter_list(v) : enter_node(v, 1, *children);
}

/* Whether a field is wanted, or may hold what is. If so, takes its name off *wanted. */
static bool select_field(const char *name, const char **wanted) {
    if (!*wanted)
        return true;
    size_t length = strlen(name);
    if (strncmp(*wanted, name, length) != 0 || ((*wanted)[length] && (*wanted)[length] != '.'))
        return false;
    *wanted = (*wanted)[length] ? *wanted + length + 1 : NULL;
    return true;
}

static cleave_status name_field(const char *path, const char *name, char **result) {
    size_t size = (path ? strlen(path) + 1 : 0) + strlen(name) + 1;
    *result = malloc(size);
    if (!*result)
        return out_of_memory();
    snprintf(*result, size, "%s%s%s", path ? path : "", path ? "." : "", name);
    return CLEAVE_OK;
}

cleave_status arrow_fail_in_field(cleave_status status, const char *name) {
    if (!name)
        return status;
    return cleave_fail(status, "field '%.100s': %s%s", name, cleave_error_message(),
                       status == CLEAVE_ERR_UNSUPPORTED
                           ? "; to leave it out, name the other columns to cleave_arrow_import_with"
                           : "");
}

cleave_status arrow_fail_in_dictionary(cleave_status status) {
    return cleave_fail(status, "in its dictionary, %s", cleave_error_message());
}

static cleave_status survey(visit *v, arrow_leaves *leaves) {
    int64_t children = 0;
    cleave_status status = read_node(v, leaves, &children);
    if (status != CLEAVE_OK)
        return v->is_in_dictionary ? status : arrow_fail_in_field(status, v->leaf.name);
    for (int64_t i = 0; status == CLEAVE_OK && i < children; i++) {
        const struct ArrowSchema *field = v->schema->children[i];
        const char *name = field && field->name ? field->name : "", *wanted = v->wanted;
        bool is_named = is_struct(v->schema);
        if (is_named && !select_field(name, &wanted))
            continue;
        visit child = {field,  v->array->children[i], v->depth + 1,
                       wanted, v->is_in_dictionary,   v->leaf};
        if (is_named)
            CLEAVE_TRY(name_field(v->leaf.name, name, &child.leaf.name));
        status = survey(&child, leaves);
        if (is_named)
            free(child.leaf.name);
    }
    return status;
}

cleave_status arrow_survey(const struct ArrowSchema *schema, const struct ArrowArray *array,
                           const char *const *wanted, arrow_leaves *leaves) {
    visit root = visit_root(schema, array);
    if (!wanted)
        return survey(&root, leaves);
    for (; *wanted; wanted++) {
        visit search = root;
        search.wanted = *wanted;
        int64_t before = leaves->count;
        CLEAVE_TRY(survey(&search, leaves));
        if (leaves->count == before)
            return FAIL(CLEAVE_ERR_INVALID, "it has no column '%.100s'", *wanted);
    }
    return CLEAVE_OK;
}

void arrow_leaves_free(arrow_leaves *leaves) {
    for (int64_t i = 0; i < leaves->count; i++) {
        free(leaves->items[i].name);
        cleave_dtype_release(leaves->items[i].dtype);
        if (leaves->items[i].dictionary)
            arrow_leaves_free(leaves->items[i].dictionary);
        free(leaves->items[i].dictionary);
    }
    VECTOR_FREE(leaves);
}
