/* The wording of a triage report's bugs, shared by all markups. Phrases are not escaped. */
#pragma once

#include "report/text.h"
#include "triage/triage.h"

/* An idle dump is listed like a bug, but is none and has no id. */
static inline const char *bug_id(const struct bug *bug)
{
    return bug->record->is_idle ? NULL : bug->record->id;
}

/* The dumps at hand or, if there are none, those of the history. */
uint64_t bug_dump_count(const struct bug *bug);

bool bug_is_snapshot(const struct bug *bug);

struct totals {
    uint64_t dumps, bugs, idle;
    uint64_t new, regressed, fixed, back; /* all 0 without a history */
};

/* Of the listed bugs. */
struct totals triage_totals(const struct triage *triage);

/* "80 dumps, 42 bugs, 3 new, 1 regressed; 1 unreadable". */
void triage_print_totals(struct buffer *out, const struct triage *triage);

/* Appends a sentence about the suspect GPU. Returns false if no listed bug is tied to it. */
bool triage_print_suspect(struct buffer *out, const struct triage *triage);

/* "NEW", "known, back after 45 days" and so on; empty without a history. */
struct short_text bug_standing(const struct triage *triage, const struct bug *bug);
bool bug_is_alarming(const struct triage *triage, const struct bug *bug);
bool bug_is_back(const struct triage *triage, const struct bug *bug);

/* The label `commit`, cut short if it is a hash; empty if there is none. */
struct short_text sighting_commit(const struct sighting *sighting);

/* When the bug was seen and at which commits, its fix, its note, and its suspect GPU. */
void bug_print_history(const struct fact_list *list, const struct bug *bug);

/* Appends "NEW: illegal address in scatter at scatter.cu:9". */
void bug_print_title(struct buffer *out, const struct triage *triage, const struct bug *bug);

/* Appends the title and a count, such as "(2 dumps)". */
void bug_print_heading(struct buffer *out, const struct triage *triage, const struct bug *bug);

/* Appends the hosts of its dumps, as "node7 (3), node9 (1)", or else the hosts in the history. */
void bug_print_hosts(struct buffer *out, const struct bug *bug);

/* The other lines at which its dumps stopped, and their tests and ranks. */
void bug_print_hits(const struct fact_list *list, const struct bug *bug);

/* Each value of the other labels, with its count. */
void bug_print_labels(const struct fact_list *list, const struct bug *bug);

/* The dump that is shown, and the others. */
void bug_print_dumps(const struct fact_list *list, const struct bug *bug);

/* Its id, and which other bugs it resembles. */
void bug_print_identity(const struct fact_list *list, const struct triage *triage,
                        const struct bug *bug);

/* Prints all the facts above, and the report of the dump that is shown. For MARKUP_TEXT only. */
void bug_print_facts(const struct fact_list *list, const struct triage *triage,
                     const struct bug *bug);
