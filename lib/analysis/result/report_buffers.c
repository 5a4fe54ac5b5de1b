#include "analysis/result/report_buffers.h"

#include "analysis/cause/verdict.h"
#include "analysis/result/roles.h"

/* Looking up one word searches the whole list of buffers. */
#define MOST_PARAM_WORDS 512

static struct error *name_in_cause(struct report *report, const struct buffer_list *list)
{
    struct cause *cause = &report->diagnosis.cause;
    verdict_settle_by_buffers(cause, list);
    if (cause->base.known)
        TRY(buffer_mention_make(list, cause->base.value, &report->strings, &cause->base.buffer));
    /* Only a location in global memory is written as a bare number. */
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
            ? short_printf("param:%" PRIu32, param->ordinal)
            : short_printf("param:%" PRIu32 "@%zu", param->ordinal, position),
    };
    if (!param_holds(param, position, sizeof(uint64_t)))
        return NULL;
    const uint64_t word = load_u64(param->bytes.data + position);
    found.offset = param->offset + position;
    found.pointer = word;
    if (word)
        TRY(buffer_mention_make(list, word, &report->strings, &found.buffer));
    return found.buffer.json ? VECTOR_PUSH(&report->param_buffers, found) : NULL;
}

static const struct gpu_buffer *target_of(const struct buffer_list *list,
                                          const struct param_buffer *word)
{
    return buffer_list_at(list, word->pointer).buffer;
}

/*
 * An operator allocates its output just before it launches its kernel. This is not assumed if
 * another of the kernel's buffers is newer, if another parameter has the same buffer, or if the
 * kernel only fills a tensor.
 */
static bool was_allocated_for_launch(const struct report *report, const struct buffer_list *list,
                                     const struct param_buffer *output)
{
    const struct gpu_buffer *buffer = target_of(list, output);
    if (!buffer->allocation || buffer->address != output->pointer)
        return false;
    VECTOR_EACH (word, &report->param_buffers)
        if (word != output && target_of(list, word)->allocation >= buffer->allocation)
            return false;
    return report->param_buffers.count > 1;
}

static struct error *find_launch_site(struct report *report, const struct buffer_list *list)
{
    SCOPED(roles_release) struct roles roles = {0};
    if (report->param_buffers.count)
        TRY(roles_find(report->kernel, &report->params, &roles));
    VECTOR_EACH (word, &report->param_buffers)
        if (strcmp(role_at(&roles, word->offset, false) ?: "", "output") == 0 &&
            was_allocated_for_launch(report, list, word))
            report->launched_at = target_of(list, word)->details->allocated_at;
    return string_pool_adopt(&report->strings, &report->launched_at);
}

struct error *report_name_buffers(struct report *report, const struct buffer_list *list)
{
    size_t words = 0;
    VECTOR_EACH (param, &report->params.list)
        for (size_t at = 0; at + sizeof(uint64_t) <= param->bytes.size && words < MOST_PARAM_WORDS;
             at += sizeof(uint64_t), words++)
            TRY(name_in_word(report, list, param, at));
    TRY(find_launch_site(report, list));
    return arguments_name_buffers(&report->arguments, list) ?: name_in_cause(report, list);
}
