/*
 * Finds the few registers and words of memory that a dump's report depends on. The search knows
 * nothing of the analysis: it hides words, and checks whether the report is still the same.
 */
#pragma once

#include "base/progress.h"
#include "code/program.h"

struct needed_words;

/*
 * Runs the search. Until `*needed` is freed, the dump then reads as though all but the needed words
 * were removed. Parameters that the report's kernels read count as needed. With `only_params`, only
 * unread parameters are removed.
 */
struct error *needed_words_find(struct dump *dump, struct program *program, bool only_params,
                                const struct work_options *work, struct needed_words **needed);
void needed_words_free(struct needed_words *needed);
DEFINE_OWNED(needed_words_free, struct needed_words)

/* False if the search used up its budget, so that some needless words may remain. */
bool needed_words_are_fewest(const struct needed_words *needed);
