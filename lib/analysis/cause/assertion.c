#include "analysis/cause/assertion.h"

#include "base/cursor.h"
#include "dump/excerpt.h"
#include "replay/replay.h"
#include "state/registers.h"

/*
 * The driver writes an assert's record into a buffer of chunks. Each chunk has a header, and a
 * record may span several chunks.
 */
#define CHUNK_SIZE 256
#define CHUNK_HEADER 8
#define CHUNK_MAGIC 0xefcaf420
#define CHUNK_CONTINUES 0x80 /* in the header's last byte */
#define MOST_CHUNKS 512

/* Offsets in a record, after its first header. */
#define RECORD_LINE 0x28
#define RECORD_BLOCK 0x38
#define RECORD_THREAD 0x50
#define RECORD_FORMAT 0x70
#define ASSERT_FORMAT "%s:%u: %s: block: [%d,%d,%d], thread: [%d,%d,%d] Assertion `%s` failed.\n"

/* When the driver stops the lane, this register pair points just past the lane's record. */
#define RECORD_END_REGISTER 10

/* The arguments of __assertfail. */
#define EXPRESSION_REGISTER 4
#define FILE_REGISTER 6
#define LINE_REGISTER 8
#define FUNCTION_REGISTER 10

/*
 * Loads the record that ends at `end`, without its chunks' headers. It stays empty if there is
 * none.
 */
static struct error *load_record(const struct dump *dump, uint64_t end, struct buffer *record)
{
    const struct region *region = dump_region_at(dump, end - 1);
    const uint64_t stop = region ? end - region->address : 0;
    uint8_t header[CHUNK_HEADER];
    uint64_t size = 0;
    do {
        size += CHUNK_SIZE;
        if (size > stop || size / CHUNK_SIZE > MOST_CHUNKS ||
            !dump_holds(dump, region->bytes, stop - size, CHUNK_HEADER))
            return NULL;
        TRY(dump_read(dump, region->bytes, stop - size, header, CHUNK_HEADER));
        if (load_u32(header) != CHUNK_MAGIC)
            return NULL;
    } while (header[CHUNK_HEADER - 1] & CHUNK_CONTINUES);
    /*
     * A dump that was stripped for sharing keeps only the words that are needed to read the record.
     * The other words read as zeros.
     */
    SCOPED(buffer_release) struct buffer chunk = {0};
    for (; size; size -= CHUNK_SIZE) {
        TRY(dump_load_held(dump, (struct extent){region->bytes.offset + stop - size, CHUNK_SIZE},
                           &chunk, NULL));
        buffer_append(record, chunk.data + CHUNK_HEADER, CHUNK_SIZE - CHUNK_HEADER);
    }
    return buffer_check(record);
}

static bool names_index(const uint8_t *arguments, const struct row *row, enum field_id id)
{
    uint32_t index[3];
    row_triple(row, id, index);
    return load_u32(arguments) == index[0] && load_u32(arguments + 8) == index[1] &&
           load_u32(arguments + 16) == index[2];
}

/* Each string of a record is followed by two NULs. */
static const char *next_string(struct cursor *in)
{
    const char *text = cursor_string(in);
    const bool padded = !in->left || !cursor_u8(in);
    in->failed |= !padded;
    return text;
}

static struct error *read_from_record(const struct dump *dump, const struct place *place,
                                      struct assertion *assertion)
{
    struct words registers;
    TRY(row_words(&place->lane, KIND_REGISTERS, &registers));
    uint64_t end;
    if (!registers_pair(&registers, RECORD_END_REGISTER, &end))
        return NULL;
    SCOPED(buffer_release) struct buffer record = {0};
    TRY(load_record(dump, end, &record));
    if (!record.data)
        return NULL;

