/*
 * Describes the address that each lane of a faulting warp gave the faulting instruction, and
 * decides whether that address can have raised the exception.
 */
#pragma once

#include "analysis/stack/position.h"
#include "replay/graph.h"

enum address_validity {
    ADDRESS_UNDECIDED,
    ADDRESS_GOOD, /* this access cannot have raised the exception */
    ADDRESS_BAD,  /* this access must raise it */
};

enum knowledge {
    KNOW_NOTHING,
    KNOW_LOW_WORD,  /* the high word was overwritten */
    KNOW_HIGH_WORD, /* the low word was overwritten */
    KNOW_ADDRESS,
};

struct lane_access {
    unsigned lane;
    bool certain; /* the lane ran the instruction; if false, it may have skipped it */
    enum knowledge knowledge;
    enum address_space space;
    uint64_t address;
    enum address_validity validity;
};

/*
 * How far the true address may lie from `lane->address`. If the low word is unknown, the
 * instruction's offset may carry into the high word or borrow from it.
 */
static inline uint64_t lane_uncertainty(const struct lane_access *lane)
{
    return lane->knowledge == KNOW_HIGH_WORD ? GIB(4) : 0;
}

/*
 * The accesses of one execution of the instruction by a warp. Lanes that cannot have run it are
 * left out.
 */
struct warp_accesses {
    struct lane_access lanes[WARP_LANES];
    size_t count;
};

#define EACH_ACCESS(lane, warp)                                                                  \
    for (const struct lane_access *lane = (warp)->lanes; (lane) < (warp)->lanes + (warp)->count; \
         (lane)++)

/* What decides whether an address is valid. */
struct address_rules {
    const struct dump *dump;
    uint64_t exception;
    uint64_t address_limit;
    unsigned size;             /* of the access */
    bool needs_proof;          /* the exception may have another cause than this address */
    bool has_memory;           /* the dump is whole, and shows where memory was mapped */
    bool pointer_was_left_out; /* the access is through a valid pointer, whose memory is absent */
    struct windows windows;
    uint64_t shared_size;             /* 0 if unknown */
    uint64_t local_start, local_size; /* the part of a lane's local memory that the dump holds */
};

/* Fills in what the dump says of memory at `place`. The caller must have set `rules->dump`. */
struct error *address_rules_read(struct address_rules *rules, const struct place *place);
enum address_validity lane_access_classify(const struct address_rules *rules,
                                           const struct lane_access *lane);

bool exception_is_about_an_address(uint64_t exception);

/* Whether the exception means that no memory lies at a global address. */
bool exception_is_illegal_address(uint64_t exception);
bool exception_is_misalignment(uint64_t exception);

/*
 * An asynchronous copy that pads with zeros (LDGSTS.ZFILL) keeps the count of zero bytes in the low
 * bits of its address. This clears those bits.
 */
void lane_access_drop_padding(const struct sass_instruction *instruction, struct lane_access *lane);
