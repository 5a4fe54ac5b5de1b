/* Compares where the threads of two snapshots wait. */
#include "diff/comparison.h"

#include "analysis/hang/flag_words.h"
#include "dump/metadata.h"

#define FRAMES_SHOWN 4

/* "barrier 3 in named:57", with the user's own frames if there are any. */
static const char *name_place(struct buffer *out, const struct wait_group *group)
{
    const struct wait_cause *cause = &group->cause;
    out->size = 0;
    buffer_text(out, wait_kind_name(cause->kind));
    if (cause->kind == WAIT_BARRIER && cause->barrier.has_number)
        buffer_printf(out, " %" PRIu32, cause->barrier.number);
    const size_t first = (size_t)(wait_group_frame(group) - group->frames.items);
    for (size_t i = first; i < min_u64(group->frames.count, first + FRAMES_SHOWN); i++) {
        const struct stack_frame *frame = &group->frames.items[i];
        buffer_printf(out, "%s%s", i == first ? " in " : " < ", frame->short_name ?: "?");
        if (frame->source.line)
            buffer_printf(out, ":%" PRIu32, frame->source.line);
        else if (frame->source.function)
            buffer_printf(out, "+0x%" PRIx64, frame->offset);
    }
    return buffer_string(out);
}

/* The counts and the phase depend on how far a run got, but what an mbarrier lacks does not. */
static struct error *compare_mbarriers(struct comparison *comparison, const struct wait_group *a,
                                       const struct wait_group *b)
{
    const struct mbarrier_state *left = &a->cause.mbarrier, *right = &b->cause.mbarrier;
    if (a->cause.kind != WAIT_MBARRIER || !left->known || !right->known ||
        (!left->pending_arrivals == !right->pending_arrivals &&
         !left->pending_bytes == !right->pending_bytes))
        return NULL;
    for (size_t i = A; i < SIDES; i++) {
        buffer_text(&comparison->texts[i], "the mbarrier");
        mbarrier_print_state(&comparison->texts[i], i == A ? &a->cause : &b->cause);
    }
    return compare_texts(comparison, ASPECT_WAITS, NOISE_NONE, name_place(&comparison->item, a));
}

/* Lanes that wait for their warp come and go, unless no thread does anything else. */
static bool comes_and_goes(const struct hang *hang, const struct wait_group *group)
{
    VECTOR_EACH (other, &hang->groups)
        if (other->cause.kind != WAIT_WARP_SYNC)
            return !wait_group_is_lasting(group);
    return false;
}

/* Thread counts, and the places where threads do not stay, vary between runs and are noise. */
static struct error *compare_place(struct comparison *comparison, const struct wait_group *a,
                                   const struct wait_group *b)
{
    const struct wait_group *groups[SIDES] = {a, b}, *either = a ?: b;
    for (size_t i = A; i < SIDES; i++)
        if (groups[i])
            buffer_printf(&comparison->texts[i], "%" PRIu64 " thread%s in %" PRIu64 " block%s",
                          groups[i]->threads, plural(groups[i]->threads), groups[i]->blocks,
                          plural(groups[i]->blocks));
    const bool noise =
        (a && b) || comes_and_goes(&comparison->sides[a ? A : B].report->hang, either);
    TRY(compare_texts(comparison, ASPECT_WAITS, noise ? NOISE_SCHEDULING : NOISE_NONE,
                      name_place(&comparison->item, either)));
    return a && b ? compare_mbarriers(comparison, a, b) : NULL;
}

/* Without its registers, a thread that waits looks like one that runs. */
static bool may_hide_waits(const struct side *side)
{
    VECTOR_EACH (group, &side->report->hang.groups)
        if (group->cause.kind == WAIT_RUNNING && side->omitted & OMIT_REGISTERS)
            return true;
    return false;
}

struct error *compare_waits(struct comparison *comparison)
{
    const struct side *sides = comparison->sides;
    const struct hang *a = &sides[A].report->hang, *b = &sides[B].report->hang;
    if (sides[A].fault.kind != CRASH_SNAPSHOT || sides[B].fault.kind != CRASH_SNAPSHOT)
        return NULL;
    if (a->too_many_groups || b->too_many_groups)
        return comparison_skip(comparison, ASPECT_WAITS, "there are too many places");
    if (!dump_has_all_threads(sides[A].dump) || !dump_has_all_threads(sides[B].dump))
        return comparison_skip(comparison, ASPECT_WAITS, "a dump has lost threads");
    if (may_hide_waits(&sides[A]) || may_hide_waits(&sides[B]))
        return comparison_skip(comparison, ASPECT_WAITS, "a dump lacks its threads' registers");
    size_t places = 0;
    VECTOR_EACH (group, &a->groups) {
        places += group->cause.kind != WAIT_RUNNING;
        TRY(compare_place(comparison, group, hang_group(b, group->key)));
    }
    VECTOR_EACH (group, &b->groups)
        if (!hang_group(a, group->key))
            TRY(compare_place(comparison, NULL, group));
    const struct short_text about = short_printf("%zu place%s", places, plural(places));
    return comparison_finish(comparison, ASPECT_WAITS, about.text);
}
