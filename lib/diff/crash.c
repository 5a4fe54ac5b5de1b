/* Compares what went wrong. */
#include "diff/relocation.h"

#include "report/words.h"

#define FRAMES_SHOWN 32

/* Appends one detail of a crash, or nothing if the dump does not record it. */
typedef void crash_describer(struct buffer *out, const struct side *side);

static void describe_kind(struct buffer *out, const struct side *side)
{
    buffer_text(out, crash_kind_name(side->fault.kind));
}

static void describe_exception(struct buffer *out, const struct side *side)
{
    buffer_text(out, side->report->exception ?: "none");
}

static void describe_kernel(struct buffer *out, const struct side *side)
{
    buffer_text(out, side->report->kernel ?: "none");
}

static void describe_signature(struct buffer *out, const struct side *side)
{
    buffer_text(out, side->report->signature.text);
}

static void describe_instruction(struct buffer *out, const struct side *side)
{
    if (side->fault.position.location)
        location_to_text(out, side->fault.position.location);
}

static void describe_stack(struct buffer *out, const struct side *side)
{
    for (size_t i = 0; i < side->report->frames.count && i < FRAMES_SHOWN; i++) {
        const struct source_frame *frame = &side->report->frames.items[i].source;
        buffer_printf(out, "%s%s", i ? " < " : "", frame->function ?: "?");
        if (frame->line)
            buffer_printf(out, ":%" PRIu32, frame->line);
    }
}

static void describe_thread(struct buffer *out, const struct side *side)
{
    const struct place *place = &side->fault.place;
    uint32_t block[3], thread[3];
    if (side->fault.basis && !side->fault.diagnosis.thread_exited &&
        row_triple(&place->block, BLOCK_INDEX, block) &&
        row_triple(&place->lane, LANE_THREAD, thread))
        buffer_printf(out, "block %s thread %s", format_triple(block).text,
                      format_triple(thread).text);
}

static void describe_address(struct buffer *out, const struct side *side)
{
    if (side->fault.space)
        buffer_printf(out, "%s 0x%016" PRIx64, address_space_name(side->fault.space),
                      side->fault.address);
}

static void describe_assertion(struct buffer *out, const struct side *side)
{
    buffer_text(out, side->report->assertion.expression ?: "");
}

/* A detail that only one of the dumps records is not a difference between the runs. */
static struct error *compare_by(struct comparison *comparison, const char *item,
                                crash_describer *describe, enum noise noise)
{
    struct buffer *texts = comparison->texts;
    for (size_t i = A; i < SIDES; i++)
        describe(&texts[i], &comparison->sides[i]);
    if (!texts[A].size || !texts[B].size)
        texts[A].size = texts[B].size = 0;
    return compare_texts(comparison, ASPECT_CRASH, noise, item);
}

/* Whether another run would stop at the same PC, and not just wherever the thread had got to. */
static bool pc_is_fixed(const struct fault *fault)
{
    return fault->position.exact || fault->kind == CRASH_ASSERT || fault->kind == CRASH_TRAP;
}

/* Whether this thread alone faulted, and is not the first of several or a stand-in for its warp. */
static bool thread_is_fixed(const struct fault *fault)
{
    return fault->basis >= BASIS_INFERRED && fault->warps <= 1;
}

/*
 * If an address follows from the parameters alone, equal launches give each thread the same one. A
 * GPU stops at the first warp whose address is bad, and which warp that is varies from run to run.
 */
static bool any_thread_may_be_first(const struct cause *a, const struct cause *b)
{
    return a->base.location.text[0] && strcmp(a->base.location.text, b->base.location.text) == 0 &&
           !a->input_count && !b->input_count && !a->base.loaded && !b->base.loaded;
}

/*
 * Of a warp's bad accesses, a dump with memory names the first, and one without memory may name
 * another. This says whether the warp of `full` also made the access that `light` names.
 */
