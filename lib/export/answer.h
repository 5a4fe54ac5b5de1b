/*
 * Hashes what the tools report about a dump, so that cudcore-strip can check whether hiding some
 * words changes the report.
 */
#pragma once

#include "analysis/cause/fault.h"

/* The hashes cover the summary without its parameters and, for a snapshot, the table `waits`. */
struct answer {
    struct dump *dump;
    struct program *program;
    struct fault located; /* found from the tables alone, which are never removed */
    VECTOR(struct hash128) parts;
    uint64_t threads_visited; /* counts the work of a snapshot's analyses */
};

/* Analyses the dump, and records the hashes. `answer` borrows `dump` and `program`. */
struct error *answer_record(struct dump *dump, struct program *program, struct answer *answer);
void answer_release(struct answer *answer);

/*
 * Analyses the dump again, and sets `*same` if the hashes match the recorded ones. An analysis that
 * fails on a removed byte counts as different, and is no error.
 */
struct error *answer_check(struct answer *answer, bool *same);
