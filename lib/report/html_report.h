/* The parts of a report, for a page of HTML. Each adds to the view's current node. */
#pragma once

#include "base/html.h"
#include "report/text.h"

/* Returns a list whose facts are added to the view, for templates/facts.html. */
struct fact_list view_facts(struct view *view, bool full);

/* The kernel's short name, its library, and what kind of crash it was. */
void view_title(struct view *view, const struct report *report);

void view_frame(struct view *view, const struct stack_frame *frame);
void view_stack(struct view *view, const stack *frames);
void view_lanes(struct view *view, const struct report *report);
void view_hang(struct view *view, const struct report *report);

/* The cause or the waits, the stack, the thread, the launch and the lanes. */
void view_report(struct view *view, const struct report *report, bool full);