static bool names_another_lane(const struct side *light, const struct side *full)
{
    const struct cause *named = &light->fault.diagnosis.cause, *own = &full->fault.diagnosis.cause;
    if (light->dump->regions.count || !full->dump->regions.count || !named->has_offset ||
        !own->has_offset || strcmp(named->base.location.text, own->base.location.text) != 0)
        return false;
    EACH_ACCESS (access, &full->fault.diagnosis.lanes)
        if (access->lane == row_get(&light->fault.place.lane, LANE_ID) &&
            access->lane != row_get(&full->fault.place.lane, LANE_ID) &&
            access->knowledge == KNOW_ADDRESS && access->validity != ADDRESS_GOOD &&
            access->address - own->base.value == (uint64_t)named->offset)
            return true;
    return false;
}

/* A wild address is in no region, but has moved with the pointer that it was computed from. */
static struct error *address_relocated(struct comparison *comparison, bool *relocated)
{
    const struct report *a = comparison->sides[A].report, *b = comparison->sides[B].report;
    const uint64_t shift = b->address - a->address;
    *relocated = false;
    if (a->address_space != SPACE_GLOBAL || b->address_space != SPACE_GLOBAL)
        return NULL;
    *relocated = map_has(&comparison->pairing.shifts, map_key(shift, 0));
    for (size_t i = 0; !*relocated && i < min_u64(a->params.list.count, b->params.list.count);
         i++) {
        uint64_t left, right;
        *relocated = param_pointer(&a->params.list.items[i], &left) &&
                     param_pointer(&b->params.list.items[i], &right) && right - left == shift;
    }
    return *relocated ? NULL : pointers_relocated(comparison, a->address, b->address, relocated);
}

static struct error *compare_details(struct comparison *comparison)
{
    const struct side *sides = comparison->sides;
    const struct fault *a = &sides[A].fault, *b = &sides[B].fault;
    const enum noise of_pc = pc_is_fixed(a) && pc_is_fixed(b) ? NOISE_NONE : NOISE_SCHEDULING;
    const bool same_thread_again =
        thread_is_fixed(a) && thread_is_fixed(b) &&
        !any_thread_may_be_first(&a->diagnosis.cause, &b->diagnosis.cause) &&
        !names_another_lane(&sides[A], &sides[B]) && !names_another_lane(&sides[B], &sides[A]);
    const enum noise of_thread = same_thread_again ? NOISE_NONE : NOISE_SCHEDULING;
    bool relocated;
    TRY(address_relocated(comparison, &relocated));
    TRY(compare_by(comparison, "instruction", describe_instruction, of_pc));
    /* A fault that only an SM recorded has no thread, and so no callers. */
    if (row_exists(&a->place.lane) == row_exists(&b->place.lane))
        TRY(compare_by(comparison, "stack", describe_stack, of_pc));
    TRY(compare_by(comparison, "assert", describe_assertion, NOISE_NONE));
    TRY(compare_by(comparison, "thread", describe_thread, of_thread));
    return compare_by(comparison, "address", describe_address,
                      relocated ? NOISE_RELOCATION : of_thread);
}

struct error *compare_crashes(struct comparison *comparison)
{
    const uint64_t *found = &comparison->totals->differences[ASPECT_CRASH];
    for (const struct side *side = comparison->sides; side < comparison->sides + SIDES; side++)
        if (side->fault.kind == CRASH_UNKNOWN)
            return comparison_skip(
                comparison, ASPECT_CRASH,
                short_printf("what is left of %s does not show one", side->name).text);
    TRY(compare_by(comparison, "kind", describe_kind, NOISE_NONE));
    TRY(compare_by(comparison, "exception", describe_exception, NOISE_NONE));
    TRY(compare_by(comparison, "kernel", describe_kernel, NOISE_NONE));
    if (!*found)
        TRY(compare_details(comparison));
    /* In dumps without a fault, only the signature shows that other kernels were running. */
    if (!*found)
        TRY(compare_by(comparison, "signature", describe_signature, NOISE_NONE));

    SCOPED(buffer_release) struct buffer about = {0};
    report_print_title(&about, comparison->sides[A].report);
    if (*found) {
        buffer_text(&about, " -> ");
        report_print_title(&about, comparison->sides[B].report);
    }
    const char *text = buffer_string(&about);
    return buffer_check(&about) ?: comparison_finish(comparison, ASPECT_CRASH, text);
}
