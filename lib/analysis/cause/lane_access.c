#include "analysis/cause/lane_access.h"

#include "analysis/cause/thresholds.h"
#include "dump/excerpt.h"

/* Each block of a cluster has WINDOW_BYTES of the cluster's shared addresses. */
#define MOST_CLUSTER_BLOCKS 16
#define CLUSTER_WINDOW_BYTES GIB(4)

/* Newer drivers report an ordinary bad address as an MMU fault, or as an unknown exception. */
bool exception_is_illegal_address(uint64_t exception)
{
    return exception == EXCEPTION_ILLEGAL_ADDRESS || exception == EXCEPTION_LANE_ILLEGAL_ADDRESS ||
           exception == EXCEPTION_DEVICE_ILLEGAL_ADDRESS || exception == EXCEPTION_MMU_FAULT ||
           exception == EXCEPTION_UNKNOWN;
}

bool exception_is_misalignment(uint64_t exception)
{
    return exception == EXCEPTION_MISALIGNED || exception == EXCEPTION_LANE_MISALIGNED;
}

bool exception_is_about_an_address(uint64_t exception)
{
    return exception_is_illegal_address(exception) || exception_is_misalignment(exception) ||
           exception == EXCEPTION_OUT_OF_RANGE || exception == EXCEPTION_INVALID_SPACE ||
           exception == EXCEPTION_ILLEGAL_INSTRUCTION;
}

struct error *address_rules_read(struct address_rules *rules, const struct place *place)
{
    struct section shared = {0}, local = {0};
    TRY(dump_knows_mappings(rules->dump, &rules->has_memory));
    rules->has_memory &= rules->dump->status == DUMP_OK;
    if (row_exists(&place->block))
        TRY(row_child(rules->dump, &place->block, KIND_SHARED, &shared));
    if (row_exists(&place->lane))
        TRY(row_child(rules->dump, &place->lane, KIND_LOCAL, &local));
    rules->shared_size = max_u64(shared.header.sh_size, row_get(&place->warp, WARP_SHARED_SIZE));
    rules->windows = windows_of(&place->context);
    rules->local_start = local.header.sh_addr;
    rules->local_size = local.bytes.size;
    return NULL;
}

static bool is_too_wide(const struct address_rules *rules, const struct lane_access *lane)
{
    const uint64_t uncertainty = lane_uncertainty(lane);
    /* Below 8 GiB it may be a null pointer plus an offset, or only the low word of an address. */
    return lane->address >= GIB(8) && lane->address <= UINT64_MAX - uncertainty &&
           address_is_impossible(lane->address - uncertainty, rules->address_limit);
}

/* A region may end within a page, and the rest of that page cannot fault. */
static bool is_in_dumped_page(const struct dump *dump, uint64_t address)
{
    return dump_region_at(dump, address) || dump_region_at(dump, address - address % PAGE_BYTES);
}

static enum address_validity classify_global(const struct address_rules *rules,
                                             const struct lane_access *lane)
{
    if (lane->knowledge != KNOW_ADDRESS)
        return is_too_wide(rules, lane) ? ADDRESS_BAD : ADDRESS_UNDECIDED;
    if (is_in_dumped_page(rules->dump, lane->address))
        return ADDRESS_GOOD;
    return address_is_impossible(lane->address, rules->address_limit) ? ADDRESS_BAD
                                                                      : ADDRESS_UNDECIDED;
}

static enum address_validity classify_shared(const struct address_rules *rules, uint64_t offset)
{
    if (offset < rules->shared_size)
        return ADDRESS_GOOD;
    const uint64_t limit = rules->shared_size ? rules->shared_size + SHARED_SLACK : LARGEST_SHARED;
    return offset % WINDOW_BYTES >= limit || offset / WINDOW_BYTES >= MOST_CLUSTER_BLOCKS
               ? ADDRESS_BAD
               : ADDRESS_UNDECIDED;
}

static enum address_validity classify_local(const struct address_rules *rules, uint64_t address)
{
    if (address - rules->local_start < rules->local_size)
        return ADDRESS_GOOD;
    return address >= WINDOW_BYTES ? ADDRESS_BAD : ADDRESS_UNDECIDED;
}

/* In global memory, "out of range" is raised by an address wider than the process's. */
static enum address_validity classify_out_of_range(const struct address_rules *rules,
                                                   const struct lane_access *lane)
{
    if (lane->space == SPACE_GLOBAL)
        return is_too_wide(rules, lane) ? ADDRESS_BAD : ADDRESS_UNDECIDED;
    return lane->space == SPACE_SHARED ? classify_shared(rules, lane->address)
                                       : classify_local(rules, lane->address);
}

static bool lies_in_cluster_window(const struct address_rules *rules, uint64_t address)
{
    return rules->windows.shared && address - rules->windows.shared < CLUSTER_WINDOW_BYTES;
}

/* An instruction for global memory faults on an address in the shared or local window. */
static enum address_validity classify_invalid_space(const struct address_rules *rules,
                                                    const struct lane_access *lane)
{
    uint64_t address = lane->address;
    const bool in_window = lies_in_cluster_window(rules, address) ||
                           windows_resolve(rules->windows, &address) != SPACE_GLOBAL;
    return lane->knowledge == KNOW_ADDRESS && lane->space == SPACE_GLOBAL && in_window
               ? ADDRESS_BAD
               : ADDRESS_UNDECIDED;
}

/* An address in a block that no cluster can have raises "illegal instruction". */
static enum address_validity classify_cluster(const struct address_rules *rules,
                                              const struct lane_access *lane)
{
    const bool generic =
        lane->space == SPACE_GLOBAL && lies_in_cluster_window(rules, lane->address);
    const uint64_t offset = lane->address - (generic ? rules->windows.shared : 0);
    return lane->knowledge == KNOW_ADDRESS && (generic || lane->space == SPACE_SHARED) &&
                   offset / WINDOW_BYTES >= MOST_CLUSTER_BLOCKS
               ? ADDRESS_BAD
               : ADDRESS_UNDECIDED;
}

enum address_validity lane_access_classify(const struct address_rules *rules,
                                           const struct lane_access *lane)
{
    const uint64_t exception = rules->exception;
    if (lane->knowledge == KNOW_NOTHING)
        return ADDRESS_UNDECIDED;
    if (exception == EXCEPTION_INVALID_SPACE)
        return classify_invalid_space(rules, lane);
    if (exception_is_illegal_address(exception))
        return lane->space == SPACE_GLOBAL ? classify_global(rules, lane) : ADDRESS_UNDECIDED;
    if (exception == EXCEPTION_ILLEGAL_INSTRUCTION)
        return classify_cluster(rules, lane);
    if (exception == EXCEPTION_OUT_OF_RANGE)
        return classify_out_of_range(rules, lane);
    if (lane->knowledge == KNOW_HIGH_WORD || !rules->size)
        return ADDRESS_UNDECIDED;
    return lane->address % rules->size ? ADDRESS_BAD : ADDRESS_GOOD;
}

void lane_access_drop_padding(const struct sass_instruction *in, struct lane_access *lane)
{
    if (in->operation == OP_LDGSTS && sass_has(in, MOD_ZFILL) && in->access.size)
        lane->address -= lane->address % in->access.size;
}
