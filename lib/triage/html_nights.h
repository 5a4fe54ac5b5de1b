/* The history by night, for templates/triage.html. */
#pragma once

#include "base/html.h"
#include "triage/triage.h"

/* The chart has room for eleven years. The strip in a bug's row shows only the latest nights. */
#define MOST_CHART_NIGHTS 4096
#define MOST_STRIP_NIGHTS 21

struct chart_night {
    uint32_t number;
    uint64_t dumps;
    uint64_t first_seen; /* dumps of bugs that have no earlier night */
};

struct chart {
    VECTOR(struct chart_night) nights; /* those with dumps, the earliest first */
    /* Dumps before the chart's first night, and dumps without a time. */
    uint64_t earlier, undated;
};

struct error *chart_make(const struct triage *triage, struct chart *chart);
void chart_release(struct chart *chart);

void view_chart(struct view *view, const struct chart *chart);

/* Adds the chart's nights in which one bug was seen: as a strip, and as bits for the filter. */
void view_nights_seen(struct view *view, const struct chart *chart, const night_list *nights);
