/* Emits the JSON members for each row of a dump, for both the tree and the flat tables. */
#pragma once

#include "analysis/result/library.h"
#include "analysis/stack/stack.h"
#include "base/printer.h"
#include "state/thread.h"

/* The state of printing one dump. */
struct recorder {
    struct dump *dump;
    const char *operand;
    struct printer *printer;
    struct buffer *out; /* the printer's text */
    struct program *program;
    struct grid_index grids;
    json_t *library_rules; /* loaded on first use */
    stack frames;          /* of one lane */
    struct buffer scratch;
    struct thread_choice choice; /* the block or thread to print; set it after recorder_open */
    const char *buffers_file;    /* set it then too; NULL for the file beside the operand */
};

struct error *recorder_open(struct recorder *recorder, struct dump *dump, const char *operand,
                            struct printer *printer);
void recorder_release(struct recorder *recorder);

/* Emits one field of a row, or null if the row lacks it. */
struct error *record_field(struct recorder *recorder, const struct row *row,
                           const struct field *field);

/*
 * Emits every field that the layout gives this kind of table, and `extra`. If the row does not
 * exist, they are null.
 */
struct error *record_fields(struct recorder *recorder, enum kind kind, const struct row *row);

/* Emits the fields of the place's row of `kind`, and its child sections other than tables. */
struct error *record_row(struct recorder *recorder, enum kind kind, struct place *place);

/* Emits the members of a region of global or managed memory. */
void record_region(struct recorder *recorder, const struct section *section);

/* Emits the name of the kernel of `place->grid`. */
struct error *record_kernel(struct recorder *recorder, const struct place *place);

/* Reads the stack of `place->lane` into `frames`. */
struct error *recorder_read_stack(struct recorder *recorder, struct place *place);

/* Emits the members of frame `index` of the stack that recorder_read_stack read. */
void record_frame(struct recorder *recorder, size_t index);
