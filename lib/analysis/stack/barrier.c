#include "analysis/stack/barrier.h"

#include "state/launch.h"

#define NUMBER_MASK 0xf
#define COUNT_MASK 0xfff

/* A register that holds both the number and the count has the count in its high half. */
#define PACKED_COUNT_SHIFT 16

static struct error *guard_holds(const struct place *place, const struct sass_operand *guard,
                                 bool *holds)
{
    struct words predicates;
    *holds = sass_always_holds(guard);
    if (guard->number == SASS_TRUE)
        return NULL;
    TRY(guard->kind == SASS_PREDICATE
            ? row_words(&place->lane, KIND_PREDICATES, &predicates)
            : row_words(&place->warp, KIND_UNIFORM_PREDICATES, &predicates));
    *holds = words_hold(&predicates, guard->number) &&
             (predicates.values[guard->number] != 0) != guard->inverted;
    return NULL;
}

struct error *grid_dependency_blocks(const struct place *place,
                                     const struct sass_instruction *instruction, bool *blocks)
{
    *blocks = false;
    if (instruction->operation != OP_NOP || strcmp(instruction->name, "ACQBULK") != 0)
        return NULL;
    TRY(grid_has_company(place, blocks));
    return *blocks ? guard_holds(place, &instruction->guard, blocks) : NULL;
}

struct error *barrier_blocks(const struct place *place, const struct sass_instruction *previous,
                             bool *blocks)
{
    const bool released = row_has(&place->warp, WARP_BARRIER_SCOPE) &&
                          row_get(&place->warp, WARP_BARRIER_SCOPE) == SCOPE_NONE;
    *blocks = !released && (previous->operation == OP_CLUSTER_WAIT ||
                            (previous->operation == OP_BAR && !sass_has(previous, MOD_ARV)));
    return *blocks ? guard_holds(place, &previous->guard, blocks)
                   : grid_dependency_blocks(place, previous, blocks);
}

static bool operand_value(const struct sass_operand *operand, const struct words *registers,
                          uint32_t *value)
{
    const bool in_register = operand->kind == SASS_REGISTER && operand->number != SASS_ZERO;
    const bool held = in_register && words_hold(registers, operand->number);
    *value = held ? registers->values[operand->number] : (uint32_t)operand->value;
    return held || !in_register;
}

struct error *barrier_read(const struct place *place, const struct sass_instruction *bar,
                           struct barrier_state *state)
{
    const struct sass_operand *operands = bar->inputs;
    const bool packed = operands[0].kind == SASS_REGISTER && operands[1].kind == SASS_REGISTER;
    struct words registers;
    uint32_t number, count;
    TRY(row_words(&place->lane, KIND_REGISTERS, &registers));
    const bool has_number = operand_value(&operands[0], &registers, &number);
    const bool has_count = operand_value(&operands[1], &registers, &count);
    count = count >> (packed ? PACKED_COUNT_SHIFT : 0) & COUNT_MASK;
    *state = (struct barrier_state){has_number, count || !has_count, number & NUMBER_MASK, count};
    return NULL;
}

bool barrier_may_arrive(const struct sass_instruction *instruction, uint64_t number)
{
    return instruction->operation == OP_BAR && (instruction->inputs[0].kind != SASS_IMMEDIATE ||
                                                instruction->inputs[0].value == number);
}
