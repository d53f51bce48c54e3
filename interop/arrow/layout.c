/* Lays columns out as Arrow's types, and makes their schema. */
#include "interop/arrow/layout.h"

#include "core/shape.h"
#include "core/time_unit.h"
#include "core/view.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool is_given(const cleave_view *view) {
    return view->array || view->status != CLEAVE_OK;
}

static cleave_status add_node(arrow_layout *layout, const char *name, arrow_node node) {
    CLEAVE_TRY(VECTOR_RESERVE(&layout->nodes, 1));
    node.name = strdup(name ? name : "");
    if (!node.name)
        return out_of_memory();
    layout->nodes.items[layout->nodes.count++] = node;
    return CLEAVE_OK;
}

/* Adds the type of what the first `axes` axes of a column index. */
static cleave_status add_type(arrow_layout *layout, cleave_column column, int axes) {
    const cleave_view *values = &column.values;
    arrow_node node = {.per_row = shape_count(axes - 1, values->shape + 1)};
    if (axes < values->ndim) {
        if (values->shape[axes] > ARROW_MOST_WIDTH)
            return FAIL(CLEAVE_ERR_UNSUPPORTED, "axis %d of array '%s' is too long for a list",
                        axes, cleave_name_of(*values));
        snprintf(node.format, sizeof node.format, ARROW_LIST_PREFIX "%" PRId64,
                 values->shape[axes]);
        node.child_count = 1;
        CLEAVE_TRY(add_node(layout, column.name, node));
        column.name = "item";
        return add_type(layout, column, axes + 1);
    }
    node.mask = column.mask;
    const cleave_member *members = cleave_dtype_members(values->dtype, &node.child_count);
    if (cleave_dtype_kind(values->dtype) == CLEAVE_KIND_RECORD)
        snprintf(node.format, sizeof node.format, ARROW_STRUCT_FORMAT);
    else if (arrow_format_of(values->dtype, node.format))
        node.values = *values;
    else
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "Arrow has no type for the %s in array '%s'%s",
                    cleave_dtype_name(values->dtype), cleave_name_of(*values),
                    dtype_is_time(values->dtype)       ? "; cast it to s, ms, us or ns"
                    : values->dtype == CLEAVE_BFLOAT16 ? "; cast it to float32, which is exact"
                                                       : "");
    CLEAVE_TRY(add_node(layout, column.name, node));
    for (int i = 0; i < node.child_count; i++) {
        cleave_column field = {members[i].name, *values};
        field.values.dtype = members[i].dtype;
        field.values.offset += members[i].offset;
        CLEAVE_TRY(view_expand_subarrays(&field.values));
        CLEAVE_TRY(add_type(layout, field, axes));
    }
    return CLEAVE_OK;
}

static cleave_status check_mask(const cleave_view *mask, const cleave_view *values) {
    CLEAVE_TRY(view_check(mask));
    if (cleave_dtype_kind(mask->dtype) != CLEAVE_KIND_BOOL ||
        !shape_equal(mask->ndim, mask->shape, values->ndim, values->shape))
        return FAIL(CLEAVE_ERR_INVALID, "mask '%s' is %s of shape %s, not bool of %s",
                    cleave_name_of(*mask), cleave_dtype_name(mask->dtype),
                    shape_format(mask->ndim, mask->shape).text,
                    shape_format(values->ndim, values->shape).text);
    return CLEAVE_OK;
}

static cleave_status add_column(arrow_layout *layout, cleave_column column) {
    CLEAVE_TRY(view_check(&column.values));
    if (is_given(&column.mask))
        CLEAVE_TRY(check_mask(&column.mask, &column.values));
    if (column.values.ndim == 0) {
        CLEAVE_TRY(view_new_axis(&column.values, 0));
        CLEAVE_TRY(column.mask.array ? view_new_axis(&column.mask, 0) : CLEAVE_OK);
    }
    if (!layout->first.array)
        layout->first = column.values;
    if (column.values.shape[0] != layout->first.shape[0])
        return FAIL(CLEAVE_ERR_INVALID,
                    "column '%s' has %" PRId64 " rows, but the first has %" PRId64, column.name,
                    column.values.shape[0], layout->first.shape[0]);
    return add_type(layout, column, 1);
}

cleave_status arrow_layout_init(arrow_layout *layout, const cleave_column *columns, int count) {
    *layout = (arrow_layout){0};
    if (!columns || count < 1)
        return FAIL(CLEAVE_ERR_INVALID, "an export needs at least one column");
    for (int i = 0; i < count && count > 1; i++)
        if (!columns[i].name)
            return FAIL(CLEAVE_ERR_INVALID, "column %d of %d has no name", i, count);
    if (columns[0].name)
        CLEAVE_TRY(add_node(
            layout, NULL,
            (arrow_node){.format = ARROW_STRUCT_FORMAT, .child_count = count, .per_row = 1}));
    for (int i = 0; i < count; i++)
        CLEAVE_TRY(add_column(layout, columns[i]));
    return CLEAVE_OK;
}

void arrow_layout_free(arrow_layout *layout) {
    for (int64_t i = 0; i < layout->nodes.count; i++)
        free(layout->nodes.items[i].name);
    VECTOR_FREE(&layout->nodes);
}

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    free(schema->private_data);
    schema->release = NULL;
}

/* Each node has a block of its own, since a consumer may move a child out and keep it (A4): the
 * children's structs, the pointers to them, the format and the name. */
static cleave_status build_schema(const arrow_node **next, struct ArrowSchema *schema) {
    const arrow_node *node = (*next)++;
    size_t count = (size_t)node->child_count, name_size = strlen(node->name) + 1;
    struct ArrowSchema *children =
        calloc(1, count * (sizeof *children + sizeof(void *)) + sizeof node->format + name_size);
    if (!children)
        return out_of_memory();
    struct ArrowSchema **pointers = (struct ArrowSchema **)(void *)(children + count);
    char *text = (char *)(pointers + count);
    *schema =
        (struct ArrowSchema){.format = memcpy(text, node->format, sizeof node->format),
                             .name = memcpy(text + sizeof node->format, node->name, name_size),
                             .flags = ARROW_FLAG_NULLABLE,
                             .children = pointers,
                             .release = release_schema,
                             .private_data = children};
    for (size_t i = 0; i < count; i++) {
        pointers[schema->n_children++] = &children[i];
        CLEAVE_TRY(build_schema(next, &children[i]));
    }
    return CLEAVE_OK;
}

cleave_status arrow_layout_schema(const arrow_layout *layout, struct ArrowSchema *schema) {
    const arrow_node *next = layout->nodes.items;
    struct ArrowSchema built = {0};
    cleave_status status = build_schema(&next, &built);
    if (status == CLEAVE_OK)
        *schema = built;
    else if (built.release)
        built.release(&built);
    return status;
}
