/* Makes the ranks' tables alike, and joins them column by column. */
#include "interop/arrow/slabs.h"

#include "ranks/agreement.h"
#include "runtime/slab_visit.h"

#include <cleave/copy.h>
#include <cleave/scope.h>

static cleave_status check_same_columns(const foreign *f, const cleave_table *table) {
    uint64_t digest = (uint64_t)table->count;
    for (int i = 0; i < table->count; i++) {
        const char *name = table->columns[i].name ? table->columns[i].name : "";
        do
            digest = scramble(digest + 1) + (uint64_t)*name;
        while (*name++);
    }
    /* Digests that differ share a bit with their complements. */
    int64_t either[] = {(int64_t)digest, (int64_t)~digest};
    CLEAVE_TRY(agreement_reduce(f->runtime->cluster, IMPORTING_SLABS, CLEAVE_OK, either,
                                COUNT_OF(either), WORDS_OR));
    return either[0] & either[1] ? FAIL(CLEAVE_ERR_INVALID, "the ranks' tables differ in columns")
                                 : CLEAVE_OK;
}

static cleave_status make_full_mask(const foreign *f, cleave_column *column) {
    CLEAVE_TRY(foreign_create(f, column->name, CLEAVE_BOOL, column->values.ndim,
                              column->values.shape, &column->mask));
    (void)cleave_detach(column->mask);
    CLEAVE_TRY(cleave_fill(column->mask, &(bool){true}, sizeof(bool), NULL));
    array_of(&column->mask)->is_read_only = true;
    return CLEAVE_OK;
}

static cleave_status replace_by_joined(const foreign *f, const char *name, cleave_view *view) {
    cleave_view own = *view;
    CLEAVE_TRY(slabs_join_imported(f, name, own, view));
    (void)cleave_detach(*view); /* the table owns it */
    return cleave_array_destroy(own);
}

/* If any rank has nulls, the others need a mask too. */
static cleave_status join_column(const foreign *f, cleave_column *column) {
    int64_t has_nulls = column->mask.array != NULL;
    CLEAVE_TRY(
        agreement_reduce(f->runtime->cluster, IMPORTING_SLABS, CLEAVE_OK, &has_nulls, 1, WORDS_OR));
    if (has_nulls) {
        section s;
        CLEAVE_TRY(section_begin(&s, f->runtime, &(section_plan){.name = IMPORTING_SLABS}));
        CLEAVE_TRY(slab_visit_end(&s, column->mask.array ? CLEAVE_OK : make_full_mask(f, column)));
        CLEAVE_TRY(replace_by_joined(f, column->name, &column->mask));
    }
    return replace_by_joined(f, column->name, &column->values);
}

cleave_status arrow_join_tables(const foreign *f, cleave_table *table) {
    CLEAVE_TRY(check_same_columns(f, table));
    for (int i = 0; i < table->count; i++)
        CLEAVE_TRY(join_column(f, &table->columns[i]));
    return CLEAVE_OK;
}
