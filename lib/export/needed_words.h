/*
 * Finds the few registers and words of memory that a dump's report rests on. It knows nothing of
 * the rules of the analysis: it hides words, and sees whether the report is still the same.
 */
#pragma once

#include "base/progress.h"
#include "code/program.h"

struct needed_words;

/*
 * Makes the dump read as though all else were removed, until `*needed` is freed. Of the parameters,
 * those that a kernel reads stay too. With `only_params`, nothing but unread parameters goes.
 */
struct error *needed_words_find(struct dump *dump, struct program *program, bool only_params,
                                const struct work_options *work, struct needed_words **needed);
void needed_words_free(struct needed_words *needed);
DEFINE_OWNED(needed_words_free, struct needed_words)

/* False if the search ran out of work, so that some words may have stayed without need. */
bool needed_words_are_fewest(const struct needed_words *needed);
