#include "diff/param_reads.h"

#include "diff/copied_bytes.h"
#include "state/banks.h"

#define MOST_BLOCKS_FOLLOWED 1024
#define TENSOR_MAP_SIZE 128
#define TILED_MAP_SIZE 64 /* the driver does not write the rest of a tiled tensor map */
#define FIRST_ARGUMENT_REGISTER 4
#define ARGUMENT_REGISTERS 12

/* These minimum sizes tell an array of characters from a few flags that happen to be printable. */
#define SHORTEST_TEXT_ARRAY 32
#define SHORTEST_TEXT 8

/* How a byte of the parameters is read. Each byte has a set of these flags. */
enum read_flag {
    READ_MAYBE = 1,
    READ_ALONE = 2, /* by a load of one byte */
    READ_WIDE = 4,
    READ_IF_USED = 8, /* a byte alone, which may be padding on its way to the stack */
};

/* A marked register may hold a pointer into the parameters, as __grid_constant__ gives. */
struct read_finder {
    struct replay *replay;
    const struct params *params;
    struct bank0_layout layout;
    uint64_t start;        /* of the parameters in bank 0 */
    uint64_t bank_address; /* 0 if unknown */
    struct buffer flags;
    struct copied_bytes *copies; /* NULL unless paths are being followed */
    bool vague;                  /* some read had an unknown address */
};

static void flag_bytes(struct read_finder *finder, uint64_t bank_offset, uint64_t size,
                       enum read_flag flag)
{
    const uint64_t at = bank_offset - finder->start;
    for (uint64_t i = 0; i < size; i++)
        if (at + i < finder->flags.size)
            finder->flags.data[at + i] |= (uint8_t)flag;
}

static void flag_read(struct read_finder *finder, uint64_t bank_offset, uint64_t size)
{
    flag_bytes(finder, bank_offset, size, size == 1 ? READ_ALONE : READ_WIDE);
}

static void flag_everything(struct read_finder *finder)
{
    finder->vague = true;
    flag_bytes(finder, finder->start, finder->flags.size, READ_MAYBE);
}

/* We assume that an index stays within the parameter that the instruction's base offset is in. */
static void flag_unknown_index(struct read_finder *finder, uint64_t bank_offset)
{
    VECTOR_EACH (param, &finder->params->list) {
        if (param->size > sizeof(uint64_t) &&
            bank_offset - finder->start - param->offset < param->size) {
            finder->vague = true;
            flag_bytes(finder, finder->start + param->offset, param->size, READ_MAYBE);
            return;
        }
    }
    flag_everything(finder);
}

/* Returns whether the constant is the address of the parameters or of their bank. */
static bool note_constant(struct read_finder *finder, const struct step *step,
                          const struct sass_operand *operand, unsigned size, uint16_t *origin)
{
    const struct sass_instruction *in = step->instruction;
    const struct value offset = warp_address(step->warp, 0, operand).low;
    const uint64_t at = offset.bits - finder->start;
    if (!value_is_known(offset)) {
        flag_unknown_index(finder, operand->value);
    } else if (finder->copies && in->access.size == 1 && !in->uniform && !type_has_sign(in->type) &&
               at < SEVERAL_ORIGINS - 1) {
        flag_bytes(finder, offset.bits, 1, READ_IF_USED);
        *origin = (uint16_t)(at + 1);
    } else {
        flag_read(finder, offset.bits, size);
    }
    const uint32_t pair = offset.bits & ~UINT32_C(4);
    return pair && (pair == finder->layout.params_address || pair == finder->layout.bank_address);
}

/* The decoder leaves out the inputs of rare instructions, but all encode a constant alike. */
static void note_undecoded(struct read_finder *finder, const struct sass_instruction *in)
{
    const uint64_t form = in->bits[0] >> 9 & 7, bank = in->bits[0] >> 54 & 31;
    const uint64_t offset = (in->bits[0] >> 40 & 0x3fff) * 4;
    if ((form != 3 && form != 5) || bank)
        return;
    flag_read(finder, offset, 4);
    flag_bytes(finder, offset, offset % 8 ? 4 : 8, READ_MAYBE);
}

static bool any_marked(const bool *marks, unsigned first, unsigned words)
{
    return first < SASS_ZERO && memchr(marks + first, true, min_u64(words, SASS_ZERO - first));
}

static bool is_marked(const struct register_marks *marks, const struct sass_operand *operand)
{
    if (operand->kind == SASS_UNIFORM)
        return any_marked(marks->uniform, operand->number, operand->words);
    if (operand->kind != SASS_REGISTER && operand->kind != SASS_ADDRESS)
        return false;
    return any_marked(marks->general, operand->number, operand->words) ||
           (operand->kind == SASS_ADDRESS &&
            any_marked(marks->uniform, operand->uniform, operand->uniform_words));
}

