/* CG's matrix, a sum of outer products of sparse vectors. How many draws a vector takes depends on
 * the draws, so one thread makes them all. The OpenMP version shares this. */
#ifndef CLEAVE_APP_NPB_CG_MATRIX_H
#define CLEAVE_APP_NPB_CG_MATRIX_H

#include "rules.h"

#include <stdlib.h>

typedef struct cg_matrix {
    int64_t *offsets; /* CSR. One block holds all three arrays: free this one. */
    double *values;
    int32_t *columns;
} cg_matrix;

typedef struct cg_entry {
    double value;
    int32_t position;
    int64_t earlier; /* the entry of an earlier vector at the same position, or -1 */
} cg_entry;

typedef struct cg_column {
    int64_t last_entry;
    int64_t row; /* the last that had this column */
    double sum;  /* in that row */
} cg_column;

/* The last entry is the one at position i. Any that was drawn there becomes zero. */
static inline void cg_draw_vector(const cg_class *c, int32_t i, uint64_t *state, cg_entry *v) {
    double span = exp2(ceil(log2((double)c->n)));
    for (int64_t count = 0; count < c->entries;) {
        double value = npb_draw(state);
        int32_t position = (int32_t)(span * npb_draw(state)), first = 0;
        v[count] = (cg_entry){position == i ? 0 : value, position};
        while (v[first].position != position)
            first++;
        count += position < c->n && first == count;
    }
    v[c->entries] = (cg_entry){0.5, i};
}

static inline int cg_compare(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

/* A row is the sum of the vectors that have an entry at its position, each times that entry. */
static inline void cg_add_row(const cg_class *c, const cg_entry *entries, cg_column *columns,
                              int64_t row, cg_matrix *m) {
    int64_t width = c->entries + 1, begin = m->offsets[row], end = begin;
    for (int64_t e = columns[row].last_entry; e >= 0; e = entries[e].earlier) {
        int64_t i = e / width;
        double scale = pow(0.1, (double)i / (double)c->n) * entries[e].value;
        for (const cg_entry *v = &entries[i * width]; v < &entries[(i + 1) * width]; v++) {
            cg_column *column = &columns[v->position];
            if (column->row != row) {
                column->row = row;
                column->sum = v->position == row ? 0.1 - c->shift : 0;
                m->columns[end++] = v->position;
            }
            column->sum += scale * v->value;
        }
    }
    qsort(&m->columns[begin], (size_t)(end - begin), sizeof *m->columns, cg_compare);
    for (int64_t k = begin; k < end; k++)
        m->values[k] = columns[m->columns[k]].sum;
    m->offsets[row + 1] = end;
}

/* Its offsets are NULL if memory runs out. */
static inline cg_matrix cg_make_matrix(const cg_class *c) {
    size_t n = (size_t)c->n, width = (size_t)c->entries + 1, most = n * width * width;
    cg_entry *entries = calloc(n * width, sizeof *entries);
    cg_column *columns = calloc(n, sizeof *columns);
    cg_matrix m = {entries && columns ? calloc(n + 1 + 2 * most, sizeof(double)) : NULL};
    if (m.offsets) {
        m.values = (double *)(m.offsets + n + 1);
        m.columns = (int32_t *)(m.values + most);
        uint64_t state = npb_skip(NPB_SEED, 1);
        for (size_t i = 0; i < n; i++) {
            cg_draw_vector(c, (int32_t)i, &state, &entries[i * width]);
            columns[i] = (cg_column){-1, -1};
        }
        for (size_t e = 0; e < n * width; e++) {
            entries[e].earlier = columns[entries[e].position].last_entry;
            columns[entries[e].position].last_entry = (int64_t)e;
        }
        for (int64_t row = 0; row < c->n; row++)
            cg_add_row(c, entries, columns, row, &m);
    }
    free(entries);
    free(columns);
    return m;
}

#endif
