/* Builds the record that dump/excerpt.h reads. doc/internals/sharing.md gives its format. */
#pragma once

#include "dump/excerpt.h"
#include "export/remains.h"

/* A zeroed writer has listed nothing. */
struct excerpt_writer {
    struct buffer entries;
    uint32_t last_index;
};

/* Lists a section, as excerpt_resolve gave it, with what the dump holds of it. Indexes must rise.
 */
struct error *excerpt_writer_add(struct excerpt_writer *writer, const struct dump *dump,
                                 const struct section *section, uint32_t new_index,
                                 struct remains *remains);

/* Appends the whole record to `out`. */
struct error *excerpt_writer_finish(const struct excerpt_writer *writer, uint32_t section_count,
                                    bool knows_mappings, struct buffer *out);
