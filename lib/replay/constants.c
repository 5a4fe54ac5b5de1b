#include "replay/constants.h"

#include "dump/excerpt.h"
#include "state/banks.h"

#define BANK_BYTES KIB(64)
#define BANK_WORDS (BANK_BYTES / 4)

/*
 * Assumed if the dump lacks bank 0. Any start will do, because only addresses within the stack
 * depend on it.
 */
#define SOME_STACK_POINTER 0xfffc00

void constants_release(struct constants *constants)
{
    for (size_t i = 0; i < CONSTANT_BANKS; i++)
        free(constants->banks[i]);
}

static void put_word(struct value *bank, uint64_t offset, uint64_t bits)
{
    if (offset / 4 < BANK_WORDS)
        bank[offset / 4] = value_of(bits);
}

static void put_address(struct value *bank, uint64_t offset, uint64_t address)
{
    if (!address)
        return;
    put_word(bank, offset, address);
    put_word(bank, offset + 4, address >> 32);
}

/*
 * `removed` comes from dump_load_held. cudcore-strip keeps part of a word only if the rest of the
 * word is never read.
 */
static void put_bytes(struct value *bank, uint64_t offset, struct bytes bytes,
                      const struct buffer *removed)
{
    for (size_t at = 0; at < bytes.size; at += 4) {
        const size_t size = min_u64(4, bytes.size - at);
        if (!removed->size || memchr(removed->data + at, false, size))
            put_word(bank, offset + at, load_uint(bytes.data + at, size));
    }
}

static struct error *put_launch(const struct constants *constants, struct value *bank)
{
    const struct thread_view *view = constants->view;
    const struct bank0_layout layout = bank0_layout_of(&view->place.device);
    const struct launch_size *launch = &constants->launch;
    for (size_t i = 0; i < 3; i++) {
        if (launch->has_block)
            put_word(bank, layout.block_dim + 4 * i, launch->block[i]);
        if (launch->has_grid)
            put_word(bank, layout.grid_dim + 4 * i, launch->grid[i]);
    }
    if (layout.shared_window)
        put_address(bank, layout.shared_window, view->windows.shared);
    put_address(bank, layout.local_window, view->windows.local);
    bank[layout.stack_pointer / 4] = value_with(value_of(SOME_STACK_POINTER), VALUE_UNCHECKED);

    struct row row;
    TRY(bank_find(view->dump, &view->place, 0, &row));
    const uint64_t address = row_get(&row, BANK_ADDRESS);
    if (layout.bank_address)
        put_address(bank, layout.bank_address, address);
    if (address)
        put_address(bank, layout.params_address,
                    address + row_get(&view->place.grid, GRID_PARAMS_OFFSET));
    return NULL;
}

static struct error *put_cubin(const struct constants *constants, unsigned number,
                               struct value *bank)
{
    struct cubin *cubin = &constants->module->cubin;
    const struct short_text name = short_printf(".nv.constant%u", number);
    struct cubin_section *own =
        constants->kernel
            ? cubin_find(cubin, short_printf("%s.", name.text).text, constants->kernel->name)
            : NULL;
    struct bytes bytes = {0};
    TRY(error_ignore_malformed(cubin_load(cubin, own ?: cubin_find(cubin, name.text, ""), &bytes)));
    put_bytes(bank, 0, bytes, &(struct buffer){0});
    return NULL;
}

static struct error *put_dumped(const struct thread_view *view, unsigned number, struct value *bank)
{
    struct extent held;
    SCOPED(buffer_release) struct buffer bytes = {0};
    SCOPED(buffer_release) struct buffer removed = {0};
    TRY(bank_bytes(view->dump, &view->place, number, &held));
    held.size = min_u64(held.size, BANK_BYTES);
    TRY(dump_load_held(view->dump, held, &bytes, &removed));
    put_bytes(bank, 0, buffer_bytes(&bytes), &removed);
    return NULL;
}

static struct error *fill_bank(const struct constants *constants, unsigned number,
                               struct value *bank)
{
    const struct thread_view *view = constants->view;
    for (size_t i = 0; i < BANK_WORDS; i++)
        bank[i] = value_with(value_of(0), VALUE_UNKNOWN);
    if (number == BANK_OF_LITERALS || number == BANK_OF_ADDRESSES)
        TRY(put_cubin(constants, number, bank));
    if (!row_exists(&view->place.grid))
        return NULL;
    if (number)
        return put_dumped(view, number, bank);
    TRY(put_launch(constants, bank) ?: put_dumped(view, 0, bank));
    put_bytes(bank, row_get(&view->place.grid, GRID_PARAMS_OFFSET),
              buffer_bytes(&view->params.block), &view->params.removed);
    struct value *window = &bank[bank0_layout_of(&view->place.device).local_window / 4];
    window[1] = value_with(window[1], VALUE_STACK);
    return NULL;
}

struct error *constants_read(struct constants *constants, unsigned number, uint64_t offset,
                             struct value *word)
{
    *word = value_with(value_of(0), VALUE_UNKNOWN);
    if (number >= CONSTANT_BANKS || offset >= BANK_BYTES)
        return NULL;
    struct value **words = &constants->banks[number];
    if (!*words) {
        TRY(ALLOC(words, BANK_WORDS));
        TRY(fill_bank(constants, number, *words));
    }
    *word = (*words)[offset / 4];
    return NULL;
}
