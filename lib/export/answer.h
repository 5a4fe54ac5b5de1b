/* What the tools say of a dump, boiled down to hashes, to see whether it stays the same. */
#pragma once

#include "analysis/cause/fault.h"

/* It covers the summary but for its parameters and, for a snapshot, the table `waits`. */
struct answer {
    struct dump *dump;
    struct program *program;
    struct fault located; /* as the tables give it, which are never removed */
    VECTOR(struct hash128) parts;
};

struct error *answer_record(struct dump *dump, struct program *program, struct answer *answer);
void answer_release(struct answer *answer);

/* Analyses the dump again. An analysis that fails for want of a removed byte is not the same. */
struct error *answer_check(struct answer *answer, bool *same);
