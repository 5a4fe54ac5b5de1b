/* Emulates a lookahead's loads, stores and atomics. Only the lane's local memory may change. */
#include "analysis/hang/lookahead_operands.h"

#include "replay/arithmetic.h"
#include "state/operands.h"

/* Above these bits, a shared address names a block of the cluster. */
#define SHARED_OFFSET_MASK (WINDOW_BYTES - 1)

struct access {
    const struct sass_instruction *instruction;
    enum address_space space; /* SPACE_NONE if the address is unknown */
    uint64_t address;
    bool is_real; /* the address depends on no stand-in */
};

static struct error *locate(struct lookahead *lane, struct access *access)
{
    const struct sass_access *coded = &access->instruction->access;
    struct lane_operand address;
    TRY(lookahead_get(lane, &access->instruction->inputs[coded->input], &address));
    access->address = address.bits;
    access->is_real = operand_is_real(address);
    if (!address.known)
        return NULL;
    access->space =
        access_space_resolve(coded->space, lane->context->view.windows, &access->address);
    if (access->space != SPACE_GLOBAL)
        access->address &= SHARED_OFFSET_MASK;
    return NULL;
}

/* One word of an operand that is a run of registers. */
static struct sass_operand word_of(const struct sass_operand *operand, unsigned word)
{
    struct sass_operand single = *operand;
    single.number = (uint8_t)min_u64(operand->number + word, SASS_ZERO);
    single.words = 1;
    return single;
}

static struct spill *find_spill(struct lookahead *lane, uint64_t address)
{
    for (size_t i = 0; i < lane->spill_count; i++)
        if (lane->spills[i].address == (address & ~UINT64_C(3)))
            return &lane->spills[i];
    return NULL;
}

/* A store of part of a word leaves all of the word unknown. */
static struct error *store_local(struct lookahead *lane, const struct access *access)
{
    const unsigned size = access->instruction->access.size;
    for (unsigned at = 0; at < size; at += 4) {
        const struct sass_operand source = word_of(&access->instruction->inputs[1], at / 4);
        struct lane_operand value;
        TRY(lookahead_get(lane, &source, &value));
        struct spill *spill = find_spill(lane, access->address + at);
        if (!spill && lane->spill_count == MOST_SPILLS) {
            lane->stopped = true;
            return NULL;
        }
        *(spill ?: &lane->spills[lane->spill_count++]) = (struct spill){
            (uint32_t)(access->address + at) & ~3U,
            {(uint32_t)value.bits, value.sources, value.known && size >= 4, value.word},
        };
    }
    return NULL;
}

static struct error *read_dump(const struct lookahead *lane, const struct access *access,
                               unsigned skipped, unsigned size, struct lane_operand *value)
{
    *value = (struct lane_operand){0};
    if (!access->is_real || (lane->blind && access->space != SPACE_LOCAL))
        return NULL;
    return dump_value_at(&lane->context->view, access->space, access->address + skipped, size,
                         value);
}

/* A word that the dump lacks gets a stand-in, which is kept as if the lane had stored it. */
static struct error *load_local(struct lookahead *lane, const struct access *access,
                                unsigned skipped, unsigned size, struct lane_operand *value)
{
    const uint32_t address = (uint32_t)(access->address + skipped);
    const struct spill *spill = find_spill(lane, address);
    if (!spill) {
        TRY(read_dump(lane, access, skipped, size, value));
        if (value->known || size < 4 || lane->spill_count == MOST_SPILLS)
            return NULL;
        lane->spills[lane->spill_count] = (struct spill){address, lane_stand_in(address)};
        spill = &lane->spills[lane->spill_count++];
    }
    *value = (struct lane_operand){spill->value.bits, spill->value.sources,
                                   spill->value.known && size == 4, spill->value.word};
    return NULL;
}

static struct error *load_word(struct lookahead *lane, const struct access *access,
                               unsigned skipped, unsigned size, struct lane_operand *value)
{
    if (access->space == SPACE_LOCAL)
        return load_local(lane, access, skipped, size, value);
    TRY(read_dump(lane, access, skipped, size, value));
    const struct sass_instruction *instruction = access->instruction;
    if (!value->known && lane->invents_pointers && instruction->operation == OP_LOAD &&
        instruction->access.size == sizeof(uint64_t)) {
        const struct lane_value stand_in = lane_stand_in((uint32_t)(access->address + skipped));
        *value = (struct lane_operand){stand_in.bits, stand_in.sources, true};
    }
    return NULL;
}

/* `sources` is 0 for local memory, and for a read that is not tracked. */
static struct error *load(struct lookahead *lane, const struct access *access, uint32_t sources)
{
    const struct sass_instruction *instruction = access->instruction;
    const unsigned size = instruction->access.size, width = (unsigned)min_u64(size, 4);
    for (size_t i = 1; i < instruction->output_count; i++)
        lookahead_set(lane, &instruction->outputs[i], (struct lane_operand){.sources = sources});
    for (unsigned at = 0; at < min_u64(size, 16); at += 4) {
        struct lane_operand value;
        TRY(load_word(lane, access, at, width, &value));
        value.sources |= sources;
        value.word = sources ? (uint8_t)(1 + at / 4) : value.word;
        if (type_has_sign(instruction->type))
            value.bits = (uint64_t)sign_extend(value.bits, (size_t)8 * width);
        const struct sass_operand destination = word_of(&instruction->outputs[0], at / 4);
        lookahead_set(lane, &destination, value);
    }
    return NULL;
}

