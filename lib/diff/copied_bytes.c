#include "diff/copied_bytes.h"

#define WORD 4
#define TABLE_OF_AND 0xc0
#define FURTHEST_MASK 16 /* in instructions after the load */

void copied_bytes_release(struct copied_bytes *copies)
{
    map_release(&copies->used);
    free(copies->stacked.items);
    map_release(&copies->is_stacked);
    map_release(&copies->is_loaded);
}

/* Returns the origin of byte number `byte` of an operand, which may span registers; 0 for none. */
static uint16_t origin_in(const struct register_marks *marks, const struct sass_operand *operand,
                          size_t byte)
{
    const size_t number = operand->number + byte / WORD;
    const bool general = operand->kind == SASS_REGISTER || operand->kind == SASS_ADDRESS ||
                         operand->kind == SASS_CONSTANT;
    return general && number < SASS_ZERO ? marks->origins[number][byte % WORD] : 0;
}

static struct error *note_use(struct copied_bytes *copies, const struct register_marks *marks,
                              const struct sass_operand *operand)
{
    const size_t words = operand->kind == SASS_CONSTANT ? 1 : operand->words;
    for (size_t byte = 0; byte < WORD * words; byte++)
        if (origin_in(marks, operand, byte))
            TRY(map_put(&copies->used, map_key(origin_in(marks, operand, byte), 0), 0));
    return NULL;
}

/* An undecoded instruction, or a function outside the module, may read any register. */
static struct error *note_unknown_uses(struct copied_bytes *copies,
                                       const struct register_marks *marks,
                                       const struct sass_instruction *in)
{
    const uint8_t fields[] = {(uint8_t)(in->bits[0] >> 24), (uint8_t)(in->bits[0] >> 32),
                              (uint8_t)in->bits[1]};
    if (in->known == SASS_FULL) {
        copies->by_unknown_address = BYTE_READ;
        return note_use(copies, marks, &(struct sass_operand){SASS_REGISTER, 0, SASS_ZERO});
    }
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        TRY(note_use(copies, marks, &(struct sass_operand){SASS_REGISTER, fields[i], 2}));
    return NULL;
}

static struct error *note_store(struct copied_bytes *copies, const struct register_marks *marks,
                                const struct access *access)
{
    for (size_t byte = 0; byte < access->size; byte++) {
        const struct stacked_byte stacked = {
            pair_bits(access->address) + byte,
            origin_in(marks, &access->instruction->inputs[1], byte)};
        const struct hash128 key = map_key(stacked.address, stacked.origin);
        if (stacked.origin && !map_has(&copies->is_stacked, key))
            TRY(map_put(&copies->is_stacked, key, 0) ?: VECTOR_PUSH(&copies->stacked, stacked));
    }
    return NULL;
}

/*
 * A load from an unknown address may read any byte of the stack. A wide load counts only as a
 * possible read, because it far more often reads an array of numbers than one-byte members.
 */
static struct error *note_load(struct copied_bytes *copies, const struct access *access)
{
    const enum byte_use use = access->size == 1 ? BYTE_READ : BYTE_MAYBE_READ;
    if (!pair_is_known(access->address) && copies->by_unknown_address < use)
        copies->by_unknown_address = use;
    for (size_t byte = 0; pair_is_known(access->address) && byte < access->size; byte++)
        TRY(map_put(&copies->is_loaded, map_key(pair_bits(access->address) + byte, 0), 0));
    return NULL;
}

/* `*stacks` tells whether the instruction only puts its value on the stack. */
static struct error *note_access(struct copied_bytes *copies, const struct step *step,
                                 const struct register_marks *marks, bool *stacks)
{
    const struct sass_instruction *in = step->instruction;
    if (in->access.space != SASS_LOCAL && in->access.space != SASS_GENERIC)
        return NULL;
    const struct access access = step_access(step, 0);
    if (access.space != SPACE_LOCAL && access.space != SPACE_NONE)
        return NULL;
    if (in->operation != OP_STORE)
        return note_load(copies, &access);
    *stacks = pair_is_known(access.address) && access.size <= 4 * WORD;
    return *stacks ? note_store(copies, marks, &access) : NULL;
}

/*
 * Returns whether the instruction only moves or permutes bytes. If so, `origins` gets the origin of
 * each byte of its result.
 */
