/* The facts of a report that show how the fault came about: its source lines, and its steps. */
#include "report/text.h"

#include "base/file.h"

/* The width of a source line or a step, with its line number. Anything wider would wrap. */
#define WIDEST_ROW (LINE_WIDTH - FACT_INDENT - FACT_LABEL_WIDTH)
#define WIDEST_PLACE 32

/* The lines and steps that fit. The line where the thread stopped, and the last step, always do. */
struct selection {
    const struct report *report;
    size_t steps;    /* steps with a rank below this are shown */
    bool neighbours; /* the lines around the one where the thread stopped */
    bool step_lines;
};

static bool is_stop_line(const struct report *report, const struct source_file *file,
                         const struct source_line *line)
{
    return file == report->source.files.items && line->number == report->source.stop_line;
}

static bool shows_line(const struct selection *selection, const struct source_file *file,
                       const struct source_line *line)
{
    const struct report *report = selection->report;
    if (!line->text || is_stop_line(report, file, line))
        return line->text;
    VECTOR_EACH (step, &report->steps.list)
        if (selection->step_lines && step->rank < selection->steps && step->line == line->number &&
            step->file && strcmp(step->file, file->built_path) == 0)
            return true;
    return selection->neighbours && line->text[0] && file == report->source.files.items &&
           line->number + 1 - report->source.stop_line <= 2;
}

static size_t count_lines(const struct selection *selection, const struct source_file *file)
{
    size_t count = 0;
    VECTOR_EACH (line, &file->lines)
        count += shows_line(selection, file, line);
    return count;
}

/* The file where the thread stopped is named even if no line is shown, to explain why. */
static bool shows_file(const struct selection *selection, const struct source_file *file)
{
    return count_lines(selection, file) ||
           (file->path && file == selection->report->source.files.items);
}

static size_t height_of(const struct selection *selection)
{
    const struct report *report = selection->report;
    size_t height = 0;
    VECTOR_EACH (step, &report->steps.list)
        height += step->rank < selection->steps;
    VECTOR_EACH (file, &report->source.files)
        height += shows_file(selection, file) + count_lines(selection, file);
    return height + (selection->steps < report->steps.list.count);
}

/* Drops the least informative lines first, until the rest fit in `room`. */
static struct selection select_within(const struct report *report, size_t room)
{
    const size_t least_steps = 4;
    struct selection selection = {report, report->steps.list.count, true, true};
    while (height_of(&selection) > room && selection.steps > least_steps)
        selection.steps--;
    selection.neighbours = height_of(&selection) <= room;
    selection.step_lines = height_of(&selection) <= room;
    while (height_of(&selection) > room && selection.steps > 1)
        selection.steps--;
    return selection;
}

static void flush_row(const struct fact_list *list, const char *label, enum tone tone,
                      struct buffer *row)
{
    SCOPED(buffer_release) struct buffer cut = {0};
    text_append_cut(&cut, buffer_string(row), list->full ? SIZE_MAX : WIDEST_ROW);
    cut.failed |= row->failed;
    fact_flush(list, label, tone, &cut);
    row->size = 0;
}

static int digits_of_last_line(const struct source_file *file)
{
    const uint32_t last = file->lines.count ? file->lines.items[file->lines.count - 1].number : 0;
    return (int)strlen(short_printf("%" PRIu32, last).text);
}

static void print_file(const struct fact_list *list, const struct selection *selection,
                       const struct source_file *file, const char *label)
{
    SCOPED(buffer_release) struct buffer row = {0};
    text_append_fitted(&row, file->path, list->full ? SIZE_MAX : WIDEST_ROW / 2);
    if (file->doubt)
        buffer_printf(&row, " (%s)", file->doubt);
    flush_row(list, label, TONE_FAINT, &row);
    size_t indent = SIZE_MAX;
    VECTOR_EACH (line, &file->lines)
        if (shows_line(selection, file, line) && line->text[0])
            indent = min_u64(indent, strspn(line->text, " "));
    VECTOR_EACH (line, &file->lines) {
        if (!shows_line(selection, file, line))
            continue;
        const bool is_stop = is_stop_line(selection->report, file, line);
        buffer_printf(&row, "%c %*" PRIu32 "  %s", is_stop ? '>' : ' ', digits_of_last_line(file),
                      line->number, line->text + (line->text[0] ? indent : 0));
        flush_row(list, "", is_stop ? TONE_ANSWER : TONE_PLAIN, &row);
    }
}

/*
 * The file whose lines are given by their numbers alone: the one where the thread stopped, if its
 * source is shown or no step lies in another. May be NULL.
 */
static const struct source_file *find_main_file(const struct selection *selection)
{
    const struct source_file *main = selection->report->source.files.items;
    if (!main || count_lines(selection, main))
        return main;
    VECTOR_EACH (step, &selection->report->steps.list)
        if (step->line && step->file && strcmp(step->file, main->built_path) != 0)
            return NULL;
    return main;
}

static void print_place(const struct source_file *main, const struct traced_step *step,
                        struct buffer *row)
{
    if (!step->line || !step->file)
        return;
    const bool in_main = main && strcmp(step->file, main->built_path) == 0;
    buffer_text(row, "  ");
    if (!in_main)
        text_append_fitted(row, path_base(step->file), WIDEST_PLACE);
    buffer_printf(row, "%s%*" PRIu32 "  ", in_main ? "" : ":",
                  in_main ? digits_of_last_line(main) : 0, step->line);
}

static void print_steps(const struct fact_list *list, const struct selection *selection)
{
    SCOPED(buffer_release) struct buffer row = {0};
    const struct steps *steps = &selection->report->steps;
    const struct source_file *main = find_main_file(selection);
    const char *label = "steps";
    VECTOR_EACH (step, &steps->list) {
        if (step->rank >= selection->steps)
            continue;
        print_place(main, step, &row);
        text_append_fitted(&row, step->text,
                           list->full ? SIZE_MAX : WIDEST_ROW - min_u64(row.size, WIDEST_ROW / 2));
        flush_row(list, label, TONE_PLAIN, &row);
        label = "";
        for (size_t i = 0; list->full && i < step->instruction_count; i++) {
            buffer_printf(&row, "        +0x%04" PRIx64 "  %s", step->instructions[i].pc_offset,
                          step->instructions[i].text);
            flush_row(list, label, TONE_FAINT, &row);
        }
    }
    if (selection->steps < steps->list.count) {
        buffer_printf(&row, "(%zu more with --full)", steps->list.count - selection->steps);
        flush_row(list, label, TONE_FAINT, &row);
    }
}

void report_print_steps(const struct fact_list *list, const struct report *report, size_t room)
{
    const struct selection selection = select_within(report, room);
    const char *label = "source";
    VECTOR_EACH (file, &report->source.files) {
        if (shows_file(&selection, file)) {
            print_file(list, &selection, file, label);
            label = "";
        }
    }
    print_steps(list, &selection);
}
