#include "state/params.h"

#include "base/cursor.h"
#include "code/c_type.h"
#include "code/declaration.h"
#include "code/dwarf/types.h"
#include "dump/excerpt.h"

#include <dwarf.h>

/* Records of .nv.info.KERNEL: a format, an attribute, and a 16-bit value that may be a size. */
#define FORMAT_SIZED 4
#define ATTRIBUTE_PARAM 0x17
#define ATTRIBUTE_LARGE_PARAM 0x45 /* in a kernel with over 4 KiB of parameters */

#define MOST_PARAM_BYTES KIB(64)

static int compare_params(const void *left, const void *right)
{
    const struct param *a = left, *b = right;
    return compare_u64(a->ordinal, b->ordinal);
}

static bool is_in_sequence(const struct params *params)
{
    uint64_t end = 0;
    for (size_t i = 0; i < params->list.count; i++) {
        const struct param *param = &params->list.items[i];
        if (param->ordinal != i || param->offset < end)
            return false;
        end = (uint64_t)param->offset + param->size;
    }
    return true;
}

static struct error *read_layout(struct module *module, const char *kernel, struct params *params)
{
    struct cubin_section *section = cubin_find(&module->cubin, ".nv.info.", kernel);
    struct bytes records;
    TRY(cubin_load(&module->cubin, section, &records));
    struct cursor in = cursor_over(records);
    while (cursor_has_more(&in) && params->list.count <= UINT16_MAX) {
        const uint8_t format = cursor_u8(&in), attribute = cursor_u8(&in);
        const uint64_t value = cursor_uint(&in, 2);
        struct cursor body = cursor_over(cursor_bytes(&in, format == FORMAT_SIZED ? value : 0));
        if (attribute != ATTRIBUTE_PARAM && attribute != ATTRIBUTE_LARGE_PARAM)
            continue;
        cursor_uint(&body, 4); /* an index */
        struct param param = {.ordinal = (uint32_t)cursor_uint(&body, 2)};
        param.offset = (uint32_t)cursor_uint(&body, 2);
        const uint32_t flags = (uint32_t)cursor_uint(&body, 4);
        param.size = attribute == ATTRIBUTE_PARAM ? flags >> 18 : flags & 0xffff;
        in.failed |= body.failed;
        TRY(VECTOR_PUSH(&params->list, param));
    }
    VECTOR_SORT(&params->list, compare_params);
    params->known = records.size && cursor_ended_cleanly(&in) && is_in_sequence(params);
    if (!params->known)
        params->list.count = 0;
    return NULL;
}

/*
 * DWARF's parameters are matched to the launch's by position, so their count and sizes must agree.
 */
static bool agrees_with_launch(const struct debug_info *info, const struct debug_entry *kernel,
                               const struct params *params)
{
    size_t count = 0;
    DEBUG_EACH_CHILD (child, kernel) {
        if (child->tag != DW_TAG_formal_parameter)
            continue;
        const uint64_t size =
            type_size(info, debug_info_entry(info, debug_info_origin(info, child)->type));
        if (count == params->list.count || size != params->list.items[count++].size)
            return false;
    }
    return count == params->list.count;
}

static struct error *spell_typed(const struct debug_info *info, const struct debug_entry *formal,
                                 struct param *param)
{
    const struct debug_entry *type = debug_info_entry(info, formal->type);
    SCOPED(buffer_release) struct buffer text = {0};
    param->has_dwarf = true;
    if (formal->name)
        TRY(string_copy(&param->name, formal->name));
    type_spell(info, type, &text);
    TRY(buffer_take_string(&text, &param->type) ?: type_scalar(info, type, &param->scalar));
    if (!param->bytes.size || param->removed)
        return NULL;
    type_spell_value(info, type, param->bytes, &text);
    return buffer_take_string(&text, &param->value);
}

static struct error *add_dwarf_types(const struct location *entry, struct params *params)
{
    const struct debug_info *info = entry->module->debug_info;
    const struct debug_entry *kernel = debug_info_function(info, entry->function->address);
    if (!kernel || !params->list.items || params->list.count > LIMIT_TYPED_PARAMS ||
        !agrees_with_launch(info, kernel, params))
        return NULL;
    struct param *param = params->list.items;
    DEBUG_EACH_CHILD (child, kernel)
        if (child->tag == DW_TAG_formal_parameter)
            TRY(spell_typed(info, debug_info_origin(info, child), param++));
    return NULL;
}

/* As untyped_spell_value, with "??" for each byte that was removed. */
static void spell_remains(const struct param *param, struct buffer *out)
{
    const size_t width = param->size % 8 == 0 ? 8 : param->size % 4 == 0 ? 4 : 1;
    buffer_text(out, param->size > width ? "{" : "");
    for (size_t at = 0; at < param->size; at += width) {
        buffer_text(out, at ? ", 0x" : "0x");
        for (size_t i = at + width; i-- > at;)
            buffer_text(out,
                        param->removed[i] ? "??" : short_printf("%02x", param->bytes.data[i]).text);
    }
    buffer_text(out, param->size > width ? "}" : "");
}

