#include "analysis/result/report_buffers.h"

#include "analysis/cause/verdict.h"

/* Each is a search of the whole list. */
#define MOST_PARAM_WORDS 512

static struct error *name_in_cause(struct report *report, const struct buffer_list *list)
{
    struct cause *cause = &report->diagnosis.cause;
    verdict_settle_by_buffers(cause, list);
    if (cause->base.known)
        TRY(buffer_mention_make(list, cause->base.value, &report->strings, &cause->base.buffer));
    /* Only a place in global memory is a bare number. */
    uint64_t place;
    if (cause->base.loaded && text_to_number(cause->base.location.text, &place))
        TRY(buffer_mention_make(list, place, &report->strings, &cause->base.loaded_from));
    for (struct cause_input *input = cause->inputs; input < cause->inputs + cause->input_count;
         input++)
        if (input->space == SPACE_GLOBAL)
            TRY(buffer_mention_make(list, input->address, &report->strings, &input->buffer));
    return report->address_space == SPACE_GLOBAL
               ? buffer_mention_make(list, report->address, &report->strings, &cause->accessed)
               : NULL;
}

static struct error *name_in_word(struct report *report, const struct buffer_list *list,
                                  const struct param *param, size_t position)
{
    struct param_buffer found = {
        param->ordinal,
        param->size == sizeof(uint64_t)
            ? label_printf("param:%" PRIu32, param->ordinal)
            : label_printf("param:%" PRIu32 "@%zu", param->ordinal, position),
    };
    if (!param_holds(param, position, sizeof(uint64_t)))
        return NULL;
    const uint64_t word = load_u64(param->bytes.data + position);
    if (word)
        TRY(buffer_mention_make(list, word, &report->strings, &found.buffer));
    return found.buffer.json ? VECTOR_PUSH(&report->param_buffers, found) : NULL;
}

struct error *report_name_buffers(struct report *report, const struct buffer_list *list)
{
    size_t words = 0;
    VECTOR_EACH (param, &report->params.list)
        for (size_t at = 0; at + sizeof(uint64_t) <= param->bytes.size && words < MOST_PARAM_WORDS;
             at += sizeof(uint64_t), words++)
            TRY(name_in_word(report, list, param, at));
    return arguments_name_buffers(&report->arguments, list) ?: name_in_cause(report, list);
}
