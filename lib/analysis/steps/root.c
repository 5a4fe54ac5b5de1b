#include "analysis/steps/root.h"

/* A bulk copy may fault this far past its start. */
#define LONGEST_COPY MIB(1)

/* The start of the box: the map's pointer, plus each coordinate times its stride. */
static struct error *lift_box(struct lifter *lifter, const struct cause *cause,
                              const struct trail *trail, struct term **address)
{
    const struct tensor_map *map = &cause->tensor_map;
    struct terms *terms = &lifter->terms;
    struct value_pair roots[MOST_COORDINATES] = {0};
    for (size_t i = 0; i < map->rank; i++)
        roots[i].low = lifter->replay->passes.items[trail->pass].extents[i];
    TRY(lift_all(lifter, roots, map->rank) ?: lift_move_to(lifter, lifter->replay->target));
    struct term *sum = term_new(terms, cause->base.loaded ? TERM_NUMBER : TERM_NAMED);
    sum->name = cause->base.location;
    sum->value = (int64_t)map->base;
    sum->known = sum->is_address = true;
    for (size_t i = map->rank; i--;) {
        struct term *coordinate = term_in_32_bits(terms, lifted(lifter, roots[i].low), true);
        sum = term_add(terms, sum, term_scale(terms, coordinate, map->strides[i]));
    }
    *address = sum;
    return NULL;
}

static struct error *lift_operand(struct lifter *lifter, const struct fault *fault,
                                  const struct trail *trail, struct term **address)
{
    const struct cause *cause = &fault->diagnosis.cause;
    struct value_pair operand = trail->root;
    TRY(lift_all(lifter, &operand, 1) ?: lift_move_to(lifter, lifter->replay->target));
    /* A generic address that has left its window is still reported as an offset from it. */
    if (fault->space && fault->space != SPACE_GLOBAL && fault->address <= UINT32_MAX)
        operand.high = value_of(0);
    *address =
        lifted_address(lifter, operand, cause->action == ACTION_JUMP ? SPACE_GLOBAL : cause->space);
    return NULL;
}

/* How far a fault may be from the instruction's address operand. It is 0 except for copies. */
static uint64_t reach_of(const struct sass_instruction *in, const struct tensor_map *map)
{
    uint64_t reach = 0;
    for (size_t i = 0; i < map->rank; i++)
        reach += (uint64_t)map->box[i] * (uint64_t)map->strides[i];
    return in->operation == OP_BULK_COPY ? LONGEST_COPY
           : in->operation == OP_LDGSTS  ? in->access.size
                                         : reach;
}

/* NULL if the formula does not arrive at the address that the report gives. */
static struct term *arrive(struct terms *terms, const struct fault *fault,
                           const struct sass_instruction *in, struct term *address)
{
    if (!fault->space || !address->known)
        return address;
    const uint64_t rest = fault->address - (uint64_t)address->value;
    if (magnitude(rest) > reach_of(in, &fault->diagnosis.cause.tensor_map))
        return NULL;
    return term_add(terms, address, term_number(terms, (int64_t)rest));
}

static struct error *lift_access(struct lifter *lifter, const struct fault *fault,
                                 const struct trail *trail, struct term **root)
{
    const struct cause *cause = &fault->diagnosis.cause;
    const struct sass_instruction *in;
    struct term *address = NULL;
    TRY(disassembly_instruction(&lifter->replay->code, lifter->replay->target, &in));
    if (!in)
        return NULL;
    if (in->operation != OP_TENSOR_COPY)
        TRY(lift_operand(lifter, fault, trail, &address));
    else if (cause->tensor_map.rank)
        TRY(lift_box(lifter, cause, trail, &address));
    if (address)
        address = arrive(&lifter->terms, fault, in, address);
    if (!address || address->kind == TERM_UNTRACED || address->kind == TERM_NUMBER)
        return NULL;
    *root = term_new(&lifter->terms, TERM_LOAD);
    term_attach(*root, address);
    (*root)->space = fault->space ?: cause->space;
    (*root)->known = fault->space || address->known;
    (*root)->value = fault->space ? (int64_t)fault->address : address->value;
    return cause->size ? lift_type(*root, cause->size) : NULL;
}

static struct error *lift_check(struct lifter *lifter, const struct trail *trail,
                                struct term **root)
{
    TRY(lift_all(lifter, &trail->root, 1) ?: lift_move_to(lifter, lifter->replay->target));
    const struct term *condition = lifted(lifter, trail->root.low);
    if (condition->kind != TERM_CHOICE || !condition->count ||
        condition->operands[0].term->kind == TERM_UNTRACED)
        return NULL;
    *root = term_new(&lifter->terms, TERM_CHOICE);
    EACH_OPERAND (reason, condition)
        term_attach(*root, reason->term);
    return NULL;
}

struct error *root_lift(struct lifter *lifter, const struct fault *fault, const struct trail *trail,
                        struct term **root)
{
    *root = NULL;
    const enum action action = fault->diagnosis.cause.action;
    if (action == ACTION_CHECK)
        TRY(lift_check(lifter, trail, root));
    else if (action >= ACTION_LOAD && action <= ACTION_JUMP)
        TRY(lift_access(lifter, fault, trail, root));
    return lifter->terms.failed ? error_no_memory() : NULL;
}
