#include "analysis/cause/value_source.h"

#include "analysis/cause/thresholds.h"
#include "state/banks.h"
#include "state/param_path.h"

/*
 * This is added to a value to see whether an address moves with it. It changes both words, and
 * keeps the alignment.
 */
#define TRIAL_STEP (GIB(4) + MIB(2))

static bool is_read(const struct node *node)
{
    return node->kind == NODE_CONSTANT || node->kind == NODE_LOADED;
}

static bool may_start_a_pair(const struct graph *graph, const struct node *node)
{
    uint64_t address;
    if (node->kind == NODE_CONSTANT)
        return node->offset % 8 == 0;
    return node->size == 4 &&
           (node_address(graph, node, &address) ? address : node->skipped) % 8 == 0;
}

static bool compares_wide_numbers(const struct slice *slice)
{
    VECTOR_EACH (node, &slice->nodes) {
        const struct sass_instruction *in = (*node)->instruction;
        if ((*node)->kind == NODE_COMPUTED && in->operation == OP_ISETP &&
            (sass_has(in, MOD_EX) || in->inputs[0].words == 2))
            return true;
    }
    return false;
}

static bool is_read_as_double(const struct slice *slice, struct read_value read)
{
    VECTOR_EACH (node, &slice->nodes) {
        const struct sass_instruction *in = (*node)->instruction;
        if ((*node)->kind != NODE_COMPUTED || !arithmetic_is_real(in) || in->inputs[0].words != 2)
            continue;
        for (size_t i = 0; i + 1 < (*node)->operand_count; i += 2)
            if (node_operand(slice->graph, *node, i).origin == read.low->value.origin &&
                node_operand(slice->graph, *node, i + 1).origin == read.high->value.origin)
                return true;
    }
    return false;
}

/*
 * Whether two adjacent words form one 64-bit number. In an address, they do if the high word moves
 * the address only by multiples of 2^32. The trial keeps the number's sign, which the code may
 * test.
 */
static bool is_one_number(const struct slice *slice, struct read_value read)
{
    if (is_read_as_double(slice, read))
        return true;
    if (slice->is_condition)
        return compares_wide_numbers(slice);
    const struct trial other = {.high = read.high,
                                .bits = (read.high->value.bits ^ UINT64_C(1)) << 32};
    return !(uint32_t)(slice_try(slice, other) - slice_try(slice, (struct trial){0}));
}

/*
 * Whether the node is a word of the value `read`. If it is the value's missing word, it is added to
 * `read`.
 */
static bool joins(const struct slice *slice, struct read_value *read, const struct node *node)
{
    const struct graph *graph = slice->graph;
    if (nodes_read_alike(graph, read->low, node, 0) ||
        (read->high && nodes_read_alike(graph, read->high, node, 0)))
        return true;
    const struct read_value pair = nodes_read_alike(graph, node, read->low, 4)
                                       ? (struct read_value){node, read->low}
                                       : (struct read_value){read->low, node};
    if (read->high || !nodes_read_alike(graph, pair.low, pair.high, 4) ||
        !may_start_a_pair(graph, pair.low) || !is_one_number(slice, pair))
        return false;
    *read = pair;
    return true;
}

size_t slice_read_values(const struct slice *slice, struct read_value reads[MOST_SOURCES])
{
    size_t count = 0;
    for (size_t i = slice->partial ? 0 : slice->nodes.count; i--;) {
        const struct node *node = slice->nodes.items[i];
        size_t at = 0;
        while (is_read(node) && at < count && !joins(slice, &reads[at], node))
            at++;
        if (is_read(node) && at == count && count < MOST_SOURCES)
            reads[count++] = (struct read_value){node};
    }
    return count;
}

bool read_value_is_known(struct read_value read)
{
    return value_is_known(read.low->value) && (!read.high || value_is_known(read.high->value));
}

int64_t read_value_number(struct read_value read)
{
    return read.high ? (int64_t)pair_bits((struct value_pair){read.low->value, read.high->value})
                     : sign_extend(read.low->value.bits, 32);
}

uint64_t read_value_try(const struct slice *slice, struct read_value read, uint64_t value)
{
    return slice_try(slice, (struct trial){read.low, read.high, value});
}

bool read_value_moves_address(const struct slice *slice, struct read_value read)
{
    for (int way = 0; way < 2 && read.high; way++) {
        const struct trial moved = {read.low, read.high,
                                    (uint64_t)read_value_number(read) + TRIAL_STEP, way};
        if (slice_try(slice, moved) - slice_try(slice, (struct trial){.unknown_conditions = way}) !=
            TRIAL_STEP)
            return false;
    }
    return read.high;
}

enum resemblance {
    LIKE_A_NUMBER,
    LIKE_AN_ADDRESS,
    LIKE_A_MAPPING,
};

static enum resemblance resemblance_of(const struct replay *replay, uint64_t word)
{
    if (dump_region_at(replay->view.dump, word) ||
        (word >= GIB(4) && word - replay->target + MAPPING_SPREAD < 2 * MAPPING_SPREAD))
        return LIKE_A_MAPPING;
    return address_is_plausible(word, address_limit(&replay->view.place.context, replay->target))
               ? LIKE_AN_ADDRESS
               : LIKE_A_NUMBER;
}

