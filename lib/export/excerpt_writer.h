/* Builds the record that dump/excerpt.h reads. doc/internals/sharing.md gives its format. */
#pragma once

#include "dump/excerpt.h"
#include "export/remains.h"

/* A zeroed writer has listed nothing. */
struct excerpt_writer {
    struct buffer entries;
    uint32_t last_index;
};

/*
 * Adds a section to the record, with the bytes of it that the dump holds, and counts those in
 * `remains`. `section` must have been through excerpt_resolve. `new_index` is its index in the new
 * dump, and must rise from call to call.
 */
struct error *excerpt_writer_add(struct excerpt_writer *writer, const struct dump *dump,
                                 const struct section *section, uint32_t new_index,
                                 struct remains *remains);

/* Appends the whole record to `out`. */
struct error *excerpt_writer_finish(const struct excerpt_writer *writer, uint32_t section_count,
                                    bool knows_mappings, struct buffer *out);
