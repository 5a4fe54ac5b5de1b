#include "state/address.h"

#define LOWEST_MAPPING MIB(1)

/* x86-64 maps downwards from the top of 47 bits, starting at a random distance of up to 16 TiB. */
#define X86_ADDRESS_LIMIT (UINT64_C(1) << 47)
#define X86_MAPPINGS_START (X86_ADDRESS_LIMIT - GIB(17 * 1024))
#define WIDEST_ADDRESS_LIMIT (UINT64_C(1) << 57)

const char *address_space_name(enum address_space space)
{
    static const char *const names[] = {NULL, "global", "shared", "local"};
    return names[space];
}

struct windows windows_of(const struct row *context)
{
    return (struct windows){row_get(context, CONTEXT_SHARED_WINDOW),
                            row_get(context, CONTEXT_LOCAL_WINDOW)};
}

static bool enter_window(uint64_t start, uint64_t *address)
{
    const bool inside = start && *address - start < WINDOW_BYTES;
    if (inside)
        *address -= start;
    return inside;
}

enum address_space windows_resolve(struct windows windows, uint64_t *address)
{
    if (enter_window(windows.shared, address))
        return SPACE_SHARED;
    return enter_window(windows.local, address) ? SPACE_LOCAL : SPACE_GLOBAL;
}

struct error *place_find_context(const struct dump *dump, struct place *place)
{
    struct table table;
    if (!row_exists(&place->device)) {
        TRY(table_open(dump, NULL, KIND_DEVICES, &table));
        if (!table.rows)
            return NULL;
        TRY(table_read(&table, 0, &place->device));
    }
    TRY(table_open(dump, &place->device, KIND_CONTEXTS, &table));
    TRY(table_find(&table, CONTEXT_ID, row_get(&place->grid, GRID_CONTEXT), &place->context));
    return row_exists(&place->context) || !table.rows ? NULL
                                                      : table_read(&table, 0, &place->context);
}

/*
 * A dump does not name the host's processor, so x86-64 is inferred from addresses. Arm has at least
 * 48 address bits, and maps memory either above 2^47 or upwards from 2^46. A context's ID is an
 * address in the host's heap, which Arm also puts above 2^47.
 */
uint64_t address_limit(const struct row *context, uint64_t code)
{
    const struct windows windows = windows_of(context);
    const uint64_t all = code | row_get(context, CONTEXT_ID) | windows.shared | windows.local;
    return code >= X86_MAPPINGS_START && all < X86_ADDRESS_LIMIT ? X86_ADDRESS_LIMIT
                                                                 : WIDEST_ADDRESS_LIMIT;
}

bool address_is_impossible(uint64_t address, uint64_t limit)
{
    return address < LOWEST_MAPPING || address >= limit;
}

bool address_is_plausible(uint64_t word, uint64_t limit)
{
    return word >= GIB(4) && word < limit;
}
