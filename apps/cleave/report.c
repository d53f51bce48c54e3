/* What a run took: as figures for --stats, and as a line for people. */
#include "invocation.h"

#include <inttypes.h>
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
    CLEAVE_TRY(cleave_stats_set_number(rt, "seconds", cleave_is_dry_run(rt) ? NAN : s->seconds));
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
    int hosts = cleave_device_count_of_kind(rt, CLEAVE_DEVICE_HOST);
    bool is_first = hosts == 0;
    fputs(is_first ? "" : hosts == 1 ? "the host" : "the hosts", out);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        int count = cleave_device_count_of_kind(rt, kinds[i].kind);
        if (count > 0)
            fprintf(out, "%s%d %s%s", is_first ? "" : " and ", count, kinds[i].noun,
                    count == 1 ? "" : "s");
        is_first &= count == 0;
    }
}

static void print_seconds(FILE *out, double seconds) {
    if (seconds < 1)
        fprintf(out, "%.3f ms", seconds * 1e3);
    else
        fprintf(out, "%.3f s", seconds);
}

/* The line is the result of a run that has no other; beside another it is only a message. */
void report_summary(const invocation *s, const cleave_stats *stats) {
    FILE *out = s->uses_stdout ? stderr : stdout;
    fprintf(out, "%s: %s; ", s->arguments.command->name, s->checked);
    print_seconds(out, s->seconds);
    fputs(" on ", out);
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

cleave_status report_dry_run(invocation *s) {
    cleave_runtime *rt = s->app.runtime;
    FILE *out = s->uses_stdout ? stderr : stdout;
    cleave_dry_run_stats step = {.size = sizeof step};
    if (!s->is_timed)
        return CLEAVE_OK;
    CLEAVE_TRY(cleave_dry_run_describe(rt, &step));
    fprintf(out, "%s: a dry run of rank %d of %d, on ", s->arguments.command->name, cleave_rank(rt),
            cleave_rank_count(rt));
    print_devices(out, rt);
    fputs(" in all; nothing was computed, checked or saved\n  estimated: ", out);
    print_seconds(out, step.estimated_seconds);
    fprintf(out, " on %s, bound by %s\n  measured:  ", step.machine,
            cleave_resource_name((cleave_resource)step.bound));
    print_seconds(out, step.host_seconds);
    fprintf(out,
            " of processor time in the runtime\n  counted:   %" PRId64 " tasks, %" PRId64
            " messages, %s sent, at most %s on a device\n",
            step.tasks, step.messages, app_bytes(step.bytes_sent).text,
            app_bytes(step.peak_device_bytes).text);
    const char *sentence;
    for (int64_t i = 0; (sentence = cleave_dry_run_assumption(rt, i)); i++)
        fprintf(out, "  %-10s %s\n", i == 0 ? "assumed:" : "", sentence);
    return CLEAVE_OK;
}
