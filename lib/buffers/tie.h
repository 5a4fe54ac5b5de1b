/*
 * Ties a buffers file to its dump. Addresses alone cannot do that, because a pool has the same ones
 * in every run. The tie is one more key on the file's first line; doc/buffers.md describes it.
 */
#pragma once

#include "base/jsonfile.h"
#include "dump/dump.h"

#define TIE_KEY "cudcore_dump"

/* Identifies a dump, even after it has been packed or stripped. A member is 0 if unknown. */
struct buffers_tie {
    uint64_t time, thread, context;
    bool assumed; /* the file lay beside this dump, but nothing confirmed that it was of its run */
};

enum tie_match {
    TIE_UNKNOWN,
    TIE_SAME,
    TIE_OTHER
};

struct error *tie_of_dump(const struct dump *dump, struct buffers_tie *tie);

/* Compares the members that are known in both ties. */
enum tie_match tie_compare(const struct buffers_tie *a, const struct buffers_tie *b);

bool tie_is_empty(const struct buffers_tie *tie);

/* Reads the tie of a line, and leaves `*tie` alone if the line has none. */
struct error *tie_parse(const json_t *line, struct buffers_tie *tie);

/* Appends the key, its value and a comma: the text that goes after a line's opening brace. */
void tie_emit(struct buffer *out, const struct buffers_tie *tie);
