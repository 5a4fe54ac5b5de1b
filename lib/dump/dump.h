/* An opened dump: its sections, and the tree that their links form. It is not thread-safe. */
#pragma once

#include "dump/layout.h"
#include "source/elf.h"

enum dump_status {
    DUMP_OK,
    DUMP_DAMAGED,
    DUMP_TRUNCATED,
};

/* Global or managed memory. */
struct region {
    uint64_t address;
    struct extent bytes;
    uint32_t section;
    enum kind kind;
    uint32_t furthest; /* of this region and those before it, the one that ends last */
};

/* The tree, in 16 bytes a section. Offsets and sizes stay in the section table. */
struct tree {
    uint32_t *parent;
    uint32_t *slot;        /* the parent's row and the section's kind; 0 if left out as bad */
    uint32_t *children;    /* sorted by parent, then by slot */
    uint32_t *first_child; /* where each section's run of `children` starts */
};

/*
 * A salvage cannot always tell which SM held some blocks. They then hang from blank rows, which
 * follow the real ones of the SM table and have no fields.
 */
struct blank_rows {
    uint64_t table;
    uint32_t first, count;
};

struct note_listener {
    void (*hear)(const void *context, const char *note);
    const void *context;
};

struct dump {
    struct source *source;
    struct source *owned_source; /* `source` again, if it is to be closed with the dump */
    struct source *marked;       /* `source` again, if it hides the holes of a marked file */
    struct source *cache;        /* the same bytes, for small reads */
    const struct layout *layout;
    struct elf_table table;
    struct source *rebuilt_table; /* what `table` reads, after a salvage */
    struct tree tree;
    struct extent names, strings;
    uint32_t strings_section;
    VECTOR(struct region) regions;        /* sorted by address */
    struct extent unplaced_memory;        /* salvaged, but its addresses are lost */
    VECTOR(struct blank_rows) blank_rows; /* sorted by table */
    bool threads_salvaged;                /* a salvage found every thread */

    enum dump_status status;
    uint64_t missing_bytes; /* of a truncated dump: at least this many */
    /*
     * The ranges that the dump's storage has lost; dump_holds returns false for them. They make the
     * dump "damaged" to the user, but do not change `status`, because all that the remaining
     * sections say is still true.
     */
    extent_list holes;
    struct buffer problem; /* what is wrong, if anything */
    uint64_t problem_count;
    string_list notes;             /* what opening it found that this release does not decode */
    struct note_listener listener; /* hears the notes that arise later; may be unset */
};

struct section {
    uint32_t index;
    enum kind kind;
    Elf64_Shdr header;
    struct extent bytes; /* what the file has of it */
    bool usable;         /* false if it was left out of the tree as bad */
};

/*
 * Creates a dump that borrows `source` and `layout`. Next call dump_read_sections, or salvage it.
 */
struct error *dump_create(struct source *source, const struct layout *layout,
                          struct dump **created);

/*
 * Fails with ERROR_TRUNCATED or ERROR_CORRUPT if there is no whole section table. A bad section
 * only makes the dump DUMP_DAMAGED.
 */
struct error *dump_read_sections(struct dump *dump);

void dump_close(struct dump *dump);
DEFINE_OWNED(dump_close, struct dump)

/* Records something wrong. The first few problems are spelled out, and the rest counted. */
void dump_report(struct dump *dump, enum dump_status status, const char *format, ...) PRINTF(3, 4);

/* If the source knew of lost bytes when it was opened, records them in `dump->holes`. */
struct error *dump_note_loss(struct dump *dump);

/*
 * Takes over `error`, which came from reading the dump. If the reason is a hole that was not known,
 * this lists all holes and returns NULL: the work can then be done again, and will avoid them.
 */
struct error *dump_find_holes(struct dump *dump, struct error *error);

/* Gives the error of `call`, which is made again if it failed at a hole that was not known. */
#define AVOIDING_HOLES(dump, call)                                         \
    ({                                                                     \
        struct error *first_error = (call);                                \
        first_error ? dump_find_holes(dump, first_error) ?: (call) : NULL; \
    })

/* Tells the listener that some detail is unavailable. The dump's status does not change. */
static inline void dump_note(const struct dump *dump, const char *note)
{
    if (dump->listener.hear)
        dump->listener.hear(dump->listener.context, note);
}

/* "ok", "damaged" or "truncated". */
const char *dump_status_name(const struct dump *dump);

/* What is wrong, or NULL. */
const char *dump_problem(struct dump *dump);

/* Like dump_problem, but as an error that the caller owns. */
struct error *dump_problem_error(struct dump *dump);

static inline uint32_t dump_section_count(const struct dump *dump)
{
    return (uint32_t)dump->table.count;
}

/* The blank rows of an SM table. Their count is 0 if the table has none. */
struct blank_rows dump_blank_rows(const struct dump *dump, uint32_t table);

/* Describes section `index`. Section 0 is empty, and stands in for any section that is missing. */
struct error *dump_section(const struct dump *dump, uint32_t index, struct section *section);

typedef struct error *section_visitor(void *context, const struct section *section);
struct error *dump_each_section(const struct dump *dump, section_visitor *visit, void *context);

/* Gives the section's name, which may point into `storage`, or NULL if the dump has lost it. */
struct error *dump_section_name(const struct dump *dump, const struct section *section,
                                struct buffer *storage, const char **name);

/* Reads from within a section. */
struct error *dump_read(const struct dump *dump, struct extent bytes, uint64_t offset, void *data,
                        size_t size);

/* The region that holds `address`, or NULL. */
const struct region *dump_region_at(const struct dump *dump, uint64_t address);

/* The region that is nearest to `address`, or NULL if there are none. */
const struct region *dump_region_near(const struct dump *dump, uint64_t address);

static inline uint64_t region_end(const struct region *region)
{
    return region->address + region->bytes.size;
}