    struct cursor in = cursor_over(buffer_bytes(&record));
    const struct bytes head = cursor_bytes(&in, RECORD_FORMAT);
    const char *format = next_string(&in);
    const char *file = next_string(&in);
    const char *function = next_string(&in);
    const char *expression = cursor_string(&in);
    if (in.failed || strcmp(format, ASSERT_FORMAT) != 0 ||
        !names_index(head.data + RECORD_BLOCK, &place->block, BLOCK_INDEX) ||
        !names_index(head.data + RECORD_THREAD, &place->lane, LANE_THREAD))
        return NULL;
    assertion->line = load_u32(head.data + RECORD_LINE);
    TRY(string_copy(&assertion->file, file));
    TRY(string_copy(&assertion->function, function));
    return string_copy(&assertion->expression, expression);
}

/* The low word of an argument; 0 if the code alone does not determine it. */
static uint32_t argument(const struct replay *replay, unsigned number)
{
    return replay->warp.slots[0][number].bits;
}

static const struct symbol *variable_by_low_word(const struct module *module, uint32_t low)
{
    const struct symbol *found = NULL;
    VECTOR_EACH (symbol, &module->symbols.variables) {
        if ((uint32_t)symbol->address != low || symbol->space != SYMBOL_GLOBAL)
            continue;
        if (found)
            return NULL;
        found = symbol;
    }
    return found;
}

/*
 * Relocation has erased the string's offset in its section, but not its size. The size identifies
 * the text if every variable of that size is a string, and all those strings are equal.
 */
static const char *string_by_size(const struct module *module, const struct symbol *wanted,
                                  struct bytes section)
{
    size_t variables = 0, strings = 0;
    VECTOR_EACH (symbol, &module->symbols.variables)
        variables += symbol->section == wanted->section && symbol->size == wanted->size;
    const char *found = NULL;
    for (struct cursor in = cursor_over(section); cursor_has_more(&in);) {
        const char *text = cursor_string(&in);
        if (in.failed || strlen(text) + 1 != wanted->size)
            continue;
        if (found && strcmp(found, text) != 0)
            return NULL;
        found = text;
        strings++;
    }
    return strings == variables ? found : NULL;
}

/*
 * If the dump also has the cubin as it was before relocation, that copy still gives the string's
 * offset.
 */
static struct error *string_in_cubin(struct module *module, const struct symbol *symbol,
                                     const char **text)
{
    struct cubin *cubin = &module->cubin;
    struct bytes section;
    TRY(cubin_load(cubin, &cubin->sections.items[symbol->section - cubin->sections.items],
                   &section));
    Elf64_Sym twin = {0};
    if (module->plain_image.size == module->image.size)
        TRY(elf_read_symbols(cubin->source,
                             module->plain_image.offset + (symbol->entry - module->image.offset), 1,
                             &twin));
    *text = twin.st_size == symbol->size ? cubin_string(section, twin.st_value)
                                         : string_by_size(module, symbol, section);
    return NULL;
}

/* Copies the string that an argument points to, from memory or else from the cubin. */
static struct error *read_string(const struct replay *replay, unsigned number, char **copy)
{
    const struct dump *dump = replay->view.dump;
    struct module *module = replay->code.module;
    const uint32_t low = argument(replay, number);
    const struct symbol *symbol = low ? variable_by_low_word(module, low) : NULL;
    if (!symbol)
        return NULL;
    const struct region *region = dump_region_at(dump, symbol->address);
    SCOPED(buffer_release) struct buffer storage = {0};
    const char *text = NULL;
    const struct extent held =
        region
            ? dump_held_prefix(dump, extent_from(region->bytes, symbol->address - region->address))
            : (struct extent){0};
    if (held.size)
        TRY(source_read_string(dump->cache, held, 0, LIMIT_SYMBOL_LENGTH, &storage, &text));
    else
        TRY(string_in_cubin(module, symbol, &text));
    return text && strlen(text) + 1 == symbol->size ? string_copy(copy, text) : NULL;
}

