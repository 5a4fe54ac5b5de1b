#include "diff/chunk.h"

static bool may_be_drivers(const struct comparison *comparison, const struct chunk_pair *pair)
{
    return region_driver_use(comparison, A, pair->index) ||
           comparison->sides[A].driver_memory.regions[pair->index].evidence == EVIDENCE_BANK;
}

struct chunk_side {
    struct chunk_pair *pair;
    uint64_t address; /* of the chunk, in that side's dump */
};

static void make_equal(void *context, struct span span)
{
    const struct chunk_side *side = context;
    const uint64_t at = span.start - side->address;
    memcpy(side->pair->data[B] + at, side->pair->data[A] + at, span_size(span));
}

/* Makes B equal to A wherever one side has a buffer that was compared by name. */
static void hide_buffers(const struct comparison *comparison, struct chunk_pair *pair, size_t side)
{
    const uint64_t start = pair->regions[side]->address + pair->offset;
    buffer_pairs_each_stretch(&comparison->buffer_pairs, side,
                              (struct span){start, start + pair->size}, make_equal,
                              &(struct chunk_side){pair, start});
}

struct error *chunk_read(const struct comparison *comparison, struct chunk_pair *pair)
{
    const size_t blocks = chunk_block_count(pair);
    for (size_t side = A; side < SIDES; side++) {
        TRY(source_read(comparison->sides[side].dump->source,
                        pair->regions[side]->bytes.offset + pair->offset, pair->data[side],
                        pair->size));
        memset(pair->data[side] + pair->size, 0, blocks * BLOCK_SIZE - pair->size);
    }
    hide_buffers(comparison, pair, A);
    hide_buffers(comparison, pair, B);
    const bool drivers = may_be_drivers(comparison, pair);
    const struct upper_halves pointers = relocation_range(comparison);
    for (size_t i = 0; i < blocks; i++) {
        const uint8_t *a = pair->data[A] + i * BLOCK_SIZE, *b = pair->data[B] + i * BLOCK_SIZE;
        const bool differs = memcmp(a, b, BLOCK_SIZE) != 0;
        pair->blocks[i] = (struct block_result){
            .differs = differs,
            .may_hold_noise = differs && (drivers || may_hold_pointer(a, BLOCK_SIZE, pointers)),
        };
    }
    return NULL;
}

/* In the driver's regions, what a variable of the program covers is still the program's. */
static struct error *is_drivers_word(struct comparison *comparison, const struct chunk_pair *pair,
                                     uint64_t offset, uint64_t changed_bits, bool *drivers)
{
    const struct side *sides = comparison->sides;
    *drivers = region_driver_use(comparison, A, pair->index) ||
               driver_memory_in_bank(&sides[A].driver_memory, pair->regions[A]->address + offset);
    for (; *drivers && changed_bits; changed_bits >>= 8, offset++) {
        for (size_t i = A; *drivers && (uint8_t)changed_bits && i < SIDES; i++) {
            const struct variable *variable;
            TRY(program_variable_at(sides[i].program, pair->regions[i]->address + offset,
                                    &variable));
            *drivers = !variable;
        }
    }
    return NULL;
}

static struct error *classify_word(struct comparison *comparison, struct chunk_pair *pair,
                                   size_t at)
{
    const uint64_t a = load_u64(pair->data[A] + at), b = load_u64(pair->data[B] + at);
    bool drivers = false, relocated = false;
    if (a != b)
        TRY(is_drivers_word(comparison, pair, pair->offset + at, a ^ b, &drivers));
    if (a != b && !drivers)
        TRY(words_relocated(comparison, a, b, &relocated));
    const enum noise noise = drivers ? NOISE_DRIVER : relocated ? NOISE_RELOCATION : NOISE_NONE;
    pair->noise[at / WORD_SIZE] = (uint8_t)noise;
    comparison->totals->noise[noise] += noise != NOISE_NONE;
    return NULL;
}

struct error *chunk_find_noise(struct comparison *comparison, struct chunk_pair *pair)
{
    for (size_t i = 0; i < chunk_block_count(pair); i++)
        if (pair->blocks[i].may_hold_noise)
            for (size_t at = i * BLOCK_SIZE; at < (i + 1) * BLOCK_SIZE; at += WORD_SIZE)
                TRY(classify_word(comparison, pair, at));
    return NULL;
}

/* Returns a block's bytes with its noise zeroed. If that needs a copy, it is made in `spare`. */
static const uint8_t *without_noise(const struct chunk_pair *pair, size_t side, size_t block,
                                    uint8_t spare[BLOCK_SIZE])
{
    const size_t start = block * BLOCK_SIZE;
    if (!pair->blocks[block].may_hold_noise)
        return pair->data[side] + start;
    memcpy(spare, pair->data[side] + start, BLOCK_SIZE);
    for (size_t at = 0; at < BLOCK_SIZE; at += WORD_SIZE)
        if (pair->noise[(start + at) / WORD_SIZE])
            store_u64(spare + at, 0);
    return spare;
}

static void tally_block(const struct diff_request *request, struct chunk_pair *pair, size_t index)
{
    uint8_t spare[SIDES][BLOCK_SIZE];
    const uint8_t *a = without_noise(pair, A, index, spare[A]),
                  *b = without_noise(pair, B, index, spare[B]);
    struct block_result *result = &pair->blocks[index];
    result->type = request->type;
    result->sure = true;
    if (!request->type) {
        const struct type_guess guess = type_guess_of(a, b);
        result->type = guess.type;
        result->sure = guess.sure;
    }
    const uint64_t offset = pair->offset + index * BLOCK_SIZE;
    const size_t size = min_u64(BLOCK_SIZE, pair->size - index * BLOCK_SIZE);
    const size_t count = size / result->type->size, whole = count * result->type->size;
    const struct typed_block elements = {result->type, result->sure, a, b, offset, count};
    result->changed = tally_add(&pair->tally, &elements, request->tolerance);
    if (whole == size)
        return;
    /* What is left of a region after its last whole element counts as bytes. */
    const struct typed_block bytes = {&element_x8, false,          a + whole,
                                      b + whole,   offset + whole, size - whole};
    result->changed |= tally_add(&pair->tally, &bytes, request->tolerance);
}

void chunk_tally(const struct comparison *comparison, struct chunk_pair *pair)
{
    pair->tally = (struct tally){0};
    for (size_t i = 0; i < chunk_block_count(pair); i++)
        if (pair->blocks[i].differs)
            tally_block(comparison->request, pair, i);
}
