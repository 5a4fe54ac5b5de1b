#include "triage/nights.h"

#include "analysis/result/origin.h"
#include "base/emit.h"

#include <time.h>

#define DAY 86400

/* Night 0 is the one that ends on the first day of 1970. */
uint32_t night_of(uint64_t time)
{
    return (uint32_t)min_u64(time / DAY + (time % DAY >= DAY / 2), NIGHT_UNKNOWN);
}

struct short_text format_minute(uint64_t time)
{
    struct short_text result = {0};
    struct tm parts;
    if (time != TIME_UNKNOWN && gmtime_r(&(time_t){(time_t)time}, &parts))
        strftime(result.text, sizeof result.text, "%Y-%m-%d %H:%M UTC", &parts);
    return result;
}

struct short_text format_night(uint32_t night)
{
    struct short_text result = {0};
    struct tm parts;
    if (night != NIGHT_UNKNOWN && gmtime_r(&(time_t){((time_t)night - 1) * DAY}, &parts))
        strftime(result.text, sizeof result.text, "%Y-%m-%d", &parts);
    return result;
}

void time_emit(struct buffer *out, const char *key, uint64_t time)
{
    const struct short_text date = origin_date(time == TIME_UNKNOWN ? 0 : time);
    emit_nonempty(out, key, date.text);
}

/* timegm would take the 31st of April for the 1st of May, so the day is checked afterwards. */
static bool parse_seconds(const char *text, const char *format, time_t *seconds)
{
    struct tm parts = {0};
    const char *end = strptime(text, format, &parts);
    const struct tm given = parts;
    *seconds = timegm(&parts) - given.tm_gmtoff;
    return end && !*end && parts.tm_mday == given.tm_mday;
}

bool time_parse(const char *text, uint64_t *time)
{
    time_t seconds;
    const bool is_time = parse_seconds(text, "%FT%T%z", &seconds) ||
                         parse_seconds(text, "%F %T%z", &seconds) ||
                         parse_seconds(text, "%F", &seconds);
    *time = (uint64_t)seconds;
    return is_time && seconds > 0;
}

bool night_parse(const char *text, uint32_t *night)
{
    time_t seconds;
    const bool is_date = parse_seconds(text, "%F", &seconds);
    *night = (uint32_t)(seconds / DAY + 1);
    return is_date && seconds >= -DAY;
}

/* Nights mostly come in order, so the search starts at the end. */
struct error *nights_at(night_list *nights, uint32_t number, struct night **night)
{
    TRY(VECTOR_RESERVE(nights, nights->count + 1));
    size_t at = nights->count;
    while (at && nights->items[at - 1].number >= number)
        at--;
    *night = &nights->items[at];
    if (at < nights->count && (*night)->number == number)
        return NULL;
    memmove(*night + 1, *night, (nights->count++ - at) * sizeof **night);
    **night = (struct night){number};
    return NULL;
}

void nights_release(night_list *nights)
{
    VECTOR_EACH (night, nights)
        free(night->dump_ids.items);
    free(nights->items);
}

uint64_t nights_dump_count(const night_list *nights)
{
    uint64_t dumps = 0;
    VECTOR_EACH (night, nights)
        dumps += night->dumps;
    return dumps;
}

size_t nights_dated(const night_list *nights)
{
    const bool has_undated =
        nights->count && nights->items[nights->count - 1].number == NIGHT_UNKNOWN;
    return nights->count - has_undated;
}

uint32_t nights_absence(const night_list *nights, uint32_t since)
{
    for (size_t i = nights_dated(nights); i > 1 && nights->items[i - 1].number >= since; i--) {
        const uint32_t days = nights->items[i - 1].number - nights->items[i - 2].number;
        if (days >= LONG_ABSENCE)
            return days;
    }
    return 0;
}
