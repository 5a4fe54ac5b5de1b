#include "analysis/hang/flag_words.h"

/* A flag in uncaptured memory is named after a parameter only if that points this close to it. */
#define FURTHEST_FROM_PARAM MIB(1)

/* A longer variable name is not used, because cudcore-mem would not accept it truncated. */
#define LONGEST_VARIABLE 40

static struct short_text format_offset(const char *start, uint64_t offset)
{
    return offset ? short_printf("%s+%" PRIu64, start, offset) : short_printf("%s", start);
}

struct short_text flag_location(const struct thread_view *view, const struct wait_cause *cause)
{
    const uint64_t address = cause->address;
    if (cause->space != SPACE_GLOBAL)
        return (struct short_text){0};
    const struct region *region = dump_region_at(view->dump, address);
    const struct region reach = {address - min_u64(address - 1, FURTHEST_FROM_PARAM)};
    uint64_t offset = 0;
    const struct param *param = param_leading_to(&view->params, region ?: &reach, address, &offset);
    return param ? format_offset(short_printf("param:%" PRIu32, param->ordinal).text, offset)
                 : (struct short_text){0};
}

struct error *flag_variable(struct program *program, const struct wait_cause *cause,
                            struct short_text *name)
{
    const struct variable *variable = NULL;
    if (cause->space == SPACE_GLOBAL)
        TRY(error_ignore(program_variable_at(program, cause->address, &variable), ERROR_LIMIT));
    *name = variable && strlen(variable->name) <= LONGEST_VARIABLE
                ? format_offset(variable->name, cause->address - variable->address)
                : (struct short_text){0};
    return NULL;
}

void flag_print_place(struct buffer *out, const struct wait_cause *cause, const char *name)
{
    if (!cause->space)
        buffer_text(out, "a flag whose address is lost");
    else if (cause->space == SPACE_SHARED)
        buffer_printf(out, "the flag at shared:0x%" PRIx64, cause->address);
    else if (*name)
        buffer_printf(out, "the flag at %s (0x%016" PRIx64 ")", name, cause->address);
    else
        buffer_printf(out, "the flag at 0x%016" PRIx64, cause->address);
}

void flag_print_state(struct buffer *out, const struct flag_state *flag)
{
    if (flag->value.text[0]) {
        buffer_printf(out, ", which holds %s", flag->value.text);
    } else if (flag->word_count) {
        buffer_text(out, ", which holds the words");
        for (size_t i = 0; i < flag->word_count; i++)
            buffer_printf(out, " 0x%08" PRIx32, flag->words[i]);
    } else {
        buffer_text(out, ", whose value is not in the dump");
    }
    if (flag->until)
        buffer_printf(out, ", awaiting %s%s%s", flag->until[0] == '!' ? "anything but " : "",
                      flag->awaited.text,
                      flag->until[0] == '>'   ? " or more"
                      : flag->until[0] == '<' ? " or less"
                                              : "");
}

void mbarrier_print_state(struct buffer *out, const struct wait_cause *cause)
{
    const struct mbarrier_state *state = &cause->mbarrier;
    if (cause->space)
        buffer_printf(out, " at shared:0x%" PRIx64, cause->address);
    if (!state->known) {
        buffer_text(out,
                    cause->space ? ", whose state is not in the dump" : " whose address is lost");
        return;
    }
    buffer_printf(out, " in phase %" PRIu32 ", with ", state->phase);
    if (state->pending_arrivals || !state->pending_bytes)
        buffer_printf(out, "%" PRIu32 " of %" PRIu32 " arrival%s%s", state->pending_arrivals,
                      state->expected, plural(state->expected),
                      state->pending_bytes > 0 ? " and " : " outstanding");
    if (state->pending_bytes > 0)
        buffer_printf(out, "%" PRId32 " bytes outstanding", state->pending_bytes);
    if (state->pending_bytes < 0)
        buffer_printf(out, "%s%" PRId32 " bytes more than announced",
                      state->pending_arrivals ? " and " : "", -state->pending_bytes);
}
