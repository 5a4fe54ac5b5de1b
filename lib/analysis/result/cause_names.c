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

/*
 * An input at an offset from a parameter is named from that parameter. Any other input may have
 * been reached through a pointer that was loaded earlier, which is the next input in the list.
 */
static struct error *add_element(struct cause *cause, size_t number, const struct thread_view *view)
{
    struct cause_input *input = &cause->inputs[number];
    const char *location = input->location.text;
    if (input->space != SPACE_GLOBAL)
        return NULL;
    if (text_after(location, "param:"))
        return param_element_at(view,
                                short_printf("%.*s", (int)strcspn(location, "+"), location).text,
                                input->address, input->size, &input->element);
    const struct cause_input *earlier = input + 1;
    if (number + 1 == cause->input_count || !earlier->known || !earlier->element.text[0] ||
        dump_region_at(view->dump, (uint64_t)earlier->value) !=
            dump_region_at(view->dump, input->address))
        return NULL;
    return param_element_at(view, earlier->element.text, input->address, input->size,
                            &input->element);
}

struct error *cause_add_names(struct cause *cause, const struct thread_view *view,
                              const struct roles *roles)
{
    uint64_t pointer_place = 0;
    const bool has_place =
        cause->base.loaded && text_to_number(cause->base.location.text, &pointer_place);
    for (size_t i = cause->input_count; i--;) {
        TRY(add_element(cause, i, view));
        if (has_place && cause->inputs[i].address == pointer_place)
            cause->base.element = cause->inputs[i].element;
    }
    return add_role(cause, view, roles);
}
