/*
 * Finds a dump's sections from their bytes alone; doc/salvage.md says on what evidence. This is
 * what the parts of a scan share.
 *
 * Like a cursor, a scanner remembers that it failed, and finds nothing from then on.
 */
#pragma once

#include "salvage/rebuilt.h"

/* The size of a row of each table, as one generation of drivers writes it. */
struct era {
    uint32_t sizes[KIND_COUNT];
};

/* The row from which a section hangs. */
struct hook {
    uint32_t table, row;
};

/* The bytes do not name the SM of a block table, because idle SMs leave no trace between them. */
struct found_blocks {
    uint32_t section;
    uint32_t sm; /* a row, or SM_UNKNOWN */
    bool faulted;
};

#define SM_UNKNOWN UINT32_MAX

struct found_device {
    struct hook hook;
    uint8_t row[LAYOUT_ROW_SIZE];
    size_t row_size;
    uint32_t sm_section, sm_count;
    uint64_t sm_offset;
    VECTOR(struct found_blocks) blocks;
};

/* What a handle or an address stands for. */
enum landmark {
    LANDMARK_CODE, /* the start of a loaded text section */
    LANDMARK_CONTEXT,
    LANDMARK_GRID, /* gives the registers that its threads are allotted */
};

/* One reading of the bytes, by the row sizes of one era. */
struct reading {
    struct era era;
    struct rebuilt *table; /* NULL for a trial, which only keeps the score */
    uint64_t score;        /* how many rows and cubins were found */
    uint32_t sound_warps;  /* how many added up to the byte */
    bool has_gaps;         /* some threads' bytes did not */
    bool grid_size_doubted;
    uint64_t start; /* of the device table */
    VECTOR(struct found_device) devices;
    struct found_device *device; /* the one being read */
    struct map landmarks;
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
    struct reading reading;
};

void scanner_start(struct scanner *scanner, const struct dump *dump, uint64_t end);
void scanner_release(struct scanner *scanner);
void reading_release(struct reading *reading);

/* One warp can add up in the wrong era by chance; these many cannot. */
#define CONVINCING_WARPS 8

static inline bool reading_is_settled(const struct reading *reading)
{
    return !reading->table && reading->sound_warps >= CONVINCING_WARPS;
}

/* Keeps the first error, and says whether all is well. */
bool scanner_try(struct scanner *scanner, struct error *error);

/* Takes from the steps that are left. */
bool scanner_spend(struct scanner *scanner, uint64_t steps);

#define PEEK_MOST KIB(128)

/* These bytes, or none if they did not all arrive. They last until the next peek. */
struct bytes scanner_peek(struct scanner *scanner, uint64_t offset, size_t size);

/* Where `needle` first stands at or after `from`, or `end`. */
uint64_t scanner_search(struct scanner *scanner, uint64_t from, struct bytes needle);

static inline uint64_t rows_size(const struct scanner *scanner, enum kind kind, uint64_t rows)
{
    return rows * scanner->reading.era.sizes[kind];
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
    const struct found_device *device = scanner->reading.device;
    return (uint32_t)peeked(scanner, (struct bytes){device->row, device->row_size}, id);
}

/* Whether these bytes can be row `number` of a table. It must not peek. */
typedef bool row_test(const struct scanner *scanner, struct bytes row, uint32_t number);

/* How many rows in a run from `offset` pass the test. */
uint32_t scanner_run(struct scanner *scanner, enum kind kind, uint64_t offset, uint32_t most,
                     row_test *test);

/* Whether the row at `offset` is lost to the cut. */
static inline bool scanner_row_is_cut(const struct scanner *scanner, enum kind kind,
                                      uint64_t offset)
{
    return !range_fits(offset, rows_size(scanner, kind, 1), scanner->end);
}

void landmark_put(struct scanner *scanner, enum landmark kind, uint64_t key, size_t value);
bool landmark_get(const struct scanner *scanner, enum landmark kind, uint64_t key, size_t *value);

static inline bool landmark_has(const struct scanner *scanner, enum landmark kind, uint64_t key)
{
    size_t unused;
    return landmark_get(scanner, kind, key, &unused);
}

/* Records a section, unless it is empty, and returns its index or 0. */
uint32_t scanner_add(struct scanner *scanner, enum kind kind, struct hook hook,
                     struct extent bytes);

/* The same for a table at `*offset`, which moves past it. */
uint32_t scanner_add_table(struct scanner *scanner, enum kind kind, struct hook hook,
                           uint64_t *offset, uint32_t rows);
