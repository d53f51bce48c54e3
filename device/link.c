/* A link's speed is a running mean of its samples. One that has none borrows another's of its kind.
 */
#include "device/link.h"

#include "device/machine.h"

#define LATENCY_WITHIN_SECONDS 2e-6
#define LATENCY_BETWEEN_SECONDS 10e-6

/* A smaller copy would measure the latency. */
#define SMALLEST_SAMPLE (256 * KIB)
/* The first copies are timed, and after a pause each whose number is a power of two. */
#define FIRST_SAMPLES 4
#define SAMPLING_RESUMES 256

/* A core computes far more slowly than a GPU but copies nearly as fast as its links. So that
 * placement weighs the two on emulated devices as it would on GPUs, their links count as slower. */
#define EMULATED_LINK_HANDICAP 16

static bool involves_gpu(const device *to, const device *from) {
    return device_is_gpu(to) || device_is_gpu(from);
}

double link_nominal_speed(const device *to, const device *from) {
    double to_host = involves_gpu(to, from) ? 20e9 : 0.2e9;
    if (to == from)
        return 50 * to_host;
    if (to->kind == CLEAVE_DEVICE_HOST || from->kind == CLEAVE_DEVICE_HOST)
        return to_host;
    return device_has_peer(to, from) ? 4 * to_host : to_host / 2;
}

double link_seconds(const device *to, const device *from, int64_t bytes) {
    double speed =
        device_is_here(to) && device_is_here(from) ? to->links_from[from->place].speed : 0;
    if (speed == 0)
        speed = link_nominal_speed(to, from);
    else if (to != from && !involves_gpu(to, from))
        speed /= EMULATED_LINK_HANDICAP;
    return (to == from ? LATENCY_WITHIN_SECONDS : LATENCY_BETWEEN_SECONDS) + (double)bytes / speed;
}

bool link_wants_sample(const transfer *t) {
    if (strided_bytes(&t->copy) < SMALLEST_SAMPLE)
        return false;
    uint32_t copies = t->to->links_from[t->from->place].copies++;
    return copies < FIRST_SAMPLES || (copies >= SAMPLING_RESUMES && (copies & (copies - 1)) == 0);
}

static void share_with_like_links(const device *to, const device *from, double speed) {
    const machine *m = to->machine;
    for (int i = 0; i < m->here_count; i++) {
        for (int j = 0; j < m->here_count; j++) {
            const device *other_to = m->here[i], *other_from = m->here[j];
            link_history *link = &other_to->links_from[j];
            if (!link->is_its_own && other_to->kind == to->kind && other_from->kind == from->kind &&
                link_nominal_speed(other_to, other_from) == link_nominal_speed(to, from))
                link->speed = speed;
        }
    }
}

void link_record(device *to, const device *from, int64_t bytes, double seconds) {
    link_history *link = &to->links_from[from->place];
    if (seconds <= 0)
        return;
    link->samples += link->samples < FIRST_SAMPLES;
    link->speed += ((double)bytes / seconds - link->speed) / link->samples;
    link->is_its_own = true;
    share_with_like_links(to, from, link->speed);
}

double link_measured_speed(const device *to, const device *from) {
    const link_history *link = &to->links_from[from->place];
    return link->samples > 0 ? link->speed : 0;
}

void link_assume(device *to, const device *from, double speed) {
    to->links_from[from->place].speed = speed;
    to->links_from[from->place].is_its_own = true;
}
