/* Writes statistics as JSON, for the command, for programs and for $CLEAVE_STATS alike. */
#include "runtime/stats_file.h"

#include "core/clock.h"
#include "core/fork.h"
#include "core/text_file.h"
#include "ranks/agreement.h"
#include "runtime/collect.h"
#include "runtime/dry_stats.h"

#include <cleave/ranks.h>
#include <cleave/statistics.h>

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* A key that the program has set. Its value is `text`, or else `literal`, or else `number`. */
typedef struct figure {
    char *key, *text;
    const char *literal;
    double number;
} figure;

typedef struct stats_sheet {
    pthread_mutex_t lock; /* for `figures` */
    VECTOR(figure) figures;
    int64_t began;
    char policy[];
} stats_sheet;

#define COUNTER(member)                                                                            \
    { #member, offsetof(cleave_stats, member) }
#define PEAK(member)                                                                               \
    { #member, offsetof(cleave_stats, member), .is_peak = true }

static const struct counter {
    const char *key;
    size_t offset;
    bool is_peak;
} counters[] = {COUNTER(tasks),
                COUNTER(bytes_to_device),
                COUNTER(bytes_to_host),
                COUNTER(bytes_between_devices),
                COUNTER(bytes_between_ranks),
                COUNTER(bytes_within_devices),
                COUNTER(bytes_staged),
                COUNTER(messages),
                COUNTER(broadcasts),
                COUNTER(evictions),
                PEAK(peak_device_bytes),
                PEAK(peak_process_bytes),
                COUNTER(host_waits),
                COUNTER(host_fallbacks)};

/* With "per_rank", each rank's. */
typedef struct rank_stats {
    int64_t rank;
    cleave_stats stats;
} rank_stats;

cleave_status stats_sheet_open(cleave_runtime *rt, const cleave_config *config) {
    const char *name = config->policy ? config->policy : rt->placement.policy.name;
    stats_sheet *sheet = malloc(sizeof *sheet + strlen(name) + 1);
    if (!sheet)
        return out_of_memory();
    *sheet = (stats_sheet){.lock = PTHREAD_MUTEX_INITIALIZER, .began = monotonic_nanoseconds()};
    memcpy(sheet->policy, name, strlen(name) + 1);
    rt->sheet = sheet;
    return CLEAVE_OK;
}

static void figure_free(figure *f) {
    free(f->key);
    free(f->text);
}

void stats_sheet_free(cleave_runtime *rt) {
    if (!rt->sheet)
        return;
    for (int64_t i = 0; i < rt->sheet->figures.count; i++)
        figure_free(&rt->sheet->figures.items[i]);
    VECTOR_FREE(&rt->sheet->figures);
    free(rt->sheet);
    rt->sheet = NULL;
}

static figure *find_figure(const stats_sheet *sheet, const char *key) {
    for (int64_t i = 0; i < sheet->figures.count; i++)
        if (strcmp(sheet->figures.items[i].key, key) == 0)
            return &sheet->figures.items[i];
    return NULL;
}

static bool is_reserved(const char *key) {
    static const char *const keys[] = {"version", "devices",  "ranks",
                                       "policy",  "per_rank", "dry_run"};
    bool is_listed = false;
    for (int i = 0; i < COUNT_OF(keys); i++)
        is_listed |= strcmp(key, keys[i]) == 0;
    for (int i = 0; i < COUNT_OF(counters); i++)
        is_listed |= strcmp(key, counters[i].key) == 0;
    return is_listed;
}

static cleave_status keep_figure(stats_sheet *sheet, figure f) {
    figure *old = find_figure(sheet, f.key);
    if (!old)
        return VECTOR_PUSH(&sheet->figures, f);
    figure_free(old);
    *old = f;
    return CLEAVE_OK;
}

static cleave_status set_figure(cleave_runtime *rt, const char *key, const char *text, figure f) {
    CLEAVE_TRY(fork_check());
    if (!rt || !key || !*key)
        return FAIL(CLEAVE_ERR_INVALID, "setting a statistic needs a runtime and a key");
    if (is_reserved(key))
        return FAIL(CLEAVE_ERR_INVALID, "the statistic '%s' is Cleave's own", key);
    f.key = strdup(key);
    f.text = text ? strdup(text) : NULL;
    pthread_mutex_lock(&rt->sheet->lock);
    cleave_status status = f.key && (f.text || !text) ? keep_figure(rt->sheet, f) : out_of_memory();
    pthread_mutex_unlock(&rt->sheet->lock);
    if (status != CLEAVE_OK)
        figure_free(&f);
    return status;
}

cleave_status cleave_stats_set_number(cleave_runtime *rt, const char *key, double value) {
    return set_figure(rt, key, NULL, (figure){.number = value});
}

cleave_status cleave_stats_set_bool(cleave_runtime *rt, const char *key, bool value) {
    return set_figure(rt, key, NULL, (figure){.literal = value ? "true" : "false"});
}

cleave_status cleave_stats_set_text(cleave_runtime *rt, const char *key, const char *value) {
    if (!value)
        return FAIL(CLEAVE_ERR_INVALID, "the statistic's text is NULL");
    return set_figure(rt, key, value, (figure){0});
}

static void put_key(text_file *out, const char *key) {
    text_print(out, ",\n  ");
    text_json_string(out, key);
    text_print(out, ": ");
}

static void put_value(text_file *out, const figure *f) {
    if (f->text)
        text_json_string(out, f->text);
    else if (f->literal)
        text_print(out, "%s", f->literal);
    else
        text_json_number(out, f->number);
}

static void put_figures(text_file *out, stats_sheet *sheet, double seconds) {
    pthread_mutex_lock(&sheet->lock);
    const figure *command = find_figure(sheet, "command");
    text_print(out, "{\n  \"command\": ");
    put_value(out, command ? command : &(figure){.text = program_invocation_short_name});
    if (!find_figure(sheet, "seconds")) {
        put_key(out, "seconds");
        text_json_number(out, seconds);
    }
    if (!find_figure(sheet, "repeats"))
        text_print(out, ",\n  \"repeats\": 0");
    for (int64_t i = 0; i < sheet->figures.count; i++) {
        if (&sheet->figures.items[i] == command)
            continue;
        put_key(out, sheet->figures.items[i].key);
        put_value(out, &sheet->figures.items[i]);
    }
    pthread_mutex_unlock(&sheet->lock);
}

static void put_settings(text_file *out, const cleave_runtime *rt) {
    text_print(out, ",\n  \"version\": \"%s\",\n  \"devices\": [", cleave_version());
    for (int d = 0; d < rt->machine.count; d++)
        text_print(out, "%s\"%s\"", d == 0 ? "" : ", ", rt->machine.devices[d].name);
    text_print(out, "],\n  \"ranks\": %d", cleave_rank_count(rt));
    put_key(out, "policy");
    text_json_string(out, rt->sheet->policy);
}

/* The totals of `count` ranks. */
static void put_counters(text_file *out, const rank_stats *ranks, int count,
                         const char *separator) {
    for (const struct counter *c = counters; c < counters + COUNT_OF(counters); c++) {
        int64_t total = 0, value;
        for (int i = 0; i < count; i++) {
            memcpy(&value, (const char *)&ranks[i].stats + c->offset, sizeof value);
            total = c->is_peak ? max64(total, value) : total + value;
        }
        text_print(out, "%s\"%s\": %" PRId64, separator, c->key, total);
    }
}

static void put_ranks(text_file *out, const rank_stats *ranks, int count) {
    put_counters(out, ranks, count, ",\n  ");
    put_key(out, "per_rank");
    for (int i = 0; i < count; i++) {
        text_print(out, "%s\n    {\"rank\": %" PRId64, i == 0 ? "[" : ",", ranks[i].rank);
        put_counters(out, &ranks[i], 1, ", ");
        text_print(out, "}");
    }
    text_print(out, "\n  ]");
}

static cleave_status write_json(cleave_runtime *rt, double seconds, const collected *all,
                                cleave_file *file) {
    text_file out = {file};
    put_figures(&out, rt->sheet, rt->dry_run ? NAN : seconds);
    put_settings(&out, rt);
    put_ranks(&out, (const void *)all->bytes, all->count);
    if (rt->dry_run) {
        put_key(&out, "dry_run");
        CLEAVE_TRY(dry_stats_print(rt, &out));
    }
    text_print(&out, "\n}\n");
    return text_flush(&out);
}

cleave_status cleave_stats_write(cleave_runtime *rt, cleave_file *file) {
    if (!rt)
        return FAIL(CLEAVE_ERR_INVALID, "the runtime is NULL");
    rank_stats own = {cleave_rank(rt), {.size = sizeof own.stats}};
    CLEAVE_TRY(cleave_runtime_stats(rt, &own.stats));
    CLEAVE_TRY(runtime_check_may_wait("writing statistics"));
    double seconds = (double)(monotonic_nanoseconds() - rt->sheet->began) / 1e9;
    collected all;
    cleave_status status = collect(rt, "writing statistics", CLEAVE_OK, &own, sizeof own, &all);
    if (status == CLEAVE_OK && all.count > 0 && file)
        status = write_json(rt, seconds, &all, file);
    collected_free(&all);
    return agreement_on_status(rt, status);
}
