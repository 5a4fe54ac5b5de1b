/*
 * A dump from cudcore-strip may hold only a few words of a region, of a thread's registers or of a
 * kernel's parameters. Such a section still reads as one of its full size, so that we know where
 * memory was mapped, but reading a byte that was removed fails with ERROR_ABSENT. Code that can do
 * without a value asks dump_holds first. doc/internals/sharing.md gives the format.
 */
#pragma once

#include "dump/dump.h"

/* The section that lists what was kept. cuda-gdb ignores its type. */
#define EXCERPT_SECTION_TYPE (SHT_LOUSER + 0x63756400)
#define EXCERPT_SECTION_NAME ".cudcore.excerpt"
#define EXCERPT_VERSION 1
#define EXCERPT_LARGEST_RECORD MIB(32)

#define REGISTER_KINDS                                                                         \
    (KIND_BIT(KIND_REGISTERS) | KIND_BIT(KIND_PREDICATES) | KIND_BIT(KIND_UNIFORM_REGISTERS) | \
     KIND_BIT(KIND_UNIFORM_PREDICATES))

/* Whether `size` bytes at `offset` lie within `bytes`, and none of them was removed. */
bool dump_holds(const struct dump *dump, struct extent bytes, uint64_t offset, uint64_t size);

/* The first stretch of `bytes` that was not removed; empty if there is none. */
struct extent dump_first_held(const struct dump *dump, struct extent bytes);

/* The start of `bytes`, up to the first byte that was removed. */
struct extent dump_held_prefix(const struct dump *dump, struct extent bytes);

/*
 * Loads `bytes` with zeros in place of what was removed. `removed` may be NULL. Otherwise it stays
 * empty if nothing was removed, and else gets a flag for each byte.
 */
struct error *dump_load_held(const struct dump *dump, struct extent bytes, struct buffer *data,
                             struct buffer *removed);

/* Like dump_read, for large reads. Several threads may call it at once. */
struct error *dump_read_bulk(const struct dump *dump, struct extent bytes, uint64_t offset,
                             void *data, size_t size);

/* Whether the dump's regions are all the memory that the driver dumps, with or without contents. */
struct error *dump_knows_mappings(const struct dump *dump, bool *knows);

/* Reads the record in section `index`, which is 0 if the dump has none. tree_build calls this. */
struct error *excerpt_load(struct dump *dump, uint32_t index);

/*
 * Changes `section->bytes` from what the file has of the section to what it stands for. Returns
 * false if the whole section was removed.
 */
bool excerpt_resolve(const struct dump *dump, struct section *section);

/* The kind of section that `bytes` are part of, if parts of that may be removed; else KIND_NONE. */
enum kind excerpt_kind_of(struct extent bytes);

/* Makes a dump read as though more had been removed, so that cudcore-strip can try that out. */
struct excerpt_filter {
    kind_set kinds;
    /* As dump_first_held, for a part of a section of those kinds. */
    struct extent (*first_kept)(struct excerpt_filter *filter, struct extent bytes);
    /* Is told of each read of such a part. */
    struct error *(*note_read)(struct excerpt_filter *filter, struct extent bytes);
};

/* The dump borrows `filter`, and must be read by one thread only from now on. */
struct error *excerpt_set_filter(struct dump *dump, struct excerpt_filter *filter);
