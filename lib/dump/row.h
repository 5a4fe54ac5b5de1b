/* Rows of tables, and their fields. */
#pragma once

#include "base/limits.h"
#include "dump/dump.h"

/* A zeroed row stands for none: it has no fields and no children. */
struct row {
    const struct dump *dump;
    enum kind kind;
    uint32_t table, number;
    struct extent extent;
    uint8_t bytes[LAYOUT_ROW_SIZE];
};

struct table {
    const struct dump *dump;
    struct section section;
    uint32_t rows, row_size;
};

/*
 * Gives the section of this kind below `parent`, which is NULL for the root. A missing section is
 * given as empty. Parts of the section may have been removed: see dump/excerpt.h.
 */
struct error *row_child(const struct dump *dump, const struct row *parent, enum kind kind,
                        struct section *child);

/* Opens the table of this kind below `parent`. A missing table has no rows. */
struct error *table_open(const struct dump *dump, const struct row *parent, enum kind kind,
                         struct table *table);

struct error *table_read(const struct table *table, uint32_t number, struct row *row);

/* The first row whose field has this value, or none. */
struct error *table_find(const struct table *table, enum field_id id, uint64_t value,
                         struct row *row);

static inline bool row_exists(const struct row *row)
{
    return row->table != 0;
}

/* See struct blank_rows. */
static inline bool row_is_blank(const struct row *row)
{
    return !row->extent.size;
}

/* Whether the row is long enough for the field, and marks it as valid. */
bool field_present(const struct row *row, const struct field *field);

/* A field's bits, or 0 if it is not present. */
uint64_t field_value(const struct row *row, const struct field *field);
bool field_triple(const struct row *row, const struct field *field, uint32_t triple[3]);

/* A string field; NULL if it is empty or lost. */
struct error *field_string(const struct row *row, const struct field *field, struct buffer *storage,
                           const char **text);

/* An enumeration's name for `value`: NULL for "none", and "unknown_N" in `spare` for a new one. */
const char *field_name_of(const struct field *field, uint64_t value, struct short_text *spare);

/* Like the field_ functions above, for a field that is given by its id. */
bool row_has(const struct row *row, enum field_id id);
uint64_t row_get(const struct row *row, enum field_id id);
bool row_triple(const struct row *row, enum field_id id, uint32_t triple[3]);
struct error *row_copy_string(const struct row *row, enum field_id id, char **copy);

/* Registers, predicates or barriers. */
struct words {
    bool present;
    uint32_t count;
    uint32_t values[LIMIT_REGISTERS];
    bool held[LIMIT_REGISTERS]; /* false where cudcore-strip removed the value */
};

/* Ask this before using `values[number]`. */
static inline bool words_hold(const struct words *words, size_t number)
{
    return number < words->count && words->held[number];
}

struct error *row_words(const struct row *row, enum kind kind, struct words *words);
