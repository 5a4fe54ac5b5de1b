/* The parts of a scan, in the order of the file. Each works on the scanner's current device. */
#pragma once

#include "salvage/scanner.h"

/* modules.c: the context table at `*offset`, and each context's modules. Moves past them. */
bool contexts_start_at(struct scanner *scanner, uint64_t offset);
void scan_contexts(struct scanner *scanner, uint64_t *offset);

/* grids.c: the grids at `*offset`, their parameters and banks, and the SM table. */
bool grid_starts_at(struct scanner *scanner, uint64_t offset);
bool idle_sms_start_at(struct scanner *scanner, uint64_t offset);
bool scan_grids_and_sms(struct scanner *scanner, uint64_t *offset);

/* blocks.c: the blocks, warps and lanes from `offset` to `end`, which is 0 for the last device. */
bool block_row_test(const struct scanner *scanner, struct bytes row, uint32_t number);
void scan_blocks(struct scanner *scanner, uint64_t offset, uint64_t end);

/* trailer.c: where the metadata and the string tables start, if they follow `offset`; else 0. */
uint64_t trailer_find(struct scanner *scanner, uint64_t offset);
void trailer_add(struct scanner *scanner);

/*
 * placement.c: attaches each block table to its SM's row, or to a blank row if the SM is unknown.
 */
void place_blocks(struct scanner *scanner, struct dump *dump);
