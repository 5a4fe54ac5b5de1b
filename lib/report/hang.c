#include "report/hang.h"

#include "analysis/hang/flag_words.h"
#include "dump/metadata.h"

#define MOST_GROUPS 6
#define MOST_RANGES 3

#define LONGEST_NAME 40

static const char *agree(uint64_t count, const char *one, const char *many)
{
    return count == 1 ? one : many;
}

/* "warp 2", "warps 0-3, 6". */
static void print_numbers(struct buffer *out, const char *noun, uint32_t numbers, unsigned base)
{
    buffer_printf(out, "%s%s", noun, plural((uint64_t)__builtin_popcount(numbers)));
    for (unsigned ranges = 0; numbers && ranges < MOST_RANGES; ranges++) {
        const unsigned first = (unsigned)__builtin_ctz(numbers);
        const unsigned length = (unsigned)__builtin_ctzll(~((uint64_t)numbers >> first));
        buffer_printf(out, "%s%u", ranges ? ", " : " ", base + first);
        if (length > 1)
            buffer_printf(out, "-%u", base + first + length - 1);
        numbers &= (uint32_t)(UINT64_MAX << (first + length));
    }
    if (numbers)
        buffer_printf(out, " and %d more", __builtin_popcount(numbers));
}

/* Returns the number of threads or warps named, so that the verb can be singular or plural. */
static uint32_t print_threads(struct buffer *out, const struct thread_set *set)
{
    const uint32_t warps = thread_set_warps(set), count = thread_set_count(set);
    const uint32_t warp_count = (uint32_t)__builtin_popcount(warps);
    if (warp_count == 1 && count < 32) {
        const unsigned warp = (unsigned)__builtin_ctz(warps);
        print_numbers(out, "thread", set->lanes[warp], 32 * warp);
        return count;
    }
    if (count < 32 * warp_count)
        buffer_printf(out, "%" PRIu32 " threads of ", count);
    print_numbers(out, "warp", warps, 0);
    return warp_count;
}

static void print_block(struct buffer *out, const struct hang *hang, const struct block_name *block)
{
    buffer_text(out, format_triple(block->index).text);
    if (hang->several_devices)
        buffer_printf(out, " of GPU %" PRIu32, block->device);
}

static void print_blocks(struct buffer *out, const struct hang *hang,
                         const struct wait_group *group)
{
    const uint64_t named = group->blocks <= MOST_NAMED_BLOCKS ? group->blocks : 1;
    buffer_printf(out, "block%s ", plural(named));
    for (size_t i = 0; i < named; i++) {
        buffer_text(out, !i ? "" : i + 1 < named ? ", " : " and ");
        print_block(out, hang, &group->named[i]);
    }
    if (named < group->blocks)
        buffer_printf(out, " and %" PRIu64 " more", group->blocks - named);
}

static void print_line(struct buffer *out, const struct stack_frame *frame)
{
    const char *file = frame->source.file ?: "?", *slash = strrchr(file, '/');
    if (frame->source.line)
        buffer_printf(out, "%.*s:%" PRIu32, LONGEST_NAME, slash ? slash + 1 : file,
                      frame->source.line);
    else if (frame->source.function)
        buffer_printf(out, "%s+0x%" PRIx64, frame->short_name ?: "?", frame->offset);
    else
        buffer_printf(out, "0x%016" PRIx64, frame->pc);
}

/* The outermost frame in which a group's stack differs from the stack `others`. */
static const struct stack_frame *parting_frame(const struct wait_group *group, const stack *others)
{
    const stack *frames = &group->frames;
    const struct stack_frame *frame = &frames->items[frames->count - 1];
    for (size_t i = others->count; i-- && frame > frames->items; frame--)
        if (frame->source.line != others->items[i].source.line || !frame->source.line)
            break;
    return frame->in_library ? wait_group_frame(group) : frame;
}

static void print_barrier(struct buffer *out, const struct barrier_state *barrier)
{
    if (barrier->has_number)
        buffer_printf(out, "barrier %" PRIu32, barrier->number);
    else
        buffer_text(out, "a barrier");
}

