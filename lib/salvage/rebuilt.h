/* A rebuilt section table: the headers that survived, then those that a scan adds. */
#pragma once

#include "dump/dump.h"

struct rebuilt;

struct error *rebuilt_new(struct rebuilt **created);
void rebuilt_free(struct rebuilt *table);
DEFINE_OWNED(rebuilt_free, struct rebuilt)

/* Starts the table with what arrived of the original one, if anything. */
struct error *rebuilt_keep_survivors(struct rebuilt *table, const struct elf_table *original);

/* The offset up to which the surviving headers describe the file. */
uint64_t rebuilt_covered(const struct rebuilt *table);

/*
 * Adds a section and gives its index. Sections must come in the order of the file. A section that
 * starts before rebuilt_covered is not added: `*index` is then the index of its surviving header,
 * or 0 if there is none.
 */
struct error *rebuilt_add(struct rebuilt *table, const Elf64_Shdr *header, uint32_t *index);

/* Assigns a section to another row of its parent, unless its own header survived. */
struct error *rebuilt_set_row(struct rebuilt *table, uint32_t index, uint32_t row);

/* Makes `*table` the dump's section table. On success the dump owns it, and `*table` is NULL. */
struct error *rebuilt_install(struct rebuilt **table, uint32_t names, struct dump *dump);
