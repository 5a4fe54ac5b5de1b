#include "analysis/result/cause_names.h"

#include "state/param_path.h"

static struct error *add_role(struct cause *cause, const struct thread_view *view,
                              const struct roles *roles)
{
    const struct cause_base *base = &cause->base;
    const struct bytes block = buffer_bytes(&view->params.block);
    if (!roles->rule || !base->known || base->loaded)
        return NULL;
    for (size_t at = 0; at + sizeof(uint64_t) <= block.size; at += sizeof(uint64_t)) {
        struct short_text location = {0};
        if (load_u64(block.data + at) == base->value)
            TRY(param_path_of(view, at, &location));
        if (location.text[0] && strcmp(location.text, base->location.text) == 0)
            cause->base.role = short_printf("%s", role_at(roles, at, cause->tensor_map.rank) ?: "");
    }
    return NULL;
}

/* The location of the pointer that an input was read through. It is empty if that has no name. */
static struct short_text pointer_of(const struct cause *cause, const struct cause_input *input)
{
    const char *location = input->location.text;
    if (text_after(location, "param:"))
        return short_printf("%.*s", (int)strcspn(location, "+"), location);
    for (const struct cause_input *other = cause->inputs;
         other < cause->inputs + cause->input_count; other++)
        if (other->known && other->element.text[0] && input->pointer &&
            (uint64_t)other->value == input->pointer && other->history == INPUT_AS_READ)
            return other->element;
    return (struct short_text){0};
}

static struct error *add_element(const struct cause *cause, struct cause_input *input,
                                 const struct thread_view *view)
{
    const struct short_text pointer = pointer_of(cause, input);
    struct param_element element;
    if (input->space != SPACE_GLOBAL || input->element.text[0] || !pointer.text[0])
        return NULL;
    TRY(param_element_at(view, pointer.text, input->address, input->size, &element));
    input->element = element.name;
    if (scalar_is_unsigned(element.scalar) && input->size == sizeof(uint32_t)) {
        input->value = (uint32_t)input->value;
        input->now = (uint32_t)input->now;
    }
    return NULL;
}

struct error *cause_add_names(struct cause *cause, const struct thread_view *view,
                              const struct roles *roles)
{
    uint64_t pointer_place = 0;
    const bool has_place =
        cause->base.loaded && text_to_number(cause->base.location.text, &pointer_place);
    /* Each round names the inputs that were read through a pointer named in the round before. */
    for (size_t round = 0; round < cause->input_count; round++)
        for (size_t i = 0; i < cause->input_count; i++)
            TRY(add_element(cause, &cause->inputs[i], view));
    for (size_t i = 0; i < cause->input_count; i++)
        if (has_place && cause->inputs[i].address == pointer_place)
            cause->base.element = cause->inputs[i].element;
    return add_role(cause, view, roles);
}