static void print_verb(struct buffer *out, const struct wait_cause *cause, uint64_t count)
{
    static const char *const verbs[][2] = {
        [WAIT_RUNNING] = {"runs", "run"},
        [WAIT_SPIN] = {"spins", "spin"},
        [WAIT_MBARRIER] = {"waits on an mbarrier", "wait on an mbarrier"},
        [WAIT_CLUSTER_BARRIER] = {"waits at the cluster barrier", "wait at the cluster barrier"},
        [WAIT_BARRIER] = {"waits at ", "wait at "},
        [WAIT_WARP_SYNC] = {"waits for the rest of its warp", "wait for the rest of their warp"},
        [WAIT_GRID_DEPENDENCY] = {"waits for the previous kernel to end",
                                  "wait for the previous kernel to end"},
    };
    buffer_text(out, verbs[cause->kind][count != 1]);
    if (cause->kind == WAIT_BARRIER)
        print_barrier(out, &cause->barrier);
}

static uint32_t print_absentee(struct buffer *out, const struct hang *hang,
                               const struct absentee *absentee)
{
    if (thread_set_warps(&absentee->threads))
        return print_threads(out, &absentee->threads);
    buffer_text(out, "block ");
    print_block(out, hang, &absentee->block);
    return 1;
}

/* If more threads are absent than a barrier still needs, the dump does not say which it awaits. */
static const char *absence_words(const struct wait_group *group, uint32_t count)
{
    const struct barrier_state *barrier = &group->cause.barrier;
    if (group->cause.kind == WAIT_BARRIER && barrier->counted &&
        barrier->arrived + thread_set_count(&group->missing) > barrier->expected)
        return " may be missing: ";
    return agree(count, " has not come: ", " have not come: ");
}

static void print_missing(struct buffer *out, const struct hang *hang,
                          const struct wait_group *group)
{
    const struct wait_group *other = hang_group(hang, group->absentee.key);
    uint32_t count = group->absentee_count;
    buffer_text(out, "; ");
    if (group->absentee_count == 1)
        count = print_absentee(out, hang, &group->absentee);
    else if (thread_set_warps(&group->missing))
        count = print_threads(out, &group->missing);
    else
        buffer_printf(out, "%" PRIu32 " blocks", count);
    buffer_text(out, absence_words(group, count));
    if (group->absentee_count == 1)
        buffer_text(out, agree(count, "it", "they"));
    else
        count = print_absentee(out, hang, &group->absentee);
    buffer_u8(out, ' ');
    print_verb(out, &other->cause, count);
    buffer_text(out, other->cause.kind <= WAIT_SPIN ? " at " : ", at ");
    print_line(out, parting_frame(other, &group->frames));
}

static void print_exited(struct buffer *out, const struct thread_set *exited)
{
    buffer_text(out, "; ");
    buffer_text(out, agree(print_threads(out, exited), " has exited", " have exited"));
}

/* A barrier for the whole block does not wait for threads that have exited. */
static void print_barrier_state(struct buffer *out, const struct wait_group *group)
{
    const struct barrier_state *barrier = &group->cause.barrier;
    const uint32_t exited = thread_set_count(&group->exited);
    const uint32_t awaited = barrier->expected - (barrier->counted ? 0 : exited);
    if (barrier->expected)
        buffer_printf(out, " for %" PRIu32, awaited);
    if (barrier->expected && !barrier->counted && exited)
        buffer_text(out, " that live");
    if (barrier->arrived != thread_set_count(&group->members))
        buffer_printf(out, ", %" PRIu32 " with those at other lines", barrier->arrived);
    if (barrier->expected && barrier->arrived >= awaited)
        buffer_text(out, "; all have come");
    else if (barrier->counted && exited)
        print_exited(out, &group->exited);
    else if (barrier->counted && barrier->expected && !group->absentee_count)
        buffer_text(out, "; no other thread in the dump can come");
}

static void print_mbarrier_state(struct buffer *out, const struct wait_group *group)
{
    mbarrier_print_state(out, &group->cause);
    if (!group->cause.mbarrier.known)
        return;
    struct thread_set whole_warps = {0};
    for (size_t warp = 0; warp < BLOCK_WARPS; warp++)
        whole_warps.lanes[warp] = group->exited.lanes[warp] == UINT32_MAX ? UINT32_MAX : 0;
    if (thread_set_warps(&whole_warps))
        print_exited(out, &whole_warps);
}

static void print_flag_state(struct buffer *out, const struct wait_group *group)
{
    buffer_text(out, " on ");
    flag_print_place(out, &group->cause,
                     group->variable.text[0] ? group->variable.text : group->location.text);
    flag_print_state(out, &group->cause.flag);
}

