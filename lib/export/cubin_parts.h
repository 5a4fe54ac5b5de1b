/* Decides which sections and symbols of a cubin stay when it is trimmed. */
#pragma once

#include "analysis/cause/assertion.h"
#include "code/cubin_file.h"

struct trim_request {
    bool drop_ptx;
    /* If set, only this code stays, with what it calls. The keys are those of busy_code_key. */
    const struct map *busy_code;
    const struct assertion *assertion; /* with `busy_code`: the only strings that stay */
    struct extent twin;                /* the unrelocated cubin, if the dump has it */
};

enum section_fate {
    SECTION_STAYS,
    SECTION_EMPTIED, /* its name stays, which may tell what compiled the cubin */
    SECTION_DROPPED,
};

/* Sections and symbols keep their indexes, because much in a cubin refers to them by index. */
struct cubin_parts {
    struct cubin_file file;
    uint8_t *fates;      /* an enum section_fate for each section */
    size_t symbol_table; /* its index; 0 if there is none */
    struct buffer symbols, wide_indexes;
    bool *symbol_stays;
};

struct error *cubin_parts_choose(struct source *source, struct extent cubin,
                                 const struct trim_request *request, struct cubin_parts *parts);
void cubin_parts_release(struct cubin_parts *parts);

static inline bool cubin_parts_keep_symbol(const struct cubin_parts *parts, uint64_t number)
{
    return number < parts->symbols.size / ELF_SYMBOL_SIZE && parts->symbol_stays[number];
}

/* Whether `text` is one of the assertion's three strings. */
bool assertion_has_string(const struct assertion *assertion, const char *text);