/* Before the parameters, bank 0 has the addresses of windows and of the bank itself. */
static bool is_driver_constant(const struct replay *replay, const struct node *node)
{
    return node->kind == NODE_CONSTANT && !node->bank &&
           node->offset < row_get(&replay->view.place.grid, GRID_PARAMS_OFFSET);
}

static struct read_value find_pointer(const struct replay *replay, const struct slice *slice)
{
    struct read_value reads[MOST_SOURCES], best = {0};
    enum resemblance resemblance = LIKE_A_NUMBER;
    size_t equals = 0;
    for (size_t i = slice_read_values(slice, reads); i--;) {
        const enum resemblance own =
            read_value_is_known(reads[i])
                ? resemblance_of(replay, (uint64_t)read_value_number(reads[i]))
                : LIKE_A_NUMBER;
        if (own < resemblance || is_driver_constant(replay, reads[i].low) ||
            !read_value_moves_address(slice, reads[i]))
            continue;
        equals = own == resemblance ? equals + 1 : 1;
        resemblance = own;
        best = reads[i];
    }
    /* An opaque value may be the real pointer, unless the one found looks like an address. */
    if (equals != 1 || !read_value_is_known(best) ||
        (resemblance == LIKE_A_NUMBER && slice_has(slice, NODE_OPAQUE)))
        return (struct read_value){0};
    const uint64_t address =
        pair_is_known(slice->root) ? pair_bits(slice->root) : slice_try(slice, (struct trial){0});
    const uint64_t rest = address - (uint64_t)read_value_number(best);
    return resemblance_of(replay, rest) == LIKE_A_MAPPING && resemblance < LIKE_A_MAPPING
               ? (struct read_value){0}
               : best;
}

static struct short_text variable_at(const struct replay *replay, uint64_t address)
{
    VECTOR_EACH (symbol, &replay->code.module->symbols.variables)
        if (symbol->address == address && symbol->space == SYMBOL_GLOBAL &&
            strlen(symbol->name) < sizeof(struct short_text) / 2)
            return short_printf("%s", symbol->name);
    return short_printf("0x%" PRIx64, address);
}

struct error *source_of_constant(struct replay *replay, unsigned bank, uint64_t offset,
                                 struct cause_base *base)
{
    const uint64_t start = row_get(&replay->view.place.grid, GRID_PARAMS_OFFSET);
    if (bank == BANK_OF_ADDRESSES)
        base->location = variable_at(replay, base->value);
    else if (!bank && offset >= start)
        TRY(param_path_of(&replay->view, offset - start, &base->location));
    if (base->location.text[0])
        return NULL;
    base->location = short_printf("const:%u:0x%" PRIx64, bank, offset);
    base->loaded = true;
    return NULL;
}

static struct short_text place_of(enum address_space space, uint64_t address)
{
    return short_printf("%s0x%" PRIx64, space == SPACE_SHARED ? "shared:" : "", address);
}

struct error *source_of_address(struct replay *replay, const struct slice *address,
                                struct cause_base *base, struct read_value *read)
{
    uint64_t from;
    *read = find_pointer(replay, address);
    *base = (struct cause_base){0};
    if (!read->low)
        return NULL;
    *base = (struct cause_base){true, (uint64_t)read_value_number(*read)};
    if (read->low->kind == NODE_CONSTANT)
        return source_of_constant(replay, read->low->bank, read->low->offset, base);
    base->loaded = read->low->space && node_address(address->graph, read->low, &from);
    if (base->loaded)
        base->location = place_of(read->low->space, from);
    return NULL;
}

static struct error *base_of_load(struct replay *replay, const struct node *load,
                                  struct cause_base *base)
{
    SCOPED(slice_release) struct slice slice = {0};
    struct read_value pointer;
    TRY(slice_of(&replay->warp.graph, node_address_operands(&replay->warp.graph, load), &slice));
    return source_of_address(replay, &slice, base, &pointer);
}

struct error *source_of_table(struct replay *replay, struct read_value read,
                              struct short_text *table)
{
    struct cause_base base;
    TRY(base_of_load(replay, read.low, &base));
    *table = base.loaded ? (struct short_text){0} : base.location;
    return NULL;
}

struct error *source_of_load(struct replay *replay, struct read_value read,
                             struct cause_input *input, bool *placed)
{
    const struct node *load = read.low;
    *input = (struct cause_input){.space = load->space,
                                  .size = read.high ? 8 : load->size,
                                  .known = read_value_is_known(read),
                                  .value = read_value_number(read)};
    *placed = load->kind == NODE_LOADED && load->space &&
              node_address(&replay->warp.graph, load, &input->address);
    if (!*placed)
        return NULL;
    input->location = place_of(input->space, input->address);
    struct cause_base base;
    TRY(base_of_load(replay, load, &base));
    input->pointer = input->space == SPACE_GLOBAL ? base.value : 0;
    if (!base.location.text[0] || base.loaded || input->address < base.value ||
        input->space != SPACE_GLOBAL)
        return NULL;
    const struct short_text relative =
        short_printf("%s+%" PRIu64, base.location.text, input->address - base.value);
    if (strlen(relative.text) + 1 < sizeof relative.text)
        input->location = input->address == base.value ? base.location : relative;
    return NULL;
}
