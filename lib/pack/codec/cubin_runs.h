/*
 * Sorts a cubin's bytes by what they hold. Its code goes into one frame and the rest into another,
 * so that symbols and line tables can be read without decoding any code.
 */
#pragma once

#include "base/alloc.h"
#include "pack/codec/tables.h"
#include "source/elf.h"

/* The sort of a run of code, for code_encode. The other runs are for tables_encode. */
#define SORT_CODE TABLE_SORT_COUNT

/*
 * A cubin below this size that has no history may be smaller as one plain frame than split in two.
 */
#define CUBIN_LEAST_SPLIT KIB(64)

typedef struct error *cubin_header_visitor(void *context, const Elf64_Shdr *header);

/* Finds the cubin's section table, and visits its headers. A malformed cubin has none. */
struct error *cubin_each_header(struct source *source, struct extent cubin, struct elf_table *table,
                                cubin_header_visitor *visit, void *context);

typedef VECTOR(struct row_run) row_run_list;

/*
 * Appends runs that add up to `slice`, which is all or part of `cubin`, and at most 8 MiB. Each
 * has whole rows or instructions. What makes no sense as a cubin is TABLE_NONE.
 */
struct error *cubin_runs(struct source *source, struct extent cubin, struct extent slice,
                         row_run_list *runs);
