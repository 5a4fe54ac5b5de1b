/*
 * Treats dumps as the ranks of distributed jobs. It groups the ranks that failed or wait alike, and
 * puts the likeliest culprit first. doc/internals/roles.md gives the rules.
 */
#pragma once

#include "analysis/result/report.h"
#include "base/hash.h"
#include "triage/job_ranks.h"
#include "triage/nights.h"

enum job_role {
    ROLE_FIRST,  /* failed, and no other is known to have failed earlier */
    ROLE_FAILED, /* failed later */
    ROLE_ODD,    /* is not where the others are */
    ROLE_WAITING,
    ROLE_IDLE,
};

/* The name that JSON uses. */
const char *job_role_name(enum job_role role);

struct job_dump {
    char *path;
    char *host;         /* NULL if unknown; untrusted, as all labels are */
    uint64_t time;      /* or TIME_UNKNOWN */
    uint32_t rank;      /* as labelled, or NO_RANK */
    uint32_t pid;       /* 0 if unknown */
    const char *status; /* NULL if the dump is whole */
};

/* Earliest first. Takes two `const struct job_dump *`. */
int job_dumps_compare(const void *left, const void *right);

/* Whether the labels show that two dumps are not of one process. */
bool job_dumps_differ_in_process(const struct job_dump *a, const struct job_dump *b);

/* How a group's launch size compares with those of the other ranks in the same collective. */
struct launch_comparison {
    bool differs;  /* the ranks did not all launch the same size */
    bool is_usual; /* all of this group launched `usual` */
    bool is_odd;   /* this group is in a minority that did not launch `usual` */
    struct launch_size usual;
    /* The launch of one of this group's ranks. One that differs from `usual` is preferred. */
    struct launch_size own;
    uint64_t usual_ranks;
};

/* The dumps of one job that failed alike, or wait alike. */
struct job_group {
    enum job_role role;
    char *reason;      /* why it has its role, in at most 140 bytes of ASCII */
    bool order_proved; /* for ROLE_FIRST and ROLE_FAILED; if false, `reason` says why */
    bool is_helper;    /* idle processes that are no ranks, such as a launcher */
    bool is_new;       /* not in --known; the caller sets it after job_set_finish */

    VECTOR(struct job_dump) dumps; /* earliest first */
    rank_set ranks;
    size_t unranked;               /* how many processes have no rank */
    struct report *report;         /* of the first dump */
    const struct wait_group *wait; /* for a snapshot, the wait that best sets it apart; or NULL */

    /* Used only while gathering and ordering. */
    struct job_dump shown; /* the dump that `report` came from; borrows its strings */
    struct launch_comparison launch;
    unsigned standing;
};

/* The labels that tell the attempts of one job apart. Each is NO_RANK if it is not set. */
struct attempt_labels {
    uint32_t requeue, step, restart;
};

/* One attempt of a job. */
struct job_view {
    char *name;           /* the label `job`; NULL if no dump has one */
    bool has_other_names; /* with `as_one`: the dumps differ in the label `job` */
    struct attempt_labels labels;
    size_t attempt, attempt_count;   /* from 1, in the order of time */
    bool split_by_inference;         /* times and pids set it apart from another attempt */
    bool ranks_are_shared;           /* processes share a label `rank`, so no rank is used */
    bool may_span_attempts;          /* a process may be a restart of another with its rank */
    VECTOR(struct job_group) groups; /* the likeliest culprit first */
    size_t dump_count, unranked;
    uint32_t world_size; /* the greatest that a label gives; 0 if none does */
    rank_set ranks;      /* that left a dump */
    rank_set missing;    /* that left no dump, or only an unranked or unreadable dump */
    rank_set repeated;   /* that left several */
};

/* A zeroed set is empty, and makes a job of the dumps that share a label `job`. */
struct job_set {
    bool as_one;                  /* all dumps are one job, whatever their labels */
    bool keeps_maps;              /* else each report loses `hang.map`, which is most of its size */
    VECTOR(struct job_view) jobs; /* by name, and then by time */
    struct map by_name, by_subgroup;
};

/* Adds a dump to its job, and may keep a reference to its report. */
struct error *job_set_gather(struct job_set *set, const char *path, struct report *report);

/* Gives the groups their roles and order. Without `as_one`, drops the jobs of a single rank. */
struct error *job_set_finish(struct job_set *set);

void job_set_release(struct job_set *set);

/* How many ranks a group stands for. A process without a rank counts as one. */
uint64_t job_group_size(const struct job_group *group);

/* The host of the group's dumps; NULL if they have several hosts, or if any dump has none. */
const char *job_group_host(const struct job_group *group);