/* Leaves `text` empty unless the replay knows each byte up to the NUL. */
static struct error *load_local_string(struct replay *replay, struct access access,
                                       struct buffer *text)
{
    for (unsigned at = 0; at < LIMIT_SYMBOL_LENGTH; at++) {
        struct value byte;
        TRY(memory_load(&replay->warp.memory, &access, at, &byte));
        if (!value_is_known(byte))
            break;
        if (!(uint8_t)byte.bits)
            return buffer_check(text);
        buffer_u8(text, (uint8_t)byte.bits);
    }
    text->size = 0;
    return NULL;
}

/*
 * torch._assert_async passes its message in a parameter, which the kernel copies to its stack.
 * A light dump has no stack, but a replay from the kernel's entry makes that copy again.
 */
static struct error *read_string_on_stack(struct replay *replay, const struct fault *fault,
                                          const struct sass_instruction *call, char **copy)
{
    const unsigned lane = row_get(&fault->place.lane, LANE_ID) % WARP_LANES;
    replay->stopped_at_target =
        (lane_set)row_get(&fault->place.warp, WARP_SYSCALL_LANES) | lane_bit(lane);
    TRY(replay_run(replay, 0));
    const struct value *registers = replay->warp.slots[lane] + EXPRESSION_REGISTER;
    const struct value_pair pointer = {registers[0], registers[1]};
    uint64_t offset = pair_bits(pointer);
    if (replay->outcome != REPLAY_AGREES || replay->flows[lane].pc != replay->target ||
        !pair_is_known(pointer) || windows_resolve(replay->view.windows, &offset) != SPACE_LOCAL)
        return NULL;
    SCOPED(buffer_release) struct buffer text = {0};
    const struct access access = {
        call, {&replay->warp.graph, lane}, SPACE_LOCAL, pair_of(offset), .size = 1};
    TRY(load_local_string(replay, access, &text));
    return text.size ? buffer_take_string(&text, copy) : NULL;
}

/*
 * The call has overwritten its arguments, so they are recovered by running the instructions just
 * before it.
 */
static struct error *read_from_code(struct program *program, const struct fault *fault,
                                    struct assertion *assertion)
{
    OWNED(replay_close) struct replay *replay = NULL;
    const struct sass_instruction *call;
    TRY(replay_open(program, &fault->place, fault->position.location->module,
                    fault->position.pc - SASS_SIZE, TARGET_ASSERT, &replay));
    TRY(disassembly_instruction(&replay->code, replay->target, &call));
    if (!call || call->flow != SASS_CALL)
        return NULL;
    TRY(replay_run_approach(replay));
    assertion->line = argument(replay, LINE_REGISTER);
    TRY(read_string(replay, FILE_REGISTER, &assertion->file));
    TRY(read_string(replay, FUNCTION_REGISTER, &assertion->function));
    TRY(read_string(replay, EXPRESSION_REGISTER, &assertion->expression));
    if (assertion->expression || !assertion->file || argument(replay, EXPRESSION_REGISTER))
        return NULL;
    return read_string_on_stack(replay, fault, call, &assertion->expression);
}

struct error *assertion_read(struct program *program, const struct fault *fault,
                             struct assertion *assertion)
{
    const struct dump *dump = program_dump(program);
    if (fault->kind != CRASH_ASSERT || !row_exists(&fault->place.lane))
        return NULL;
    TRY(error_ignore_malformed(read_from_record(dump, &fault->place, assertion)));
    if (assertion->expression || !fault->position.location->module)
        return NULL;
    TRY(error_ignore_malformed(read_from_code(program, fault, assertion)));
    if (!assertion->expression || !assertion->file || !assertion->line)
        assertion_release(assertion);
    return NULL;
}

void assertion_release(struct assertion *assertion)
{
    free(assertion->expression);
    free(assertion->file);
    free(assertion->function);
    *assertion = (struct assertion){0};
}
