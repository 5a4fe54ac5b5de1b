/* Lists a dump's sections for users, each with its name and its path in a split folder. */
#pragma once

#include "base/buffer.h"
#include "dump/dump.h"

struct listed_section {
    struct section section; /* index 0 stands for salvaged memory whose addresses are lost */
    const char *name;       /* NULL if lost */
    const char *path;       /* NULL if it has no bytes */
};

typedef struct error *listing_visitor(void *context, const struct listed_section *listed);

/* Visits every section in the dump's order. A path is made of kinds and rows, never of names. */
struct error *listing_walk(const struct dump *dump, listing_visitor *visit, void *context);

/* Emits the members that describe a section. */
void listing_emit(struct buffer *out, const struct listed_section *listed);

/* Emits those members as a whole line of the table `sections`. */
void listing_emit_line(struct buffer *out, const char *operand, const struct dump *dump,
                       const struct listed_section *listed);

/* These print the listing as text: its heading, and the line of one section. */
void listing_print_heading(struct buffer *out);
void listing_print(struct buffer *out, const struct listed_section *listed);
