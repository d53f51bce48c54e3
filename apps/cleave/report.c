/* What a run took: as figures for --stats, and as a line for people. */
#include "invocation.h"

#include <math.h>
#include <stdio.h>

app_amount app_bytes(int64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    app_amount amount;
    double scaled = (double)bytes;
    int unit = 0;
    for (; scaled >= 1024; unit++)
        scaled /= 1024;
    snprintf(amount.text, sizeof amount.text, "%.*f %s", unit > 0, scaled, units[unit]);
    return amount;
}

cleave_status report_figures(const invocation *s) {
    cleave_runtime *rt = s->app.runtime;
    CLEAVE_TRY(cleave_stats_set_text(rt, "command", s->arguments.command->name));
    CLEAVE_TRY(cleave_stats_set_number(rt, "seconds", s->seconds));
    CLEAVE_TRY(cleave_stats_set_number(rt, "repeats", (double)s->app.repeat));
    for (const struct statistic *f = s->statistics; f < s->statistics + s->statistic_count; f++)
        CLEAVE_TRY(f->notation == APP_TRUTH && !isnan(f->value)
                       ? cleave_stats_set_bool(rt, f->name, f->value != 0)
                       : cleave_stats_set_number(rt, f->name, f->value));
    return CLEAVE_OK;
}

static void print_devices(FILE *out, const cleave_runtime *rt) {
    static const struct {
        cleave_device_kind kind;
        const char *noun;
    } kinds[] = {{CLEAVE_DEVICE_EMU, "emulated device"}, {CLEAVE_DEVICE_CUDA, "CUDA device"}};
    int hosts = __builtin_popcountll(cleave_devices_of_kind(rt, CLEAVE_DEVICE_HOST));
    bool is_first = hosts == 0;
    fputs(is_first ? "" : hosts == 1 ? "the host" : "the hosts", out);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        int count = __builtin_popcountll(cleave_devices_of_kind(rt, kinds[i].kind));
        if (count > 0)
            fprintf(out, "%s%d %s%s", is_first ? "" : " and ", count, kinds[i].noun,
                    count == 1 ? "" : "s");
        is_first &= count == 0;
    }
}

/* The line is the result of a run that has no other; beside another it is only a message. */
void report_summary(const invocation *s, const cleave_stats *stats) {
    FILE *out = s->uses_stdout ? stderr : stdout;
    fprintf(out, "%s: %s; ", s->arguments.command->name, s->checked);
    if (s->seconds < 1)
        fprintf(out, "%.3f ms on ", s->seconds * 1e3);
    else
        fprintf(out, "%.3f s on ", s->seconds);
    print_devices(out, s->app.runtime);
    bool spans_ranks = cleave_rank_count(s->app.runtime) > 1;
    if (spans_ranks)
        fprintf(out, " of %d ranks", cleave_rank_count(s->app.runtime));
    fprintf(out, "; moved %s to devices, %s between them, %s to the host",
            app_bytes(stats->bytes_to_device).text, app_bytes(stats->bytes_between_devices).text,
            app_bytes(stats->bytes_to_host).text);
    if (spans_ranks)
        fprintf(out, ", %s between ranks", app_bytes(stats->bytes_between_ranks).text);
    fputc('\n', out);
}
