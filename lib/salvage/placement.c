/* Which SM each block table belongs to. The tables come in the order of their SMs. */
#include "salvage/parts.h"

#define LONGEST_NAME 64

/* Reads `label` and a number after it. */
static const char *number_after(const char *text, const char *label, unsigned long *number)
{
    char *end = NULL;
    text = text ? text_after(text, label) : NULL;
    if (text)
        *number = strtoul(text, &end, 10);
    return end;
}

/* Each SM with blocks has one section called .cudbg.wptbl.devD.smS.cta0. */
static void place_by_names(struct scanner *scanner)
{
    static const char prefix[] = ".cudbg.wptbl.dev";
    const struct scan_pass *pass = &scanner->pass;
    unsigned long current = 0;
    size_t next = 0;
    for (uint64_t at = pass->names.offset; pass->names.size; at++) {
        at = scanner_search(scanner, at, (struct bytes){(const uint8_t *)prefix, strlen(prefix)});
        const struct bytes window =
            scanner_peek(scanner, at, min_u64(LONGEST_NAME, scanner->end - at));
        unsigned long row = 0, sm = 0, block = 0;
        const char *name = bytes_string_at(window, 0, LONGEST_NAME);
        if (!number_after(number_after(number_after(name, prefix, &row), ".sm", &sm), ".cta",
                          &block))
            break;
        if (row < current || row >= pass->devices.count)
            break;
        next = row == current ? next : 0;
        current = row;
        const struct found_device *device = &pass->devices.items[row];
        if (!block && next < device->blocks.count && sm < device->sm_count)
            device->blocks.items[next++].sm = (uint32_t)sm;
    }
}

static bool sm_has_error_pc(struct scanner *scanner, const struct found_device *device, uint32_t sm)
{
    return scanner_field(scanner, KIND_SMS, device->sm_offset + rows_size(scanner, KIND_SMS, sm),
                         SM_ERROR_PC_VALID);
}

/*
 * An SM has an error PC if one of its warps has. So if as many SMs as block tables have faulted,
 * they can be paired in order.
 */
static void place_by_faults(struct scanner *scanner, struct found_device *device)
{
    size_t unmatched = 0;
    for (uint32_t sm = 0; sm < device->sm_count; sm++)
        unmatched += sm_has_error_pc(scanner, device, sm);
    VECTOR_EACH (blocks, &device->blocks)
        unmatched -= blocks->faulted;
    uint32_t sm = 0;
    VECTOR_EACH (blocks, &device->blocks) {
        if (unmatched || !blocks->faulted)
            continue;
        while (sm < device->sm_count && !sm_has_error_pc(scanner, device, sm))
            sm++;
        if (blocks->sm == SM_UNKNOWN && sm < device->sm_count)
            blocks->sm = sm;
        sm++;
    }
}

/*
 * Places the tables between two placed tables, if there are exactly as many as SMs between them.
 * For example, two tables between those of SM 3 and SM 6 must belong to SMs 4 and 5.
 */
static void place_by_counting(struct found_device *device)
{
    size_t first = 0;
    uint32_t first_sm = 0;
    for (size_t i = 0; i <= device->blocks.count; i++) {
        const uint32_t sm =
            i < device->blocks.count ? device->blocks.items[i].sm : device->sm_count;
        if (sm == SM_UNKNOWN)
            continue;
        for (const bool even = sm >= first_sm && sm - first_sm == i - first; even && first < i;)
            device->blocks.items[first++].sm = first_sm++;
        first = i + 1;
        first_sm = sm + 1;
    }
}

void place_blocks(struct scanner *scanner, struct dump *dump)
{
    struct rebuilt *table = scanner->pass.table;
    place_by_names(scanner);
    VECTOR_EACH (device, &scanner->pass.devices) {
        place_by_faults(scanner, device);
        place_by_counting(device);
        uint32_t blank = 0, least = 0;
        VECTOR_EACH (blocks, &device->blocks) {
            /* In a damaged dump, these rules can disagree. */
            const bool placed = blocks->sm != SM_UNKNOWN && blocks->sm >= least;
            const uint32_t row = placed ? blocks->sm : device->sm_count + blank++;
            least = placed ? row + 1 : least;
            scanner_try(scanner, rebuilt_set_row(table, blocks->section, row));
        }
        if (blank && device->sm_section)
            scanner_try(scanner, VECTOR_PUSH(&dump->blank_rows,
                                             (struct blank_rows){device->sm_section,
                                                                 device->sm_count, blank}));
    }
}
