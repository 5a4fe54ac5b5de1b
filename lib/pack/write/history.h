/* Chooses what a new frame is coded against, among the frames of the archive. */
#pragma once

#include "pack/write/catalog.h"

/*
 * Appends `size` bytes of a frame to the history. catalog_pieces must have been called for that
 * frame. The bytes are cut short when the history is full. Nothing is appended if the bases would
 * be too many, too costly to decode, or too deeply chained.
 */
struct error *history_add(struct history *history, const struct catalog *catalog,
                          struct frame_position from, uint32_t size);

/* Appends the code of the archived modules whose kernels are named most like this piece's. */
struct error *history_add_siblings(struct history *history, struct catalog *catalog,
                                   const struct code_piece *code);

/*
 * Builds the history for a job of pages. Each page is paired with the page that an earlier dump had
 * at the same offset, or with zeros if there is none.
 */
struct error *history_pair_pages(struct catalog *catalog, struct job *job);
