/* Prints what the threads of a snapshot wait for, as a diagnosis for people and as JSON. */
#pragma once

#include "analysis/hang/timeout.h"
#include "analysis/result/report.h"
#include "report/facts.h"

/* The likeliest causes, in at most a screen's worth of facts. */
void hang_print(const struct fact_list *list, const struct report *report);

/* "64 threads wait at barrier 3 for 96; warp 2 has not come: it spins at stalls.cu:55" */
void wait_group_print(struct buffer *out, const struct hang *hang, const struct wait_group *group);

/* The members of a line of the table `waits`, from `threads` on. */
struct error *wait_emit_members(struct buffer *out, const struct block_waits *block,
                                const struct wait *wait);

/* The object that schemas/waits.schema.json defines as `group`. */
void wait_group_emit(struct buffer *out, const char *key, const struct hang *hang,
                     const struct wait_group *group);

/* Emits the likeliest cause of a hang, or null unless the report is of a snapshot with threads. */
void hang_emit(struct buffer *out, const char *key, const struct report *report);

/* Emits every lasting wait group of a snapshot, or null if there are too many to list. */
void lasting_waits_emit(struct buffer *out, const char *key, const struct report *report);

/* The object that the same schema defines as `timeout`. */
void timeout_emit(struct buffer *out, const char *key, const struct timeout *timeout);
