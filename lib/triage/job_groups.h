/*
 * Dumps are gathered in pieces, each of one place, one launch and one moment. A piece is a
 * `struct job_group`. Once the attempts are known, the pieces of each are joined into groups.
 */
#pragma once

#include "triage/job.h"

/* Equal for the dumps of one piece. */
struct hash128 job_piece_key(const struct report *report);

/* Shares the report if it is the piece's earliest. */
struct error *job_piece_add(struct job_group *piece, const char *path, struct report *report);

/* Joins the pieces, counts their ranks, and compares their launches. */
struct error *job_join_pieces(struct job_view *job);

void job_group_release(struct job_group *group);
