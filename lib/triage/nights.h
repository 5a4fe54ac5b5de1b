/*
 * Dates and nights, as reports and the history file use them. A night runs from noon to noon UTC,
 * so that one run of a nightly job falls within it. It has the date on which it starts.
 */
#pragma once

#include "base/alloc.h"
#include "base/text.h"

/* Times are in seconds since 1970. Older drivers write none into their dumps. */
#define TIME_UNKNOWN UINT64_MAX
#define NIGHT_UNKNOWN UINT32_MAX

/* A bug that was not seen for this many days is said to be back. */
#define LONG_ABSENCE 14

/* Nights are numbered consecutively. TIME_UNKNOWN gives NIGHT_UNKNOWN, which sorts last. */
uint32_t night_of(uint64_t time);

/* "2026-12-25"; empty for NIGHT_UNKNOWN. */
struct short_text format_night(uint32_t night);

/* "2026-12-25 15:14 UTC"; empty for TIME_UNKNOWN. */
struct short_text format_minute(uint64_t time);

/* Emits "2026-12-25T15:14:30Z", or null. */
void time_emit(struct buffer *out, const char *key, uint64_t time);

/* Reads a time with its zone, or a date alone, which stands for its first second in UTC. */
bool time_parse(const char *text, uint64_t *time);

/* Reads what format_night gives. */
bool night_parse(const char *text, uint32_t *night);

/* The dumps of one bug in one night. */
struct night {
    uint32_t number;
    uint64_t dumps;
    VECTOR(uint64_t) dump_ids; /* the ids that are still remembered; may be fewer than `dumps` */
};

/* The earliest first. A zeroed list is empty. */
typedef VECTOR(struct night) night_list;

/* Adds the night if the list lacks it. The result is valid until the next call. */
struct error *nights_at(night_list *nights, uint32_t number, struct night **night);
void nights_release(night_list *nights);

uint64_t nights_dump_count(const night_list *nights);

/* How many nights have a date. They are the first of the list. */
size_t nights_dated(const night_list *nights);

/* The days of the latest long absence that ended in or after the night `since`; else 0. */
uint32_t nights_absence(const night_list *nights, uint32_t since);
