#include "analysis/result/param_uses.h"

#include "base/limits.h"
#include "replay/arithmetic.h"
#include "state/banks.h"

struct scan {
    struct param_uses *uses;
    uint64_t params_offset;
    struct bank0_layout layout;
    /* For each register, general and uniform: the word of the parameters that it holds, or NULL. */
    uint8_t *held[2][SASS_ZERO];
};

static uint8_t **register_of(struct scan *scan, const struct sass_operand *operand, unsigned word)
{
    const bool is_register = operand->kind == SASS_REGISTER || operand->kind == SASS_UNIFORM;
    return is_register && operand->number + word < SASS_ZERO
               ? &scan->held[operand->kind == SASS_UNIFORM][operand->number + word]
               : NULL;
}

/*
 * Returns the entry in `uses` of the parameter word that an operand holds, or NULL. Code that
 * indexes bank 0, or takes the parameters' address, may read any word.
 */
static uint8_t *word_in(struct scan *scan, const struct sass_operand *operand, unsigned word)
{
    if (operand->kind != SASS_CONSTANT || operand->bank)
        return register_of(scan, operand, word) ? *register_of(scan, operand, word) : NULL;
    const uint64_t offset = operand->value + 4 * word, index = (offset - scan->params_offset) / 4;
    const bool is_indexed = operand->number != SASS_ZERO || operand->uniform != SASS_ZERO;
    if (is_indexed || offset == scan->layout.params_address ||
        (offset && offset == scan->layout.bank_address))
        scan->uses->complete = false;
    return !is_indexed && index < scan->uses->words.size ? &scan->uses->words.data[index] : NULL;
}

static const struct sass_operand *copied_by(const struct sass_instruction *in)
{
    if (in->operation == OP_MOV || in->operation == OP_LDC || in->operation == OP_R2UR)
        return &in->inputs[0];
    const bool adds_to_zero = in->operation == OP_IMAD && !sass_has(in, MOD_X) &&
                              in->inputs[0].kind == SASS_REGISTER &&
                              in->inputs[0].number == SASS_ZERO && !in->inputs[2].negated;
    return adds_to_zero ? &in->inputs[2] : NULL;
}

static unsigned use_by(const struct sass_instruction *in, size_t input, unsigned word)
{
    const enum sass_operation operation = in->operation;
    const bool is_pair = in->inputs[input].words == 2;
    /* Masks and selections work on floats too, and so tell nothing. */
    if (copied_by(in) || !arithmetic_covers(in) || operation == OP_SEL || operation == OP_FSEL ||
        operation == OP_LOP3 || operation == OP_PRMT)
        return 0;
    if (is_pair && word)
        return USE_HIGH_WORD;
    if (arithmetic_is_real(in) && operation != OP_I2F)
        return is_pair ? USE_DOUBLE : sass_has(in, MOD_RCP64H) ? USE_HIGH_WORD : USE_FLOAT;
    return sass_has(in, MOD_X) || sass_has(in, MOD_EX) ? USE_HIGH_WORD : USE_INTEGER;
}

static void scan_instruction(struct scan *scan, const struct sass_instruction *in)
{
    scan->uses->complete &= in->known != SASS_UNKNOWN;
    for (size_t i = 0; i < in->input_count; i++) {
        for (unsigned word = 0; word < max_u64(in->inputs[i].words, 1); word++) {
            uint8_t *use = word_in(scan, &in->inputs[i], word);
            if (use)
                *use |= (uint8_t)(USE_READ | use_by(in, i, word));
        }
    }
    /* A call changes the registers, and after an exit another function may follow. */
    if (in->flow == SASS_CALL ||
        ((in->flow == SASS_EXIT || in->flow == SASS_RETURN) && !in->conditional))
        memset(scan->held, 0, sizeof scan->held);
    for (size_t i = 0; i < in->output_count; i++) {
        for (unsigned word = 0; word < in->outputs[i].words; word++) {
            uint8_t **held = register_of(scan, &in->outputs[i], word);
            if (held)
                *held = !i && copied_by(in) ? word_in(scan, copied_by(in), word) : NULL;
        }
    }
}

struct error *param_uses_read(const struct thread_view *view, const struct location *entry,
                              struct param_uses *uses)
{
    const struct row *device = &view->place.device;
    const unsigned architecture =
        sass_architecture(row_get(device, DEVICE_SM_MAJOR), row_get(device, DEVICE_SM_MINOR));
    const size_t words = (view->params.block.size + 3) / 4;
    SCOPED(buffer_release) struct buffer code = {0};
    struct extent extent = {0};
    if (entry->function && architecture && words)
        TRY(program_code_at(view->program, &view->place, entry->function->address, &extent));
    if (!extent.size || extent.size / SASS_SIZE > LIMIT_REPLAY_CODE)
        return NULL;
    TRY(source_load(view->dump->cache, extent.offset, extent.size, &code));
    TRY(buffer_resize(&uses->words, words));
    memset(uses->words.data, 0, words);
    uses->complete = true;
    struct scan scan = {uses, row_get(&view->place.grid, GRID_PARAMS_OFFSET),
                        bank0_layout_of(device)};
    for (size_t at = 0; at + SASS_SIZE <= code.size; at += SASS_SIZE) {
        struct sass_instruction in;
        sass_decode(architecture, code.data + at, entry->function->address + at, &in);
        scan_instruction(&scan, &in);
    }
    return NULL;
}

void param_uses_release(struct param_uses *uses)
{
    buffer_release(&uses->words);
}
