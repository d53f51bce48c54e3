/* The part of cpu_sums.c that is included once for each width of vectors. It has LANES of them,
 * and SIZED adds that number to a name. */

typedef float SIZED(floats)
    __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));

/* Gives LANES places of as many runs. Without `volatile`, GCC would load floats one by one. */
TARGET ALWAYS_INLINE void SIZED(load)(bool is_single, const char *x, SIZED(doubles) v[LANES]) {
    for (int64_t k = 0; k < LANES; k++) {
        if (is_single) {
            const SIZED(floats) f =
                *(const volatile SIZED(floats) *)((const float *)x + k * SCAN_RUN);
            for (int i = 0; i < LANES; i++)
                v[k][i] = f[i];
        } else {
            v[k] = *(const SIZED(doubles) *)((const double *)x + k * SCAN_RUN);
        }
    }
    SIZED(transpose)(v);
}

TARGET ALWAYS_INLINE void SIZED(store)(bool is_single, char *y, SIZED(doubles) v[LANES]) {
    SIZED(transpose)(v);
    for (int64_t k = 0; k < LANES; k++) {
        if (is_single)
            *(SIZED(floats) *)((float *)y + k * SCAN_RUN) =
                __builtin_convertvector(v[k], SIZED(floats));
        else
            *(SIZED(doubles) *)((double *)y + k * SCAN_RUN) = v[k];
    }
}

/* LANES runs of one group. Finite levels and totals give no NaN. */
TARGET ALWAYS_INLINE bool SIZED(sum_runs)(bool is_single, scan_state *s, const char *x, char *y) {
    const int64_t size = is_single ? sizeof(float) : sizeof(double);
    SIZED(doubles) sums[SCAN_RUN], before, v[LANES], sum = -(SIZED(doubles)){0};
#pragma GCC unroll 4
    for (int64_t i = 0; i < SCAN_RUN; i += LANES) {
        SIZED(load)(is_single, x + i * size, v);
        for (int k = 0; k < LANES; k++)
            sums[i + k] = sum += v[k];
    }
    const double groups = s->level[LEVEL_OF_GROUPS].re, blocks = s->level[LEVEL_OF_BLOCKS].re;
    const double spans = s->level[LEVEL_OF_SPANS].re;
    double runs = s->level[LEVEL_OF_RUNS].re;
    for (int k = 0; k < LANES; k++) {
        before[k] = runs;
        runs += sum[k];
    }
    if (y && !isfinite(spans + blocks + groups + runs))
        return false;
    s->level[LEVEL_OF_RUNS].re = runs;
    if (!y)
        return true;
#pragma GCC unroll 4
    for (int64_t i = 0; i < SCAN_RUN; i += LANES) {
        for (int k = 0; k < LANES; k++)
            v[k] = spans + (blocks + (groups + (before + sums[i + k])));
        SIZED(store)(is_single, y + i * size, v);
    }
    return true;
}

TARGET ALWAYS_INLINE int64_t SIZED(sum_as)(bool is_single, scan_state *state, int64_t position,
                                           const char *x, char *y, int64_t count) {
    const int64_t length = (int64_t)LANES * SCAN_RUN,
                  size = is_single ? sizeof(float) : sizeof(double);
    scan_state s;
    for (int l = 0; l < SCAN_LEVELS; l++)
        s.level[l] = value_of(0, state->level[l].re, 0);
    int64_t at = 0;
    for (; at + length <= count; at += length) {
        if (!(y ? SIZED(sum_runs)(is_single, &s, x + at * size, y + at * size)
                : SIZED(sum_runs)(is_single, &s, x + at * size, NULL)))
            break;
        state_close((scan_rule){NUMBER_FLOAT64, CLEAVE_SUM}, &s, LEVEL_OF_RUNS,
                    position + at + length);
    }
    for (int l = 0; l < SCAN_LEVELS; l++)
        state->level[l].re = s.level[l].re;
    return at;
}

TARGET CLONES static int64_t SIZED(sum)(number_type type, scan_state *s, int64_t position,
                                        const void *x, void *y, int64_t count) {
    return type == NUMBER_FLOAT32 ? SIZED(sum_as)(true, s, position, x, y, count)
                                  : SIZED(sum_as)(false, s, position, x, y, count);
}

#undef LANES
#undef SIZED
#undef TARGET
#undef CLONES
