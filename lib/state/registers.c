#include "state/registers.h"

struct error *registers_read(const struct place *place, struct registers *registers)
{
    TRY(row_words(&place->lane, KIND_REGISTERS, &registers->general));
    TRY(row_words(&place->lane, KIND_PREDICATES, &registers->predicates));
    TRY(row_words(&place->warp, KIND_UNIFORM_REGISTERS, &registers->uniform));
    return row_words(&place->warp, KIND_UNIFORM_PREDICATES, &registers->uniform_predicates);
}

bool registers_pair(const struct words *set, uint32_t number, uint64_t *value)
{
    const bool held = words_hold(set, number) && words_hold(set, (size_t)number + 1);
    *value = held ? (uint64_t)set->values[number + 1] << 32 | set->values[number] : 0;
    return held;
}