void wait_group_print(struct buffer *out, const struct hang *hang, const struct wait_group *group)
{
    const bool each = group->even && group->blocks > 1;
    const uint64_t count = each ? group->threads / group->blocks : group->threads;
    buffer_printf(out, "%" PRIu64 " thread%s ", count, plural(count));
    if (group->blocks > 1)
        buffer_printf(out, "of %s%" PRIu64 " blocks ", each ? "each of " : "", group->blocks);
    print_verb(out, &group->cause, count);
    if (group->cause.kind == WAIT_BARRIER)
        print_barrier_state(out, group);
    else if (group->cause.kind == WAIT_MBARRIER)
        print_mbarrier_state(out, group);
    else if (group->cause.kind == WAIT_SPIN)
        print_flag_state(out, group);
    if (group->absentee_count)
        print_missing(out, hang, group);
}

static void print_where(struct buffer *out, const struct hang *hang, const struct wait_group *group)
{
    const struct stack_frame *own = wait_group_frame(group);
    const struct stack_frame *outermost = &group->frames.items[group->frames.count - 1];
    buffer_text(out, group->cause.kind == WAIT_RUNNING ? "  near " : "  at ");
    print_line(out, own);
    if (own != outermost) {
        if (own->source.line)
            buffer_printf(out, " in %.*s", LONGEST_NAME, own->short_name ?: "?");
        buffer_text(out, ", from ");
        print_line(out, outermost);
    }
    if (outermost->source.line)
        buffer_printf(out, " in %.*s", LONGEST_NAME, outermost->short_name ?: "?");
    buffer_text(out, group->even ? ": " : ": for one, ");
    print_threads(out, &group->members);
    buffer_text(out, " of ");
    if (group->even) {
        print_blocks(out, hang, group);
    } else {
        buffer_text(out, "block ");
        print_block(out, hang, group->named);
    }
}

static void print_group(const struct fact_list *list, const struct hang *hang,
                        const struct wait_group *group)
{
    SCOPED(buffer_release) struct buffer text = {0};
    if (group->stands_apart && group == hang->groups.items) {
        print_blocks(&text, hang, group);
        buffer_printf(&text, " %s apart from the other %" PRIu64 ":",
                      agree(group->blocks, "stands", "stand"),
                      group->kernel_blocks - group->blocks);
        fact_flush(list, "", TONE_PLAIN, &text);
    }
    wait_group_print(&text, hang, group);
    fact_flush(list, "", group == hang->groups.items ? TONE_ANSWER : TONE_PLAIN, &text);
    print_where(&text, hang, group);
    if (group->driver)
        buffer_printf(&text, "; the driver says \"%.*s\"", 2 * LONGEST_NAME, group->driver);
    fact_flush(list, "", TONE_PLAIN, &text);
}

static void print_heading(const struct fact_list *list, const struct report *report)
{
    const struct hang *hang = &report->hang;
    const uint32_t *grid = report->launch.grid;
    const uint64_t launched = (uint64_t)grid[0] * grid[1] * grid[2];
    const bool partial = report->launch.has_grid && !hang->several_grids && hang->blocks < launched;
    fact_print(list, "waits", "%" PRIu64 " thread%s in %" PRIu64 "%s block%s%s; inferred%s",
               hang->threads, plural(hang->threads), hang->blocks,
               partial ? short_printf(" of %" PRIu64, launched).text : "",
               plural(partial ? launched : hang->blocks),
               partial && !report->problem ? " (the rest have exited or not started)" : "",
               hang->groups.count > 1 ? ", the likeliest cause first" : "");
}

static bool some_seem_to_run(const struct hang *hang)
{
    VECTOR_EACH (group, &hang->groups)
        if (group->cause.kind == WAIT_RUNNING)
            return true;
    return false;
}

void hang_print(const struct fact_list *list, const struct report *report)
{
    const struct hang *hang = &report->hang;
    const size_t shown = min_u64(hang->groups.count, list->full ? SIZE_MAX : MOST_GROUPS);
    if (hang->too_many_groups)
        fact_print(list, "waits",
                   "at more places than can be held: see cudcore-json --table waits");
    if (hang->groups.count)
        print_heading(list, report);
    if (report->origin.omitted & OMIT_REGISTERS && some_seem_to_run(hang))
        fact_print(list, "",
                   "the dump lacks registers, so threads that seem to run may be waiting");
    for (size_t i = 0; i < shown; i++)
        print_group(list, hang, &hang->groups.items[i]);
    if (shown < hang->groups.count)
        fact_print(list, "", "and %zu more: see cudcore-json --table waits",
                   hang->groups.count - shown);
}
