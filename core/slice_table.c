/* Interns an array's views as slices.
 *
 * Among very many live slices a look-up costs its cache misses, not a search: the bucket, the
 * slice, its accesses and the task before. Prefetching does not hide them. */
#include "core/slice_table.h"

#include "core/error.h"
#include "core/shape.h"

#include <stdlib.h>

#define KEY_HEAD_WORDS ((int)(sizeof(slice_key) / sizeof(int64_t)))

void slice_table_init(slice_table *table) {
    *table = (slice_table){0};
    list_init(&table->idle);
}

static void slice_delete(slice_table *table, slice *entry) {
    HASH_DEL(table->entries, entry);
    free(entry);
}

void slice_table_clear(slice_table *table) {
    slice *entry = table->entries;
    HASH_CLEAR(hh, table->entries);
    while (entry) {
        slice *next = entry->hh.next;
        free(entry);
        entry = next;
    }
    slice_table_init(table);
}

/* The stride of an axis without a second position means nothing, so it is left out. */
static size_t write_key(const cleave_view *view, int64_t *words) {
    *words++ = view->offset;
    *words++ = cleave_dtype_size(view->dtype);
    *words++ = cleave_dtype_alignment(view->dtype);
    *words++ = view->ndim;
    for (int d = 0; d < view->ndim; d++) {
        words[d] = view->shape[d];
        words[view->ndim + d] = view->shape[d] > 1 ? view->strides[d] : 0;
    }
    return (size_t)(KEY_HEAD_WORDS + 2 * view->ndim) * sizeof *words;
}

/* An entry is one block: the struct, then its key, local strides, origin and region. */
static cleave_status slice_new(const geometry *g, const cleave_view *view, const int64_t *key,
                               size_t key_size, slice **result) {
    int64_t bytes;
    region footprint;
    bool exact = true;
    CLEAVE_TRY(shape_check(view->ndim, view->shape, cleave_dtype_size(view->dtype), &bytes));
    if (bytes > 0)
        CLEAVE_TRY(geometry_footprint(g, view, &footprint, &exact));
    slice *entry = malloc(sizeof *entry + key_size +
                          (size_t)(view->ndim + g->axes) * sizeof(int64_t) + region_size(g->axes));
    if (!entry)
        return out_of_memory();
    int64_t *stored_key = memcpy(entry + 1, key, key_size);
    int64_t *strides = stored_key + key_size / sizeof *key, *origin = strides + view->ndim;
    *entry = (slice){.key = (const slice_key *)stored_key,
                     .exact = exact,
                     .origin = origin,
                     .local.strides = strides};
    list_init(&entry->idle_link);
    geometry_locate(g, max64(view->offset, 0), origin);
    if (bytes > 0)
        entry->region = memcpy(origin + g->axes, &footprint, region_size(g->axes));
    *result = entry;
    return CLEAVE_OK;
}

cleave_status slice_intern(slice_table *table, const geometry *g, const cleave_view *view,
                           slice **result) {
    int64_t key[KEY_HEAD_WORDS + 2 * CLEAVE_MAX_DIMS];
    size_t key_size = write_key(view, key);
    unsigned hash = hash_words(key, key_size);
    slice *entry;
    HASH_FIND_BYHASHVALUE(hh, table->entries, key, key_size, hash, entry);
    if (!entry) {
        CLEAVE_TRY(slice_new(g, view, key, key_size, &entry));
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, table->entries, entry->key, key_size, hash, entry);
        if (!HASH_WAS_ADDED(entry)) {
            free(entry);
            return out_of_memory();
        }
    } else if (entry->references == 0) {
        list_remove(&entry->idle_link);
        table->idle_count--;
    }
    entry->references++;
    *result = entry;
    return CLEAVE_OK;
}

void slice_release(slice_table *table, slice *entry) {
    if (--entry->references > 0)
        return;
    list_append(&table->idle, &entry->idle_link);
    if (table->idle_count < SLICE_TABLE_IDLE_LIMIT) {
        table->idle_count++;
        return;
    }
    slice *coldest = LIST_FIRST(&table->idle, slice, idle_link);
    list_remove(&coldest->idle_link);
    slice_delete(table, coldest);
}

void slice_map(slice *entry, const geometry *g, const dense_layout *layout, uintptr_t base,
               uint64_t layout_id) {
    if (layout_id != 0 && entry->local.layout_id == layout_id)
        return;
    const slice_key *key = entry->key;
    const int64_t *shape = key->shape_then_strides, *strides = shape + key->ndim;
    entry->local.layout_id = layout_id;
    entry->local.offset = layout_offset(layout, entry->origin);
    uint64_t address_bits = base + (uint64_t)entry->local.offset;
    /* An axis of length 1 gets the stride it would have if dense, as BLAS and DLPack expect. */
    int64_t dense = key->item_size;
    for (int d = (int)key->ndim - 1; d >= 0; d--) {
        int64_t stride = shape[d] > 1 ? layout_stride(layout, g, strides[d]) : dense;
        entry->local.strides[d] = stride;
        address_bits |= (uint64_t)stride;
        dense = max64(dense, abs64(stride) * shape[d]);
    }
    entry->local.aligned = (address_bits & (uint64_t)(key->alignment - 1)) == 0;
    entry->local.contiguous =
        shape_is_dense((int)key->ndim, shape, entry->local.strides, key->item_size);
}
