#include "triage/job_print.h"

#include "report/hang.h"
#include "triage/job_activity.h"

/* A CI job's summary page has a size limit. Text lists every job and group. */
#define MOST_MARKDOWN_JOBS 8
#define MOST_MARKDOWN_GROUPS 8

#define MOST_DETAILED_GROUPS 3
#define MOST_DUMPS 3

/* Widths in columns. With its prefix, each line stays within 160 columns. */
#define LONGEST_HEADING 150
#define LONGEST_FACT 144
#define LONGEST_LABEL 40

struct page {
    struct fact_list list;
    struct buffer text; /* the heading or fact that is being put together */
    bool detailed, marks_new;
};

static void page_release(struct page *page)
{
    buffer_release(&page->text);
}

static bool is_bounded(const struct fact_list *list)
{
    return list->markup == MARKUP_MARKDOWN && !list->full;
}

/* Empties `page->text` into `line`. */
static const char *take_line(struct page *page, struct buffer *line, size_t columns)
{
    text_append_fitted(line, buffer_string(&page->text), page->list.full ? SIZE_MAX : columns);
    const char *text = buffer_string(line);
    page->list.out->failed |= page->text.failed || line->failed;
    page->text.size = 0;
    return text;
}

static void end_fact(struct page *page, const char *label)
{
    SCOPED(buffer_release) struct buffer line = {0};
    fact_print(&page->list, label, "%s", take_line(page, &line, LONGEST_FACT));
}

static void end_heading(struct page *page, const char *level)
{
    SCOPED(buffer_release) struct buffer line = {0};
    struct buffer *out = page->list.out;
    const char *text = take_line(page, &line, LONGEST_HEADING);
    if (page->list.markup == MARKUP_MARKDOWN) {
        buffer_printf(out, "\n%s ", level);
        text_markdown_plain(out, text);
        buffer_text(out, "\n\n| | |\n|---|---|\n");
    } else {
        buffer_u8(out, '\n');
        line_flush(&page->list, 0, TONE_HEADING, &line);
    }
}

void job_group_print_members(struct buffer *out, const struct job_group *group)
{
    const size_t unranked = group->unranked;
    const uint32_t pid = group->dumps.items[0].pid;
    if (group->ranks.count) {
        rank_set_print(out, &group->ranks);
        if (unranked)
            buffer_printf(out, ", and %zu without a rank", unranked);
    } else if (!pid) {
        buffer_printf(out, "%zu dump%s", unranked, plural(unranked));
    } else if (unranked == 1) {
        buffer_printf(out, "pid %" PRIu32, pid);
    } else {
        buffer_printf(out, "%zu processes", unranked);
    }
}

struct short_text job_attempt_words(const struct job_view *job)
{
    static const char *const names[] = {"requeue", "step", "restart"};
    const uint32_t numbers[] = {job->labels.requeue, job->labels.step, job->labels.restart};
    if (job->attempt_count < 2)
        return (struct short_text){0};
    struct short_text words = short_printf("attempt %zu of %zu", job->attempt, job->attempt_count);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (numbers[i] != NO_RANK)
            words = short_printf("%s, %s %" PRIu32, words.text, names[i], numbers[i]);
    return words;
}

size_t job_list_notes(const struct job_view *job, const char *notes[MOST_JOB_NOTES])
{
    size_t count = 0;
    if (job->has_other_names)
        notes[count++] = "taken as one job, though their labels name several";
    if (job->split_by_inference)
        notes[count++] = "the attempts are inferred from the dumps' times and pids";
    if (job->ranks_are_shared)
        notes[count++] =
            "different processes have the same label rank, so each process counts as a rank";
    return count;
}

static void print_group_heading(struct page *page, const struct job_group *group)
{
    struct buffer *text = &page->text;
    const char *host = job_group_host(group);
    buffer_printf(text, "%s: ", job_role_name(group->role));
    job_group_print_members(text, group);
    if (host) {
        buffer_text(text, " on ");
        text_append_fitted(text, host, LONGEST_LABEL);
    }
    if (page->marks_new)
        buffer_text(text, group->is_new ? " (NEW)" : " (known)");
    end_heading(page, "###");
}

static void append_frame(struct buffer *out, const struct stack_frame *frame)
{
    buffer_text(out, frame->short_name ?: "?");
    if (frame->source.line)
        buffer_printf(out, " at %s:%" PRIu32, basename(frame->source.file ?: "?"),
                      frame->source.line);
    else if (frame->source.function)
        buffer_printf(out, " +0x%" PRIx64, frame->offset);
}

/* Ranks often wait in one function, which the kernel has called from different lines. */
static void print_place(struct page *page, const stack *frames)
{
    if (!frames->count)
        return;
    const struct stack_frame *own = frames->items, *outermost = own + frames->count - 1;
    while (own < outermost && own->in_library)
        own++;
    append_frame(&page->text, own);
    if (own < outermost) {
        buffer_text(&page->text, ", from ");
        append_frame(&page->text, outermost);
    }
    end_fact(page, "in");
}