static size_t index_of_read(const struct lookahead *lane,
                            const struct sass_instruction *instruction)
{
    size_t index = 0;
    while (index < lane->read_count && lane->reads[index].instruction != instruction)
        index++;
    return index;
}

/*
 * An unrolled loop may have more copies of its load than can be tracked. The first copies in the
 * code are kept, so that the result does not depend on the lane's PC. Returns whether this load is
 * one of the other copies.
 */
static bool is_surplus_copy(struct lookahead *lane, const struct access *access)
{
    const struct sass_instruction *instruction = access->instruction;
    struct lane_read *last = NULL;
    if (instruction->operation != OP_LOAD || index_of_read(lane, instruction) < MOST_READS)
        return false;
    for (struct lane_read *read = lane->reads; read < lane->reads + MOST_READS; read++)
        if (read->space == access->space && read->address == access->address &&
            (!last || read->instruction->address > last->instruction->address))
            last = read;
    if (!last || last->instruction->address < instruction->address)
        return last != NULL;
    *last = (struct lane_read){instruction, access->space, access->address, access->is_real};
    return false;
}

/* Returns NULL if the instruction read another address before: the loop is walking through data. */
static struct lane_read *note_read(struct lookahead *lane, const struct access *access)
{
    const size_t index = index_of_read(lane, access->instruction);
    if (index == MOST_READS)
        return NULL;
    if (index == lane->read_count)
        lane->reads[lane->read_count++] = (struct lane_read){access->instruction, access->space,
                                                             access->address, access->is_real};
    struct lane_read *read = &lane->reads[index];
    /* The first pass had the address in a register; now it is reloaded from lost memory. */
    if (read->is_real && !access->is_real)
        *read = (struct lane_read){access->instruction, access->space, access->address};
    read->done = true;
    return read->space == access->space && read->address == access->address ? read : NULL;
}

static bool keeps_extreme(const struct sass_instruction *instruction, uint64_t old,
                          uint64_t operand)
{
    const size_t bits = 8 * (size_t)instruction->access.size;
    const bool is_less = type_has_sign(instruction->type)
                             ? sign_extend(old, bits) < sign_extend(operand, bits)
                             : old < operand;
    return old == operand || is_less == (instruction->combination == MOD_MIN);
}

/*
 * Whether an atomic would store the value that is there already. If memory is unknown, it is enough
 * that the operation is idempotent, because the looping lane has run it before.
 */
static bool changes_nothing(const struct sass_instruction *instruction, struct lane_operand old,
                            uint64_t operand)
{
    switch (instruction->combination) {
    case MOD_ADD:
    case MOD_XOR:
        return operand == 0;
    case MOD_OR:
        return !old.known || (old.bits | operand) == old.bits;
    case MOD_AND:
        return !old.known || (old.bits & operand) == old.bits;
    case MOD_MIN:
    case MOD_MAX:
        return !old.known || keeps_extreme(instruction, old.bits, operand);
    case MOD_EXCH:
        return !old.known || old.bits == operand;
    default:
        return false;
    }
}

static bool is_invented(struct lane_operand value)
{
    return value.sources & SOURCE_STAND_IN && value.sources & (SOURCE_CLOCK - 1);
}

static struct error *check_atomic(struct lookahead *lane, const struct access *access,
                                  struct lane_read *read)
{
    const struct sass_instruction *instruction = access->instruction;
    struct lane_operand old, a, b;
    TRY(read_dump(lane, access, 0, instruction->access.size, &old));
    TRY(lookahead_get(lane, &instruction->inputs[1], &a));
    TRY(lookahead_get(lane, &instruction->inputs[2], &b));
    const bool idle = instruction->combination == MOD_CAS
                          ? !old.known || old.bits != a.bits || a.bits == b.bits
                          : changes_nothing(instruction, old, a.bits);
    lane->stopped = !idle || !a.known || !b.known ||
                    (lane->invents_pointers && (is_invented(a) || is_invented(b)));
    read->context = hash128_chain_number(map_key(read->context, a.bits), b.bits).low;
    return NULL;
}

struct error *lookahead_access(struct lookahead *lane, const struct sass_instruction *instruction)
{
    struct access access = {instruction};
    TRY(locate(lane, &access));
    const enum sass_operation operation = instruction->operation;
    if (access.space == SPACE_LOCAL && operation != OP_ATOMIC)
        return operation == OP_STORE ? store_local(lane, &access) : load(lane, &access, 0);
    if (is_surplus_copy(lane, &access))
        return load(lane, &access, 0);

    lane->met_unknown_address = !access.space && operation != OP_STORE;
    struct lane_read *read =
        access.space && operation != OP_STORE ? note_read(lane, &access) : NULL;
    lane->stopped = !read;
    if (!read)
        return NULL;
    const uint32_t sources = 1U << (read - lane->reads);
    if (operation == OP_MBARRIER_TEST) {
        lookahead_set(lane, &instruction->outputs[0], (struct lane_operand){0, sources, true});
        return NULL;
    }
    /* LDGMC combines what several GPUs hold, and has no operand to store. */
    if (operation == OP_ATOMIC && instruction->inputs[1].kind != SASS_ABSENT)
        TRY(check_atomic(lane, &access, read));
    return load(lane, &access, sources);
}
