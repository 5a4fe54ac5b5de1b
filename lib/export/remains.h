/* Counts and describes the data that a stripped dump still holds and that could be private. */
#pragma once

#include "base/alloc.h"
#include "base/buffer.h"

#define REMAINS_NAMED 4

struct remains {
    uint64_t functions;
    string_list function_names; /* the first few, mangled */
    bool has_lines, has_dwarf, has_assertion;
    uint64_t whole_cubins; /* cubins that could not be parsed, and so were not trimmed */

    uint64_t param_bytes, registers, shared_bytes, local_bytes, global_bytes;
    uint64_t global_places;
    struct {
        uint64_t address, size;
    } first_places[REMAINS_NAMED];
    bool search_cut_short;
};

void remains_release(struct remains *remains);

/* Appends the description as a few indented lines of text. */
struct error *remains_print(const struct remains *remains, struct buffer *out);