static void note_access(struct read_finder *finder, const struct step *step,
                        const struct sass_operand *operand)
{
    const struct sass_instruction *in = step->instruction;
    const struct value_pair address = warp_address(step->warp, 0, operand);
    const uint64_t offset = pair_bits(address) - finder->bank_address;
    /*
     * A predicated write leaves a register's old mark in place, so skip the accesses that cannot be
     * reads of the parameters.
     */
    if (in->operation == OP_TENSOR_CONTROL || in->access.kind == SASS_PREFETCH ||
        in->access.space == SASS_SHARED || in->access.space == SASS_LOCAL ||
        operand != &in->inputs[in->access.input])
        return;
    if (!pair_is_known(address) || !finder->bank_address || in->operation == OP_BULK_COPY)
        flag_everything(finder);
    else if (in->operation == OP_TENSOR_COPY)
        flag_read(finder, offset, sass_has(in, MOD_IM2COL) ? TENSOR_MAP_SIZE : TILED_MAP_SIZE);
    else
        flag_read(finder, offset, in->access.size);
}

static void mark_outputs(const struct step *step, struct register_marks *marks, bool marked)
{
    const struct sass_instruction *in = step->instruction;
    const bool may_keep_old = !value_is_known(step->warp->guards[0]);
    for (const struct sass_operand *out = in->outputs; out < in->outputs + in->output_count;
         out++) {
        bool *set = out->kind == SASS_UNIFORM ? marks->uniform : marks->general;
        if (out->kind == SASS_REGISTER || out->kind == SASS_UNIFORM)
            for (size_t i = out->number; i < min_u64((uint64_t)out->number + out->words, SASS_ZERO);
                 i++)
                set[i] = marked || (may_keep_old && set[i]);
    }
}

static struct error *note_instruction(void *context, const struct step *step,
                                      struct register_marks *marks)
{
    struct read_finder *finder = context;
    const struct sass_instruction *in = step->instruction;
    bool has_pointer = false;
    uint16_t origin = 0;
    if (in->known != SASS_FULL)
        note_undecoded(finder, in);
    for (const struct sass_operand *input = in->inputs; input < in->inputs + in->input_count;
         input++) {
        if (input->kind == SASS_CONSTANT && !input->bank) {
            unsigned size = in->operation == OP_LDC ? in->access.size : 4U * operand_words(input);
            TRY(load_narrow_to_mask(&finder->replay->code, in, &size));
            has_pointer |= note_constant(finder, step, input, size, &origin);
        } else if (input->kind == SASS_ADDRESS && is_marked(marks, input)) {
            note_access(finder, step, input);
        } else {
            has_pointer |= is_marked(marks, input);
        }
    }
    /* A pointer that is stored, or given to a function that we cannot enter, may lead anywhere. */
    if ((has_pointer && (in->operation == OP_STORE || in->operation == OP_ATOMIC)) ||
        (in->flow == SASS_CALL && !in->target &&
         any_marked(marks->general, FIRST_ARGUMENT_REGISTER, ARGUMENT_REGISTERS)))
        flag_everything(finder);
    mark_outputs(step, marks, has_pointer);
    return finder->copies ? copied_bytes_note(finder->copies, step, marks, origin) : NULL;
}

/* If the paths through the kernel cannot be followed, assume that every instruction runs. */
static struct error *note_all_instructions(struct read_finder *finder)
{
    struct replay *replay = finder->replay;
    struct listing *listing;
    TRY(disassembly_listing(&replay->code, replay->kernel->address, &listing));
    if (!listing)
        flag_everything(finder);
    warp_reset(&replay->warp, lane_bit(0));
    for (size_t i = 0; listing && i < listing->count; i++) {
        const struct sass_instruction *in;
        struct register_marks marks = {0};
        struct step step;
        TRY(listing_instruction(listing, listing->address + i * SASS_SIZE, &in));
        step_prepare(&step, &replay->warp, in, lane_bit(0));
        TRY(note_instruction(finder, &step, &marks));
        if (any_marked(marks.general, 0, SASS_ZERO) || any_marked(marks.uniform, 0, SASS_ZERO))
            flag_everything(finder);
    }
    return NULL;
}

static struct error *settle_copied_bytes(struct read_finder *finder,
                                         const struct copied_bytes *copies)
{
    static const uint8_t flags[] = {[BYTE_MAYBE_READ] = READ_MAYBE, [BYTE_READ] = READ_ALONE};
    OWNED(free) uint8_t *uses = NULL;
    TRY(ALLOC(&uses, finder->flags.size));
    copied_bytes_judge(copies, uses, finder->flags.size);
    for (size_t at = 0; at < finder->flags.size; at++)
        if (finder->flags.data[at] & READ_IF_USED)
            finder->flags.data[at] =
                (uint8_t)((finder->flags.data[at] & ~READ_IF_USED) | flags[uses[at]]);
    return NULL;
}

