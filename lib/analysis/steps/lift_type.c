/* Gives loads their declared types, by following pointers from the kernel's parameters. */
#include "analysis/steps/lift.h"

/* A pointer that a loop advances may lie below any number of sums. */
#define MOST_NESTED_SUMS 16

void lift_apply_sign(struct term *term)
{
    if (!term->wide && scalar_is_unsigned(term->type.scalar))
        term->value = (uint32_t)term->value;
}

/*
 * Finds the pointer of an address, and how far the address lies within an element. Only a variable
 * that is scaled by the element's size counts as an index. A constant does not, because a member of
 * a derived class may lie there as well as a later element.
 */
static const struct term *split_address(const struct term *address, unsigned depth,
                                        uint64_t *offset)
{
    const struct term *pointer = NULL;
    if (address->kind != TERM_SUM)
        return value_type_stride(&address->type) ? address : NULL;
    EACH_OPERAND (operand, address)
        if (operand->term && operand->term->is_address && operand->factor == 1 && !pointer)
            pointer = operand->term;
    const struct term *base =
        pointer && depth < MOST_NESTED_SUMS ? split_address(pointer, depth + 1, offset) : NULL;
    const uint64_t stride = base ? value_type_stride(&base->type) : 0;
    EACH_OPERAND (operand, address) {
        const struct term *part = operand->term;
        if (!stride || part == pointer ||
            (part && magnitude((uint64_t)operand->factor) % stride == 0))
            continue;
        if (part && !part->known)
            return NULL;
        *offset += (uint64_t)operand_value(operand);
    }
    return base;
}

struct error *lift_type(struct term *access, unsigned size)
{
    uint64_t offset = 0;
    const struct term *pointer =
        access->count ? split_address(access->operands[0].term, 0, &offset) : NULL;
    if (!pointer || access->name.text[0] || access->space != SPACE_GLOBAL)
        return NULL;
    const uint64_t stride = value_type_stride(&pointer->type);
    struct value_type type;
    struct short_text member = {0};
    TRY(value_type_pointed_to(&pointer->type, offset % stride, size, &type, &member));
    /* Past the first element, only a number or a pointer is sure, since it has no members. */
    if (offset < stride || (stride == size && !member.text[0])) {
        access->type = type;
        access->name = member;
    }
    return NULL;
}
