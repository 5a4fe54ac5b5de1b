/* Adds the buffer names of a buffers file to a report. */
#pragma once

#include "analysis/result/report.h"

/*
 * Names the buffers of the report's cause and parameters. The report keeps no reference to `list`.
 */
struct error *report_name_buffers(struct report *report, const struct buffer_list *list);