static bool declaration_agrees(const string_list *types, const struct params *params)
{
    if (types->count != params->list.count)
        return false;
    VECTOR_EACH (param, &params->list) {
        const struct scalar scalar = c_type_scalar(types->items[param->ordinal]);
        if (scalar.name && scalar.size != param->size)
            return false;
    }
    return true;
}

/* A symbol has "Traits<float>::type" as the template wrote it, and not the type that this means. */
static bool may_be_alias(const struct param *param)
{
    return param->type && !param->scalar.name && param->size <= sizeof(uint64_t) &&
           param->size > 1 && strstr(param->type, ">::");
}

static struct error *resolve_aliases(const struct location *entry, struct params *params)
{
    SCOPED(string_list_release) string_list types = {0};
    bool wanted = false;
    VECTOR_EACH (param, &params->list)
        wanted |= may_be_alias(param);
    if (wanted)
        TRY(declaration_read_ptx(entry->module, entry->function, &types));
    if (types.items && declaration_agrees(&types, params))
        VECTOR_EACH (param, &params->list)
            if (may_be_alias(param))
                param->scalar = c_type_scalar(types.items[param->ordinal]);
    return NULL;
}

static struct error *add_declared_types(const struct location *entry, struct params *params)
{
    const string_list *types;
    if (!params->list.count || params->list.items[0].has_dwarf)
        return NULL;
    TRY(declaration_read(entry->module, entry->function, &types));
    if (!declaration_agrees(types, params))
        return NULL;
    VECTOR_EACH (param, &params->list) {
        param->scalar = c_type_scalar(types->items[param->ordinal]);
        if (types->items[param->ordinal][0])
            TRY(string_copy(&param->type, types->items[param->ordinal]));
    }
    return resolve_aliases(entry, params);
}

static struct error *spell_untyped(struct param *param)
{
    SCOPED(buffer_release) struct buffer text = {0};
    if (param->removed)
        spell_remains(param, &text);
    else
        untyped_spell_value(param->bytes, &text);
    return buffer_take_string(&text, &param->value);
}

static struct error *load_block(const struct place *place, struct buffer *block,
                                struct buffer *removed)
{
    struct section section;
    if (!row_exists(&place->grid))
        return NULL;
    TRY(row_child(place->grid.dump, &place->grid, KIND_PARAM, &section));
    section.bytes.size = min_u64(section.bytes.size, MOST_PARAM_BYTES);
    return dump_load_held(place->grid.dump, section.bytes, block, removed);
}

struct error *params_load_block(const struct place *place, struct buffer *block)
{
    return load_block(place, block, NULL);
}

static void find_bytes(const struct params *params, struct param *param)
{
    if (!param->size || !range_fits(param->offset, param->size, params->block.size))
        return;
    if (!params_hold(params, param->offset, param->size))
        param->removed = params->removed.data + param->offset;
    if (!param->removed || memchr(param->removed, false, param->size))
        param->bytes = (struct bytes){params->block.data + param->offset, param->size};
}

struct error *params_read(struct program *program, const struct place *place, struct params *params)
{
    const struct location *entry;
    TRY(program_locate_kernel(program, place, &entry));
    TRY(load_block(place, &params->block, &params->removed));
    if (!entry->function)
        return NULL;
    TRY(error_ignore_malformed(read_layout(entry->module, entry->function->name, params)));
    VECTOR_EACH (param, &params->list)
        find_bytes(params, param);
    TRY(add_dwarf_types(entry, params) ?: add_declared_types(entry, params));
    VECTOR_EACH (param, &params->list)
        if (param->bytes.size && !param->value)
            TRY(spell_untyped(param));
    return NULL;
}

bool params_are_whole(const struct params *params)
{
    VECTOR_EACH (param, &params->list)
        if (!param->value && !param->removed)
            return false;
    return params->known;
}

const struct param *params_find(const struct params *params, const char *name, uint64_t ordinal)
{
    VECTOR_EACH (param, &params->list)
        if (name ? param->name && strcmp(param->name, name) == 0 : param->ordinal == ordinal)
            return param;
    return NULL;
}

void params_release(struct params *params)
{
    VECTOR_EACH (param, &params->list) {
        free(param->name);
        free(param->type);
        free(param->value);
    }
    free(params->list.items);
    buffer_release(&params->block);
    buffer_release(&params->removed);
    *params = (struct params){0};
}

const struct param *param_leading_to(const struct params *params, const struct region *region,
                                     uint64_t address, uint64_t *offset)
{
    const struct param *nearest = NULL;
    VECTOR_EACH (param, &params->list) {
        uint64_t pointer;
        if (param_pointer(param, &pointer) && pointer >= region->address && pointer <= address &&
            (!nearest || address - pointer < *offset)) {
            nearest = param;
            *offset = address - pointer;
        }
    }
    return nearest;
}
