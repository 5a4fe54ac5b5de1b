#include "salvage/scanner.h"

#include "base/limits.h"

/* Searches look back a little, so the window starts before what is asked for. */
#define LOOK_BACK KIB(32)
#define STEPS_PER_BYTE 8
#define BYTES_PER_STEP 128
#define LOCAL_MEMORY_END 0x1000000

void scanner_start(struct scanner *scanner, const struct dump *dump, uint64_t end)
{
    *scanner = (struct scanner){dump->source, dump->layout, end, MIB(1) + STEPS_PER_BYTE * end};
}

void scan_pass_release(struct scan_pass *pass)
{
    VECTOR_EACH (device, &pass->devices)
        free(device->blocks.items);
    free(pass->devices.items);
    map_release(&pass->known);
    *pass = (struct scan_pass){0};
}

void scanner_release(struct scanner *scanner)
{
    scan_pass_release(&scanner->pass);
    buffer_release(&scanner->window);
    error_free(scanner->error);
}

bool scanner_try(struct scanner *scanner, struct error *error)
{
    if (scanner->error)
        error_free(error);
    else
        scanner->error = error;
    return !scanner->error;
}

bool scanner_spend(struct scanner *scanner, uint64_t steps)
{
    scanner->steps -= min_u64(steps, scanner->steps);
    return scanner->steps && !scanner->error;
}

static bool move_window(struct scanner *scanner, uint64_t offset)
{
    scanner->window_offset = offset - min_u64(offset, LOOK_BACK);
    const size_t size = min_u64(LOOK_BACK + PEEK_MOST, scanner->end - scanner->window_offset);
    return scanner_try(scanner, source_load(scanner->source, scanner->window_offset, size,
                                            &scanner->window)) &&
           scanner_spend(scanner, size / BYTES_PER_STEP);
}

struct bytes scanner_peek(struct scanner *scanner, uint64_t offset, size_t size)
{
    if (!size || size > PEEK_MOST || !range_fits(offset, size, scanner->end) ||
        !scanner_spend(scanner, 1))
        return (struct bytes){0};
    if (!range_fits(offset - scanner->window_offset, size, scanner->window.size) &&
        !move_window(scanner, offset))
        return (struct bytes){0};
    return (struct bytes){scanner->window.data + (offset - scanner->window_offset), size};
}

uint64_t scanner_search(struct scanner *scanner, uint64_t from, struct bytes needle)
{
    while (from < scanner->end) {
        const struct bytes window =
            scanner_peek(scanner, from, min_u64(PAGE_BYTES, scanner->end - from));
        if (!window.size || window.size < needle.size)
            break;
        const uint8_t *found = memmem(window.data, window.size, needle.data, needle.size);
        if (found)
            return from + (uint64_t)(found - window.data);
        from += window.size - needle.size + 1;
    }
    return scanner->end;
}

uint32_t scanner_run(struct scanner *scanner, enum kind kind, uint64_t offset, uint32_t most,
                     row_test *test)
{
    uint32_t count = 0;
    for (; count < most; count++) {
        const struct bytes row =
            scanner_row(scanner, kind, offset + rows_size(scanner, kind, count));
        if (!row.size || !test(scanner, row, count))
            break;
    }
    return count;
}

static struct hash128 known_key(const struct scanner *scanner, enum known_kind kind, uint64_t key)
{
    return map_key((uint64_t)scanner->pass.device->parent.row << 8 | kind, key);
}

void known_put(struct scanner *scanner, enum known_kind kind, uint64_t key, size_t value)
{
    struct map *known = &scanner->pass.known;
    /* Code addresses only confirm a find, so they may be left out; contexts and grids must find
     * room. */
    if (known->count < LIMIT_TABLE_ROWS / (kind == KNOWN_CODE ? 2 : 1))
        scanner_try(scanner, map_put(known, known_key(scanner, kind, key), value));
}

bool known_get(const struct scanner *scanner, enum known_kind kind, uint64_t key, size_t *value)
{
    return map_get(&scanner->pass.known, known_key(scanner, kind, key), value);
}

uint32_t scanner_add(struct scanner *scanner, enum kind kind, struct parent_row parent,
                     struct extent bytes)
{
    struct scan_pass *pass = &scanner->pass;
    if (!bytes.size || (kinds[kind].parent && !parent.table) || scanner->error)
        return 0;
    pass->score += kinds[kind].content == CONTENT_CUBIN;
    if (!pass->table)
        return 1;
    const Elf64_Shdr header = {
        .sh_type = kinds[kind].type,
        .sh_addr = kind == KIND_LOCAL ? LOCAL_MEMORY_END - bytes.size : 0,
        .sh_offset = bytes.offset,
        .sh_size = bytes.size,
        .sh_link = parent.table,
        .sh_info = parent.row,
        .sh_entsize = kinds[kind].content == CONTENT_WORDS ? 4
                      : kind == KIND_METADATA              ? 0
                                                           : pass->row_sizes.of[kind],
    };
    uint32_t index = 0;
    scanner_try(scanner, rebuilt_add(pass->table, &header, &index));
    return index;
}

uint32_t scanner_add_table(struct scanner *scanner, enum kind kind, struct parent_row parent,
                           uint64_t *offset, uint32_t rows)
{
    const struct extent bytes = {*offset, rows_size(scanner, kind, rows)};
    *offset = extent_end(bytes);
    scanner->pass.score += rows;
    return scanner_add(scanner, kind, parent, bytes);
}
