/*
 * Reports device memory that a dump lacks. The driver leaves pools and expandable segments out
 * without recording that, so the only sign is a pointer that leads into them.
 */
#include "diff/host_address.h"
#include "diff/param_reads.h"
#include "diff/relocation.h"

/* The driver reserves addresses for pools upwards from here. */
#define POOLS_START UINT64_C(0x302000000)
#define POOLS_END GIB(16384)
#define ALLOCATION_ALIGNMENT 256

struct absent_pointers {
    size_t count;
    struct short_text first;
};

/* In a struct, two 32-bit numbers side by side often make a word in the range of the pools. */
static bool looks_like_device_pointer(const struct side *side, uint64_t word, bool in_struct)
{
    if (word >= POOLS_START && word < POOLS_END)
        return !in_struct || (word % ALLOCATION_ALIGNMENT == 0 && (uint32_t)word >= MIB(1));
    return address_is_among_mappings(side, word) &&
           !word_is_host_address(&side->place.context, word);
}

/* A pointer that is itself the bug does not count: there is no memory behind it to compare. */
static struct error *leads_out_of_dump(const struct side *side, uint64_t pointer, bool *leads)
{
    const struct cause *cause = &side->report->diagnosis.cause;
    struct extent code = {0};
    *leads = !dump_region_at(side->dump, pointer) && !dump_region_at(side->dump, pointer - 1) &&
             (cause->verdict != VERDICT_BAD_POINTER || pointer != cause->base.value);
    if (*leads)
        TRY(program_code_at(side->program, &side->place, pointer, &code));
    *leads = *leads && !code.size;
    return NULL;
}

static struct error *find_in_params(const struct side *side, struct absent_pointers *found)
{
    SCOPED(buffer_release) struct buffer uses = {0};
    VECTOR_EACH (param, &side->report->params.list) {
        const bool in_struct = param->size > sizeof(uint64_t);
        for (size_t at = 0; at + sizeof(uint64_t) <= param->bytes.size; at += sizeof(uint64_t)) {
            const uint64_t word = load_u64(param->bytes.data + at);
            bool leads = false;
            if (looks_like_device_pointer(side, word, in_struct))
                TRY(leads_out_of_dump(side, word, &leads));
            if (leads && !uses.size)
                TRY(param_reads_find(side->program, &side->place, &uses));
            if (leads && uses.data[param->offset + at + sizeof word - 1] == BYTE_READ &&
                !found->count++)
                found->first = in_struct ? short_printf("param:%" PRIu32 "@%zu", param->ordinal, at)
                                         : short_printf("param:%" PRIu32, param->ordinal);
        }
    }
    return NULL;
}

static void find_in_cause(const struct side *side, struct absent_pointers *found)
{
    const struct cause *cause = &side->report->diagnosis.cause;
    for (const struct cause_input *input = cause->inputs;
         input < cause->inputs + cause->input_count; input++)
        if (input->space == SPACE_GLOBAL && input->address &&
            !dump_region_at(side->dump, input->address) && !found->count++)
            found->first = input->location;
}

struct error *report_absent_memory(struct comparison *comparison)
{
    struct absent_pointers found = {0};
    const struct side *side = comparison->sides;
    for (; side < comparison->sides + SIDES; side++) {
        TRY(find_in_params(side, &found));
        if (!found.count)
            find_in_cause(side, &found);
        if (found.count)
            break;
    }
    if (!found.count)
        return NULL;
    OWNED(free) char *reason = NULL;
    TRY(string_format(
        &reason, "what %s%s point%s to is not in %s, as pools and expandable segments never are",
        found.first.text,
        found.count > 1 ? short_printf(" and %zu more", found.count - 1).text : "",
        found.count > 1 ? "" : "s", side->name));
    return comparison_skip(comparison, ASPECT_MEMORY, reason);
}
