/* Prints a report for people, as a list of labelled facts that starts with the answer. */
#pragma once

#include "report/facts.h"
#include "report/words.h"

/* The assert, the cause, the source and the steps, or what a snapshot's threads wait for. */
void report_print_answer(const struct fact_list *list, const struct report *report);

/* Only the source and the steps, in at most `room` lines unless the essential ones need more. */
void report_print_steps(const struct fact_list *list, const struct report *report, size_t room);

void report_print_stack(const struct fact_list *list, const struct report *report);

/* The thread, its instruction and its address. */
void report_print_thread(const struct fact_list *list, const struct report *report);

void report_print_tensor_map(const struct fact_list *list, const struct report *report);

/* The addresses of the faulting warp's lanes. */
void report_print_lanes(const struct fact_list *list, const struct report *report);

/*
 * The access of lane `number`, or NULL. A bulk copy has two accesses, its source and its
 * destination, and the worse one is returned.
 */
const struct lane_access *warp_access_of_lane(const struct warp_accesses *warp, unsigned number);

/* The launch and its parameters. */
void report_print_launch(const struct fact_list *list, const struct report *report);

void report_print_locals(const struct fact_list *list, const struct report *report);

/* The GPU, and what the dump lacks. */
void report_print_gpu(const struct fact_list *list, const struct report *report);

/* Prints all of the above except the locals, and also the dump's labels. */
void report_print_facts(const struct fact_list *list, const struct report *report);
