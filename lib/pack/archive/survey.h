/*
 * Finds every member of an archive, even while others move them. One walk of the folders can miss a
 * file that moves from a folder that is still ahead into one that is already done. So a folder that
 * has changed since it was listed is listed again, until none has.
 */
#pragma once

#include "base/error.h"

struct survey_visitor {
    /*
     * May be called several times for one member. If the member lies outside the archive, `link` is
     * the path inside that leads to it; otherwise `link` is NULL.
     */
    struct error *(*visit)(void *context, const char *path, const char *link);
    /* Is called for a link that may have led to members, and that now leads to nothing. */
    struct error *(*dangling)(void *context, const char *link);
    void *context;
};

/* `*settled` is false if the folders never stopped changing, so that a member may be missing. */
struct error *survey_archive(const char *folder, const struct survey_visitor *visitor,
                             bool *settled);
