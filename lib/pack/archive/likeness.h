/* Whether a dump is the one that a damaged member stands for. */
#pragma once

#include "source/source.h"

enum dump_likeness {
    LIKENESS_NONE,
    LIKENESS_FITS, /* all that can be read of the member is the same, but nothing proves the rest */
    LIKENESS_CERTAIN, /* the member has no holes, or its hashes vouch for what is in them */
};

struct error *likeness_judge(struct source *member, const extent_list *holes, struct source *dump,
                             enum dump_likeness *likeness);
