/*
 * The state and helpers that the parts of a scan share. A scan finds a dump's sections from their
 * bytes alone; doc/internals/salvage.md lists the evidence that it uses.
 *
 * Like a cursor, a scanner remembers that it failed, and finds nothing from then on.
 */
#pragma once

#include "salvage/rebuilt.h"

/* The size of a row of each table, as one generation of drivers writes it. */
struct row_sizes {
    uint32_t of[KIND_COUNT];
};

/* The row from which a section hangs. */
struct parent_row {
    uint32_t table, row;
};

/* A block table. Its bytes do not name its SM, and idle SMs leave no trace between the tables. */
struct found_blocks {
    uint32_t section;
    uint32_t sm; /* a row, or SM_UNKNOWN */
    bool faulted;
};

#define SM_UNKNOWN UINT32_MAX

struct found_device {
    struct parent_row parent;
    uint8_t row[LAYOUT_ROW_SIZE];
    size_t row_size;
    uint32_t sm_section, sm_count;
    uint64_t sm_offset;
    VECTOR(struct found_blocks) blocks;
};

/* What a handle or an address that the scan has met stands for. */
enum known_kind {
    KNOWN_CODE, /* the start of a loaded text section */
    KNOWN_CONTEXT,
    KNOWN_GRID, /* gives the registers that its threads are allotted */
};

/* One pass over the bytes, with one set of row sizes. */
struct scan_pass {
    struct row_sizes row_sizes;
    struct rebuilt *table; /* NULL for a trial, which only counts what it finds */
    uint64_t score;        /* how many rows and cubins were found */
    uint32_t exact_warps;  /* how many added up to the byte */
    bool has_gaps;         /* some threads' bytes did not add up */
    bool grid_size_ambiguous;
    uint64_t start; /* of the device table */
    VECTOR(struct found_device) devices;
    struct found_device *device; /* the one being read */
    struct map known;
    struct extent metadata, strings, names;
    uint32_t names_section;
};

struct scanner {
    struct source *source;
    const struct layout *layout;
    uint64_t end;   /* of the sections' bytes */
    uint64_t steps; /* how many are left; keeps the time linear whatever the bytes are */
    struct buffer window;
    uint64_t window_offset;
    struct error *error;
    struct scan_pass pass;
};

void scanner_start(struct scanner *scanner, const struct dump *dump, uint64_t end);
void scanner_release(struct scanner *scanner);
void scan_pass_release(struct scan_pass *pass);

/* One warp can add up with the wrong row sizes by chance; this many cannot. */
#define CONVINCING_WARPS 8

static inline bool scan_pass_is_conclusive(const struct scan_pass *pass)
{
    return !pass->table && pass->exact_warps >= CONVINCING_WARPS;
}

/* Keeps the first error, and says whether all is well. */
bool scanner_try(struct scanner *scanner, struct error *error);

/* Charges `steps` to the scan's budget of work. Returns false if the scan must stop. */
bool scanner_spend(struct scanner *scanner, uint64_t steps);

#define PEEK_MOST KIB(128)

/* Returns the bytes at `offset`, or none if any is missing. They are valid until the next peek. */
struct bytes scanner_peek(struct scanner *scanner, uint64_t offset, size_t size);

/* Where `needle` first stands at or after `from`, or `end`. */
uint64_t scanner_search(struct scanner *scanner, uint64_t from, struct bytes needle);

static inline uint64_t rows_size(const struct scanner *scanner, enum kind kind, uint64_t rows)
{
    return rows * scanner->pass.row_sizes.of[kind];
}

static inline struct bytes scanner_row(struct scanner *scanner, enum kind kind, uint64_t offset)
{
    return scanner_peek(scanner, offset, rows_size(scanner, kind, 1));
}

static inline bool peeked_has(const struct scanner *scanner, struct bytes row, enum field_id id)
{
    const struct field *field = scanner->layout->known[id];
    return field->offset + field->size <= row.size;
}

/* A field of a row that is not in a table yet, or 0. `axis` picks from a triple. */
static inline uint64_t peeked_axis(const struct scanner *scanner, struct bytes row,
                                   enum field_id id, size_t axis)
{
    const struct field *field = scanner->layout->known[id];
    if (!peeked_has(scanner, row, id))
        return 0;
    return field->type == TYPE_TRIPLE ? load_u32(row.data + field->offset + 4 * axis)
                                      : load_uint(row.data + field->offset, field->size);
}

static inline uint64_t peeked(const struct scanner *scanner, struct bytes row, enum field_id id)
{
    return peeked_axis(scanner, row, id, 0);
}

/* A field of the row at `offset`. */
static inline uint64_t scanner_field(struct scanner *scanner, enum kind kind, uint64_t offset,
                                     enum field_id id)
{
    return peeked(scanner, scanner_row(scanner, kind, offset), id);
}

static inline uint32_t scanner_device_field(const struct scanner *scanner, enum field_id id)
{
    const struct found_device *device = scanner->pass.device;
    return (uint32_t)peeked(scanner, (struct bytes){device->row, device->row_size}, id);
}

/* Whether these bytes can be row `number` of a table. It must not peek. */
typedef bool row_test(const struct scanner *scanner, struct bytes row, uint32_t number);

/* How many rows in a run from `offset` pass the test. */
uint32_t scanner_run(struct scanner *scanner, enum kind kind, uint64_t offset, uint32_t most,
                     row_test *test);

/* Whether the row at `offset` reaches past the end of the bytes that arrived. */
static inline bool scanner_row_is_cut(const struct scanner *scanner, enum kind kind,
                                      uint64_t offset)
{
    return !range_fits(offset, rows_size(scanner, kind, 1), scanner->end);
}

void known_put(struct scanner *scanner, enum known_kind kind, uint64_t key, size_t value);
bool known_get(const struct scanner *scanner, enum known_kind kind, uint64_t key, size_t *value);

static inline bool known_has(const struct scanner *scanner, enum known_kind kind, uint64_t key)
{
    size_t unused;
    return known_get(scanner, kind, key, &unused);
}

/* Records a section, unless it is empty, and returns its index or 0. */
uint32_t scanner_add(struct scanner *scanner, enum kind kind, struct parent_row parent,
                     struct extent bytes);

/* Like scanner_add, for a table of `rows` rows at `*offset`. Advances `*offset` past it. */
uint32_t scanner_add_table(struct scanner *scanner, enum kind kind, struct parent_row parent,
                           uint64_t *offset, uint32_t rows);
