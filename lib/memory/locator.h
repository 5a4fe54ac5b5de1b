/* Parses a location, which is how a user names a place in GPU memory. See doc/mem.md. */
#pragma once

#include "base/error.h"

enum locator_kind {
    LOCATOR_ADDRESS,
    LOCATOR_SYMBOL,
    LOCATOR_PARAM,
    LOCATOR_SHARED,
    LOCATOR_LOCAL,
    LOCATOR_BANK,
};

struct locator {
    enum locator_kind kind;
    char *name;      /* of a symbol, or of a parameter that is not given by number */
    char *path;      /* from a parameter, such as ".rows[2].cells", "[19]" or "->next" */
    uint64_t number; /* of a parameter or a bank */
    bool inside;     /* the pointer is not the parameter, but lies `position` bytes into it */
    uint64_t position;
    uint64_t offset;       /* from the named thing, or from the start of the address space */
    unsigned element_size; /* from --type, for an index in `path`; the parser leaves it 0 */
};

struct error *locator_parse(const char *text, struct locator *locator);
void locator_release(struct locator *locator);

/*
 * Whether the location may be in local memory, so that it matters which thread of a warp is meant.
 * A bare address may be, since it can be a generic address.
 */
bool location_may_be_local(const char *text);

/* Cuts "+OFFSET" off the text, if it ends so. Any other plus sign is a name's, as in `operator+`.
 */
bool location_cut_offset(char *text, uint64_t *offset);

/* Parses a list of at most `most` comma-separated numbers. Returns their count, or 0 on error. */
size_t numbers_parse(const char *text, uint64_t *numbers, size_t most);
