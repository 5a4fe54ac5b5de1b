/* What JSON says of each row of a dump. The tree and the flat tables share these members. */
#pragma once

#include "base/printer.h"
#include "dump/walk.h"

/* The state of printing one dump. */
struct recorder {
    struct dump *dump;
    const char *operand;
    struct printer *printer;
    struct buffer *out; /* the printer's text */
    struct buffer scratch;
};

static inline struct recorder recorder_for(struct dump *dump, const char *operand,
                                           struct printer *printer)
{
    return (struct recorder){dump, operand, printer, &printer->text};
}

void recorder_release(struct recorder *recorder);

/* One field of a row, or null. */
struct error *record_field(struct recorder *recorder, const struct row *row,
                           const struct field *field);

/* Every field that the layout gives this kind of table, and `extra`. The row may be none. */
struct error *record_fields(struct recorder *recorder, enum kind kind, const struct row *row);

/* The fields of the place's row of this kind, and what hangs from it other than tables. */
struct error *record_row(struct recorder *recorder, enum kind kind, struct place *place);

/* The members of a region of global or managed memory. */
void record_region(struct recorder *recorder, const struct section *section);
