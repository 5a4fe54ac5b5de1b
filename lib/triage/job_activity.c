#include "triage/job_activity.h"

/* Each rank sends and receives as much as it likes, so these launches differ in a healthy job. */
#define POINT_TO_POINT "SendRecv"

bool report_has_timed_out(const struct report *report)
{
    return report->diagnosis.cause.verdict == VERDICT_TIMEOUT;
}

bool report_has_failed(const struct report *report)
{
    return crash_kind_is_a_stop(report->kind) && !report_has_timed_out(report);
}

static bool spins_on_global_flag(const struct wait_group *group)
{
    return group->cause.kind == WAIT_SPIN && group->cause.space == SPACE_GLOBAL &&
           !group->is_dependent;
}

bool report_awaits_peers(const struct report *report)
{
    if (report->kind != CRASH_SNAPSHOT)
        return report_has_timed_out(report);
    VECTOR_EACH (group, &report->hang.groups)
        if (spins_on_global_flag(group))
            return true;
    return report->collective.is_running || report->hang.may_spin;
}

static bool is_dependent(const struct hang *hang, const char *kernel)
{
    bool has_threads = false;
    VECTOR_EACH (group, &hang->groups) {
        if (name_compare(group->kernel, kernel) != 0)
            continue;
        if (!group->is_dependent)
            return false;
        has_threads = true;
    }
    return has_threads;
}

static struct hash128 key_of_kernel(const char *kernel)
{
    return hash128_chain_text(map_key(0, 0), kernel);
}

struct hash128 report_kernels_key(const struct report *report)
{
    struct hash128 key = map_key(0, 0);
    if (report->kind != CRASH_SNAPSHOT)
        return key_of_kernel(report->kernel);
    VECTOR_EACH (kernel, &report->running)
        if (!is_dependent(&report->hang, *kernel))
            key = hash128_chain_text(key, *kernel);
    return key;
}

/* Loops that merely run tell two dumps apart only if no thread waits. */
static uint64_t waits_key(const struct hang *hang)
{
    uint64_t running = 0;
    VECTOR_EACH (group, &hang->groups)
        running ^= group->is_dependent ? 0 : group->key;
    return hang_key(hang) ?: running;
}

/* Whether no wait is a likelier cause than a spin on a global flag. */
static bool blames_peers(const struct hang *hang)
{
    VECTOR_EACH (group, &hang->groups)
        if (spins_on_global_flag(group) && group->rank == hang->groups.items[0].rank)
            return true;
    return hang->may_spin;
}

/*
 * Ranks that wait for each other in one kernel stop wherever their data runs out, so their places
 * prove nothing. If a rank's likeliest cause is not a wait for peers, the rank may be stuck by
 * itself, so its places are part of the key.
 */
struct hash128 report_activity_key(const struct report *report)
{
    const struct hang *hang = &report->hang;
    const bool place_counts =
        !report->collective.is_running && hang->groups.count && !blames_peers(hang);
    const struct hash128 key =
        hash128_chain_text(report_kernels_key(report), report->collective.name.text);
    return hash128_chain_number(key, place_counts ? waits_key(hang) : 0);
}

/* Without an error PC, one bug has many sites. */
struct hash128 report_place_key(const struct report *report)
{
    const bool has_site = report->site.text[0] && (report->pc_exact || report->kind != CRASH_FAULT);
    const struct hash128 key =
        hash128_chain_text(map_key(report_has_timed_out(report), 0),
                           has_site ? report->site.text : report->signature.text);
    if (report->kind != CRASH_SNAPSHOT)
        return key;
    return report->collective.is_running ? hash128_chain_text(key, report->collective.name.text)
                                         : hash128_chain_number(key, waits_key(&report->hang));
}

/* A report has the launch of one kernel, which is the collective's only if no other kernel runs. */
uint64_t report_launch_key(const struct report *report)
{
    const struct launch_size *launch = &report->launch;
    if (!report_awaits_peers(report) || !launch->has_grid || !launch->has_block ||
        text_after(report->collective.name.text, POINT_TO_POINT) ||
        !hash128_equal(report_kernels_key(report), key_of_kernel(report->kernel)))
        return 0;
    const struct hash128 key = hash128_chain(map_key(0, 0), launch->grid, sizeof launch->grid);
    return hash128_chain(key, launch->block, sizeof launch->block).low;
}