static bool moves_bytes(const struct sass_instruction *in, const struct register_marks *marks,
                        uint16_t origins[WORD])
{
    const bool permutes = in->operation == OP_PRMT && in->inputs[1].kind == SASS_IMMEDIATE &&
                          !(in->inputs[1].value & 0x8888);
    if ((!permutes && in->operation != OP_MOV) || in->outputs[0].kind != SASS_REGISTER ||
        in->outputs[0].words != 1 || in->inputs[0].kind == SASS_CONSTANT ||
        in->inputs[2].kind == SASS_CONSTANT)
        return false;
    for (size_t byte = 0; byte < WORD; byte++) {
        const size_t choice = permutes ? in->inputs[1].value >> 4 * byte & 7 : byte;
        origins[byte] = origin_in(marks, &in->inputs[choice < WORD ? 0 : 2], choice % WORD);
    }
    return true;
}

static void set_outputs(const struct step *step, struct register_marks *marks,
                        const uint16_t origins[WORD])
{
    const struct sass_instruction *in = step->instruction;
    const bool may_keep_old = !value_is_known(step->warp->guards[0]);
    for (const struct sass_operand *out = in->outputs; out < in->outputs + in->output_count;
         out++) {
        const size_t end =
            out->kind == SASS_REGISTER ? min_u64((uint64_t)out->number + out->words, SASS_ZERO) : 0;
        for (size_t number = out->number; number < end; number++)
            for (size_t byte = 0; byte < WORD; byte++)
                marks->origins[number][byte] =
                    origins_join(origins[byte], may_keep_old ? marks->origins[number][byte] : 0);
    }
}

struct error *copied_bytes_note(struct copied_bytes *copies, const struct step *step,
                                struct register_marks *marks, uint16_t origin)
{
    const struct sass_instruction *in = step->instruction;
    uint16_t origins[WORD] = {origin};
    bool stacks = false;
    if (in->known != SASS_FULL || (in->flow == SASS_CALL && !in->target))
        TRY(note_unknown_uses(copies, marks, in));
    TRY(note_access(copies, step, marks, &stacks));
    if (!moves_bytes(in, marks, origins))
        for (size_t i = 0; i < (stacks ? 1 : in->input_count); i++)
            TRY(note_use(copies, marks, &in->inputs[i]));
    set_outputs(step, marks, origins);
    return NULL;
}

void copied_bytes_judge(const struct copied_bytes *copies, uint8_t *uses, size_t size)
{
    bool all = map_has(&copies->used, map_key(SEVERAL_ORIGINS, 0));
    for (size_t at = 0; at < size; at++)
        uses[at] = map_has(&copies->used, map_key(at + 1, 0)) ? BYTE_READ : BYTE_UNREAD;
    VECTOR_EACH (stacked, &copies->stacked) {
        const bool loaded = map_has(&copies->is_loaded, map_key(stacked->address, 0));
        const size_t at = stacked->origin - 1U;
        all |= stacked->origin == SEVERAL_ORIGINS;
        if (at < size)
            uses[at] = (uint8_t)max_u64(uses[at], loaded ? BYTE_READ : copies->by_unknown_address);
    }
    if (all)
        memset(uses, BYTE_READ, size);
}

static bool overlaps(const struct sass_operand *operand, const struct sass_operand *target)
{
    if (operand->kind == SASS_CONSTANT)
        return target->number ==
               (target->kind == SASS_UNIFORM ? operand->uniform : operand->number);
    return operand->kind == target->kind &&
           (unsigned)(target->number - operand->number) < operand->words;
}

static bool mentions(const struct sass_instruction *in, const struct sass_operand *target)
{
    bool found = false;
    for (size_t i = 0; i < in->input_count; i++)
        found |= overlaps(&in->inputs[i], target);
    for (size_t i = 0; i < in->output_count; i++)
        found |= overlaps(&in->outputs[i], target);
    return found;
}

struct error *load_narrow_to_mask(struct disassembly *code, const struct sass_instruction *load,
                                  unsigned *size)
{
    const struct sass_operand *target = &load->outputs[0];
    for (size_t i = 1; load->operation == OP_LDC && *size == WORD && i <= FURTHEST_MASK; i++) {
        const struct sass_instruction *in;
        TRY(disassembly_instruction(code, load->address + i * SASS_SIZE, &in));
        if (!in || in->known != SASS_FULL || in->flow != SASS_NEXT ||
            (in->access.kind && in->operation != OP_LDC))
            return NULL;
        if (!mentions(in, target))
            continue;
        const bool masks = in->operation == OP_LOP3 && in->inputs[3].value == TABLE_OF_AND &&
                           sass_always_holds(&in->guard) && in->inputs[1].kind == SASS_IMMEDIATE &&
                           overlaps(&in->inputs[0], target) && overlaps(&in->outputs[0], target);
        if (masks && in->inputs[1].value <= UINT16_MAX)
            *size = in->inputs[1].value <= UINT8_MAX ? 1 : 2;
        return NULL;
    }
    return NULL;
}
