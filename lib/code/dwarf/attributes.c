#include "code/dwarf/attributes.h"

#include "base/cursor.h"
#include "base/limits.h"

/* An attribute can occupy zero bytes, so the size of a unit does not limit their number. */
#define MOST_ATTRIBUTES 32

struct attribute {
    struct dwarf_session *session;
    Dwarf_Attribute handle;
    Dwarf_Half name, form;
};

static bool holds_expression(const struct attribute *attribute)
{
    const Dwarf_Half form = attribute->form;
    return form == DW_FORM_block1 || form == DW_FORM_block2 || form == DW_FORM_block4 ||
           form == DW_FORM_block || form == DW_FORM_exprloc;
}

static int read_expression(const struct attribute *attribute, struct bytes *expression)
{
    struct dwarf_session *session = attribute->session;
    Dwarf_Block *block = NULL, bare = {0};
    const int result =
        attribute->form == DW_FORM_exprloc
            ? dwarf_formexprloc(attribute->handle, &bare.bl_len, &bare.bl_data, &session->failure)
            : dwarf_formblock(attribute->handle, &block, &session->failure);
    if (block) {
        bare = *block;
        dwarf_dealloc(session->debug, block, DW_DLA_BLOCK);
    }
    *expression = (struct bytes){bare.bl_data, bare.bl_len};
    return result == DW_DLV_OK && dwarf_session_holds(session, *expression) ? result : DW_DLV_ERROR;
}

/* DWARF 2 gives a member's offset as an expression that adds it. */
static int read_added_offset(const struct attribute *attribute, uint64_t *number)
{
    struct bytes expression;
    if (read_expression(attribute, &expression) != DW_DLV_OK)
        return DW_DLV_ERROR;
    struct cursor in = cursor_over(expression);
    *number = cursor_u8(&in) == DW_OP_plus_uconst ? cursor_varint(&in) : UINT64_MAX;
    return DW_DLV_OK;
}

/* A form that holds no number gives 0. */
static int read_number(const struct attribute *attribute, uint64_t *number)
{
    const Dwarf_Half form = attribute->form;
    Dwarf_Error *failure = &attribute->session->failure;
    Dwarf_Unsigned value = 0;
    Dwarf_Signed signed_value = 0;
    int result = DW_DLV_OK;
    if (holds_expression(attribute))
        return read_added_offset(attribute, number);
    if (form == DW_FORM_addr)
        result = dwarf_formaddr(attribute->handle, &value, failure);
    else if (form == DW_FORM_sdata)
        result = dwarf_formsdata(attribute->handle, &signed_value, failure);
    else if ((form >= DW_FORM_ref_addr && form <= DW_FORM_ref_udata) || form == DW_FORM_sec_offset)
        result = dwarf_global_formref(attribute->handle, &value, failure);
    else if (form == DW_FORM_udata || form == DW_FORM_data1 ||
             (form >= DW_FORM_data2 && form <= DW_FORM_data8))
        result = dwarf_formudata(attribute->handle, &value, failure);
    const bool within_unit = form >= DW_FORM_ref1 && form <= DW_FORM_ref_udata;
    *number =
        (value | (uint64_t)signed_value) + (within_unit ? attribute->session->unit_offset : 0);
    return result;
}

static int read_string(const struct attribute *attribute, const char **text)
{
    char *found = NULL;
    const int result =
        attribute->form == DW_FORM_string || attribute->form == DW_FORM_strp
            ? dwarf_formstring(attribute->handle, &found, &attribute->session->failure)
            : DW_DLV_OK;
    *text = found && strnlen(found, LIMIT_SYMBOL_LENGTH) < LIMIT_SYMBOL_LENGTH ? found : NULL;
    return result;
}

static int read_location(const struct attribute *attribute, struct debug_entry *entry)
{
    entry->storage = holds_expression(attribute) ? STORAGE_EXPRESSION : STORAGE_LIST;
    return holds_expression(attribute) ? read_expression(attribute, &entry->expression)
                                       : read_number(attribute, &entry->value);
}

static uint64_t *number_for(struct debug_entry *entry, Dwarf_Half name)
{
    switch (name) {
    case DW_AT_type:
        return &entry->type;
    case DW_AT_abstract_origin:
    case DW_AT_specification:
        return &entry->origin;
    case DW_AT_low_pc:
        return &entry->low_pc;
    case DW_AT_high_pc:
        return &entry->high_pc;
    case DW_AT_byte_size:
        return &entry->size;
    case DW_AT_encoding:
        return &entry->encoding;
    case DW_AT_address_class:
        return &entry->address_class;
    case DW_AT_data_member_location:
    case DW_AT_count:
    case DW_AT_upper_bound:
    case DW_AT_const_value:
        return &entry->value;
    case DW_AT_bit_size:
        return &entry->bit_size;
    case DW_AT_bit_offset:
        return &entry->bit_offset;
    case DW_AT_call_file:
        return &entry->call_file;
    case DW_AT_call_line:
    case DW_AT_decl_line:
        return &entry->line;
    default:
        return NULL;
    }
}

static int read_attribute(struct dwarf_session *session, Dwarf_Attribute handle,
                          struct debug_entry *entry)
{
    struct attribute attribute = {session, handle};
    if (dwarf_whatattr(handle, &attribute.name, &session->failure) != DW_DLV_OK ||
        dwarf_whatform(handle, &attribute.form, &session->failure) != DW_DLV_OK)
        return DW_DLV_ERROR;
    const Dwarf_Half name = attribute.name;
    if (name == DW_AT_name)
        return read_string(&attribute, &entry->name);
    if (name == DW_AT_linkage_name || name == DW_AT_MIPS_linkage_name)
        return read_string(&attribute, &entry->symbol);
    if (name == DW_AT_location)
        return read_location(&attribute, entry);
    entry->is_declaration |= name == DW_AT_declaration;
    uint64_t *number = number_for(entry, name);
    if (!number)
        return DW_DLV_OK;
    const int result = read_number(&attribute, number);
    if (name == DW_AT_const_value && !holds_expression(&attribute))
        entry->storage = STORAGE_CONSTANT;
    if (name == DW_AT_upper_bound)
        ++*number;
    if (name == DW_AT_high_pc && attribute.form != DW_FORM_addr)
        *number += entry->low_pc;
    return result;
}

int debug_entry_read(struct dwarf_session *session, Dwarf_Die die, struct debug_entry *entry)
{
    Dwarf_Off offset;
    Dwarf_Attribute *attributes = NULL;
    Dwarf_Signed count = 0;
    if (dwarf_dieoffset(die, &offset, &session->failure) != DW_DLV_OK ||
        dwarf_tag(die, &entry->tag, &session->failure) != DW_DLV_OK)
        return DW_DLV_ERROR;
    entry->offset = session->unit_offset + offset;
    int result = dwarf_attrlist(die, &attributes, &count, &session->failure);
    for (Dwarf_Signed i = 0; i < count; i++) {
        if (result != DW_DLV_ERROR)
            result = read_attribute(session, attributes[i], entry);
        dwarf_dealloc_attribute(attributes[i]);
    }
    if (attributes)
        dwarf_dealloc(session->debug, attributes, DW_DLA_LIST);
    return count > MOST_ATTRIBUTES ? DW_DLV_ERROR : result;
}