static void print_brief_facts(struct page *page, const struct job_group *group)
{
    if (group->wait) {
        wait_group_print(&page->text, &group->report->hang, group->wait);
        end_fact(page, "waits");
    } else if (report_has_timed_out(group->report)) {
        report_print_cause(&page->text, group->report);
        end_fact(page, "cause");
    }
    print_place(page, group->wait ? &group->wait->frames : &group->report->frames);
}

static void print_dumps(struct page *page, const struct job_group *group)
{
    const size_t count = group->dumps.count,
                 shown = count <= MOST_DUMPS || page->list.full ? count : 1;
    for (size_t i = 0; i < shown; i++) {
        const struct job_dump *dump = &group->dumps.items[i];
        buffer_text(&page->text, dump->path);
        if (!i && dump->time != TIME_UNKNOWN)
            buffer_printf(&page->text, ", %s", group->report->origin.date.text);
        if (dump->status)
            buffer_printf(&page->text, " (%s, salvaged)", dump->status);
        end_fact(page, count == 1 ? "dump" : i == 0 ? "earliest" : i == 1 ? "others" : "");
    }
    if (shown < count)
        fact_print(&page->list, "", "and %zu more", count - shown);
}

static void print_group(struct page *page, const struct job_group *group, bool detailed)
{
    print_group_heading(page, group);
    fact_print(&page->list, "why", "%s", group->reason);
    if (group->report->kind >= CRASH_SNAPSHOT) {
        report_print_title(&page->text, group->report);
        end_fact(page, "what");
    }
    if (detailed) {
        report_print_facts(&page->list, group->report);
        fact_print(&page->list, "signature", "%s", group->report->signature.text);
    } else {
        print_brief_facts(page, group);
    }
    print_dumps(page, group);
}

static void print_ranks(struct page *page, const char *label, const rank_set *ranks,
                        const char *remark)
{
    if (!ranks->count)
        return;
    rank_set_print(&page->text, ranks);
    buffer_text(&page->text, remark);
    end_fact(page, label);
}

static void print_job_heading(struct page *page, const struct job_view *job)
{
    buffer_text(&page->text, "job");
    if (job->name && !job->has_other_names) {
        buffer_u8(&page->text, ' ');
        text_append_fitted(&page->text, job->name, LONGEST_LABEL);
    }
    if (job->attempt_count > 1)
        buffer_printf(&page->text, ", %s", job_attempt_words(job).text);
    buffer_printf(&page->text, ": %zu dump%s", job->dump_count, plural(job->dump_count));
    if (job->world_size)
        buffer_printf(&page->text, ", world size %" PRIu32, job->world_size);
    end_heading(page, "##");
    fact_print(&page->list, "roles", "inferred, the likeliest culprit first");
    print_ranks(page, "missing", &job->missing,
                job->unranked ? " may be among the dumps without a rank"
                              : " left no readable dump");
    print_ranks(page, "repeated", &job->repeated, " left several dumps");
    const char *notes[MOST_JOB_NOTES];
    const size_t note_count = job_list_notes(job, notes);
    for (size_t i = 0; i < note_count; i++)
        fact_print(&page->list, "note", "%s", notes[i]);
}

static bool repeats_first(const struct job_view *job, const struct job_group *group)
{
    return group->role == ROLE_FAILED &&
           strcmp(group->report->signature.text, job->groups.items[0].report->signature.text) == 0;
}

static struct error *print_job(struct page *page, const struct job_view *job,
                               struct printer *printer)
{
    const size_t shown =
        min_u64(job->groups.count, is_bounded(&page->list) ? MOST_MARKDOWN_GROUPS : SIZE_MAX);
    print_job_heading(page, job);
    for (size_t i = 0; i < shown; i++) {
        const struct job_group *group = &job->groups.items[i];
        print_group(page, group,
                    page->detailed && i < MOST_DETAILED_GROUPS && !repeats_first(job, group));
        TRY(printer_drain(printer));
    }
    if (shown < job->groups.count)
        buffer_printf(page->list.out, "\nMore groups of ranks, not shown: %zu.\n",
                      job->groups.count - shown);
    return NULL;
}

struct error *triage_print_jobs(const struct fact_list *list, const struct triage *triage,
                                struct printer *printer)
{
    const struct job_set *set = &triage->jobs;
    SCOPED(page_release)
    struct page page = {*list, .detailed = set->as_one && triage->detail != DETAIL_BRIEF,
                        .marks_new = triage->known};
    const size_t shown = min_u64(set->jobs.count, is_bounded(list) ? MOST_MARKDOWN_JOBS : SIZE_MAX);
    for (size_t i = 0; i < shown; i++)
        TRY(print_job(&page, &set->jobs.items[i], printer));
    if (shown < set->jobs.count)
        buffer_printf(page.list.out, "\nMore jobs, not shown: %zu.\n", set->jobs.count - shown);
    return NULL;
}