/* Clears the flags, and follows the first `blocks` blocks one by one; with 0, all at once. */
static struct error *follow(struct read_finder *finder, uint32_t blocks, bool *complete)
{
    const uint32_t *grid = finder->replay->warp.constants.launch.grid;
    SCOPED(copied_bytes_release) struct copied_bytes copies = {0};
    uint32_t block[3];
    struct path_request request = {finder->replay, blocks ? block : NULL, 2 * LIMIT_REPLAY_WORK,
                                   note_instruction, finder};
    struct error *error = NULL;
    memset(finder->flags.data, 0, finder->flags.size);
    finder->copies = &copies;
    *complete = true;
    for (uint32_t number = 0; !error && *complete && number < max_u64(blocks, 1); number++) {
        for (uint32_t axis = 0, rest = number; blocks && axis < 3; rest /= grid[axis++])
            block[axis] = rest % grid[axis];
        error = launch_paths_follow(&request, complete);
    }
    finder->copies = NULL;
    return error ?: settle_copied_bytes(finder, &copies);
}

/* Kernels that work on many tensors at once index their parameters by the block. */
static struct error *follow_each_block(struct read_finder *finder)
{
    const struct launch_size *launch = &finder->replay->warp.constants.launch;
    uint64_t blocks = launch->has_grid;
    for (size_t axis = 0; axis < 3 && blocks <= MOST_BLOCKS_FOLLOWED; axis++)
        blocks *= launch->grid[axis];
    if (!blocks || blocks > MOST_BLOCKS_FOLLOWED)
        return NULL;
    bool complete;
    TRY(follow(finder, (uint32_t)blocks, &complete));
    return complete ? NULL : follow(finder, 0, &complete);
}

static struct error *find_reads(struct read_finder *finder)
{
    struct replay *replay = finder->replay;
    const struct place *place = &replay->view.place;
    struct row bank;
    TRY(bank_find(replay->view.dump, place, 0, &bank));
    finder->bank_address = row_get(&bank, BANK_ADDRESS);
    finder->layout = bank0_layout_of(&place->device);
    finder->start = row_get(&place->grid, GRID_PARAMS_OFFSET);
    if (!replay->code.architecture || finder->start <= finder->layout.stack_pointer) {
        flag_everything(finder);
        return NULL;
    }
    bool complete;
    TRY(follow(finder, 0, &complete));
    if (!complete)
        return note_all_instructions(finder);
    return finder->vague ? follow_each_block(finder) : NULL;
}

/* A kernel that prints a message copies its whole array, but what follows the NUL has no effect. */
static void unflag_after_text(const struct param *param, uint8_t *flags)
{
    for (size_t start = 0, end; start < param->bytes.size; start = end + 1) {
        size_t nul = start;
        for (end = start; end < param->bytes.size && flags[end] == READ_ALONE;)
            end++;
        while (nul < end && (param->bytes.data[nul] >= ' ' || param->bytes.data[nul] == '\n'))
            nul++;
        if (end - start >= SHORTEST_TEXT_ARRAY && nul - start >= SHORTEST_TEXT && nul < end &&
            !param->bytes.data[nul])
            memset(flags + nul + 1, 0, end - nul - 1);
    }
}

/* Turns each byte of `uses` from a set of enum read_flag into an enum byte_use. */
static void settle_uses(const struct params *params, struct buffer *uses)
{
    size_t end = 0;
    VECTOR_EACH (param, &params->list) {
        if (!range_fits(param->offset, param->size, uses->size))
            break;
        memset(uses->data + end, 0, param->offset - end);
        unflag_after_text(param, uses->data + param->offset);
        end = (size_t)param->offset + param->size;
    }
    for (uint8_t *use = uses->data; use < uses->data + uses->size; use++)
        *use = *use > READ_MAYBE ? BYTE_READ : *use ? BYTE_MAYBE_READ : BYTE_UNREAD;
}

struct error *param_reads_find(struct program *program, const struct place *place,
                               struct buffer *uses)
{
    SCOPED(params_release) struct params params = {0};
    OWNED(replay_close) struct replay *replay = NULL;
    const struct location *entry;
    TRY(params_read(program, place, &params) ?: program_locate_kernel(program, place, &entry));
    TRY(buffer_resize(uses, params.block.size));
    if (!uses->size)
        return NULL;
    memset(uses->data, 0, uses->size);
    struct read_finder finder = {.params = &params, .flags = *uses};
    struct error *error = NULL;
    if (entry->function) {
        TRY(replay_open(program, place, entry->module, entry->address, TARGET_ACCESS, &replay));
        finder.replay = replay;
        error = find_reads(&finder);
    }
    if (!entry->function || error)
        flag_everything(&finder);
    settle_uses(&params, uses);
    return error_ignore_malformed(error);
}
