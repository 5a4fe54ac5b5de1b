/* The metadata and the two string tables, which follow the last device. */
#include "salvage/parts.h"

#define OLDEST_DRIVER 346
#define NEWEST_DRIVER 9999

static bool is_nul_at(struct scanner *scanner, uint64_t offset)
{
    const struct bytes byte = scanner_peek(scanner, offset, 1);
    return byte.size && !byte.data[0];
}

/* The first device's row says at which offset of the string table its architecture is named. */
static uint64_t find_strings(struct scanner *scanner, uint64_t from)
{
    const struct found_device *first = scanner->pass.devices.items;
    const struct bytes row = {first->row, first->row_size};
    const uint64_t arch = peeked(scanner, row, DEVICE_ARCH),
                   name = peeked(scanner, row, DEVICE_NAME);
    struct short_text text =
        short_printf("?sm_%" PRIu64 "%" PRIu64, peeked(scanner, row, DEVICE_SM_MAJOR),
                     peeked(scanner, row, DEVICE_SM_MINOR));
    const struct bytes needle = {(const uint8_t *)text.text, strlen(text.text)};
    text.text[0] = '\0'; /* the end of the string before */
    for (uint64_t at = from + arch - 1; arch; at++) {
        at = scanner_search(scanner, at, needle);
        if (at == scanner->end)
            break;
        const uint64_t start = at + 1 - arch;
        if (is_nul_at(scanner, start) &&
            (!name || start + name > scanner->end || is_nul_at(scanner, start + name - 1)))
            return start;
    }
    return 0;
}

/* Without metadata, a lane's predicates stand at `offset`, and each of those is 0 or 1. */
static bool metadata_starts_at(struct scanner *scanner, uint64_t offset)
{
    const uint64_t driver = scanner_field(scanner, KIND_METADATA, offset, META_DRIVER_MAJOR);
    if (!driver) /* Tegra's drivers give no version */
        return scanner_field(scanner, KIND_METADATA, offset, META_TIMESTAMP) > 1;
    return driver >= OLDEST_DRIVER && driver <= NEWEST_DRIVER;
}

uint64_t trailer_find(struct scanner *scanner, uint64_t offset)
{
    /* The end of the last string, and the empty one that starts the next table. */
    static const uint8_t boundary[2];
    struct scan_pass *pass = &scanner->pass;
    const uint64_t strings = find_strings(scanner, offset);
    if (!strings)
        return 0;
    const uint64_t last =
        scanner_search(scanner, strings + 1, (struct bytes){boundary, sizeof boundary});
    const uint64_t names = min_u64(last + 1, scanner->end);
    pass->strings = (struct extent){strings, names - strings};
    pass->names = (struct extent){names, scanner->end - names};
    const uint64_t size = rows_size(scanner, KIND_METADATA, 1);
    if (strings - offset < size || !metadata_starts_at(scanner, strings - size))
        return strings;
    pass->metadata = (struct extent){strings - size, size};
    return pass->metadata.offset;
}

void trailer_add(struct scanner *scanner)
{
    struct scan_pass *pass = &scanner->pass;
    scanner_add(scanner, KIND_METADATA, (struct parent_row){0}, pass->metadata);
    scanner_add(scanner, KIND_STRINGS, (struct parent_row){0}, pass->strings);
    pass->names_section = scanner_add(scanner, KIND_STRINGS, (struct parent_row){0}, pass->names);
}
