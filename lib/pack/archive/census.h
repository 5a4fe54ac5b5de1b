/* Which store files the members of an archive need. */
#pragma once

#include "pack/archive/archive.h"

/* What the members that need one store file say of it. */
struct need {
    time_t newest;   /* the modification time of the newest such member */
    bool own;        /* one of them belongs to this archive, and not to another inside it */
    bool has_parity; /* one of them was written when the file had parity */
};

struct census {
    const struct store *store;
    struct store_list needed;
    VECTOR(struct need) needs; /* in the order of `needed` */
    string_list linked;        /* the members that lie outside, and that links lead to */
    string_list rewritten;     /* the members that hold an earlier form; one may be listed twice */
    bool id_is_used;           /* some member has the id that store/id holds */
    bool settled;              /* see survey_archive */
    struct error *unreadable;  /* the error of the first member that could not be read */
    bool link_is_unreadable;   /* that member is a link, or lies behind one */
};

/* Reads every member's directory. `census` must be zeroed, and borrows `store`. */
struct error *census_take(const struct store *store, struct census *census);
void census_release(struct census *census);

/* All zeros for a file that no member needs. */
struct need census_need(const struct census *census, struct store_name name);

/* Like archive_each_member, and then visits the linked members too. */
struct error *census_each_member(const struct census *census, const struct member_visitor *visitor);
