/*
 * The links in a tar or zip file. A link is not followed. It is harmless if its target is read as
 * a member of the same file, which is known only after the last member; any other may hide a dump.
 */
#pragma once

#include "base/alloc.h"
#include "base/hash.h"
#include "source/bundle.h"

struct member_link {
    char *path;
    char *target; /* as a member's path; NULL if it leads out of the file */
};

struct member_links {
    struct map paths; /* of the members and their folders; the value says whether it is a link */
    VECTOR(struct member_link) list; /* those that were not covered yet when they were noted */
    size_t text_size;
    bool overflowed; /* some such links are not in the list */
};

void member_links_release(struct member_links *links);

/* Notes the member at `path`. The first `root_length` bytes of that name the tar or zip file. */
struct error *member_links_note(struct member_links *links, const char *path, size_t root_length,
                                const struct bundle_member *member);

/* Whether the link leads to a noted member, to a folder of one, or through another link. */
bool member_link_is_covered(const struct member_links *links, const struct member_link *link);
