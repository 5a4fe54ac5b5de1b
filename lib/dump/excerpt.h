/*
 * Reads excerpts: dumps from cudcore-strip that hold only a few words of a region, of a thread's
 * registers or of a kernel's parameters. Such a section still reports its full size, so that we
 * know where memory was mapped, but reading a removed byte fails with ERROR_ABSENT. Code that can
 * do without a value should call dump_holds first. doc/internals/sharing.md gives the format.
 */
#pragma once

#include "dump/dump.h"

/* The record: the section that lists what was kept. cuda-gdb ignores sections of this type. */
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
 * Loads `bytes` into `data`, with zeros in place of removed bytes. If any byte was removed and
 * `removed` is not NULL, it gets a flag for each byte. Otherwise `removed` is left alone.
 */
struct error *dump_load_held(const struct dump *dump, struct extent bytes, struct buffer *data,
                             struct buffer *removed);

/* Like dump_read, for large reads. Several threads may call it at once. */
struct error *dump_read_bulk(const struct dump *dump, struct extent bytes, uint64_t offset,
                             void *data, size_t size);

/*
 * Whether the dump lists every region that the driver dumps, even if their contents were removed.
 */
struct error *dump_knows_mappings(const struct dump *dump, bool *knows);

/* Reads the record in section `index`, which is 0 if the dump has none. tree_build calls this. */
struct error *excerpt_load(struct dump *dump, uint32_t index);

/*
 * Changes `section->bytes` from the extent stored in the file to an extent of the section's
 * original size. Returns false if the whole section was removed.
 */
bool excerpt_resolve(const struct dump *dump, struct section *section);

/*
 * Returns the kind of the section that holds `bytes` if that section may be partly removed, and
 * otherwise KIND_NONE.
 */
enum kind excerpt_kind_of(struct extent bytes);

/* Makes a dump read as though more had been removed, so that cudcore-strip can test a removal. */
struct excerpt_filter {
    kind_set kinds;
    /* Works like dump_first_held, for bytes in a section of one of `kinds`. */
    struct extent (*first_kept)(struct excerpt_filter *filter, struct extent bytes);
    /* Is called for each read from such a section. */
    struct error *(*note_read)(struct excerpt_filter *filter, struct extent bytes);
};

/* The dump borrows `filter`, and must be read by one thread only from now on. */
struct error *excerpt_set_filter(struct dump *dump, struct excerpt_filter *filter);
