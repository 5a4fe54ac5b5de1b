/* Without --all, the text is bounded: each part shows its first few lines, and counts the rest. */
#include "diff/print.h"

#include "diff/print_buffers.h"
#include "memory/element_text.h"

#define FACTS_SHOWN 8
#define BUFFERS_SHOWN 20
#define BUFFERS_SORTED 65536 /* at once */
#define REGIONS_SHOWN 10
#define RUNS_SHOWN 8
#define VALUES_SHOWN 3
#define CHARACTERS_SHOWN 120
#define INDENT "         "

static bool is_shown(const struct diff_printer *printer, uint64_t seen, uint64_t most)
{
    return printer->request->all || seen <= most;
}

static struct buffer *start_line(const struct diff_printer *printer, const char *heading)
{
    buffer_printf(&printer->out->text, "%-*s", (int)strlen(INDENT), heading);
    return &printer->out->text;
}

static struct error *end_line(const struct diff_printer *printer, enum noise noise)
{
    if (noise)
        buffer_printf(&printer->out->text, " [noise: %s]", noise_name(noise));
    buffer_u8(&printer->out->text, '\n');
    return printer_drain(printer->out);
}

/* Appends the text from `from` on, cut short unless everything was asked for. */
static void add_excerpt(const struct diff_printer *printer, const char *text, size_t from)
{
    struct buffer *out = &printer->out->text;
    if (is_shown(printer, strlen(text), CHARACTERS_SHOWN)) {
        text_escape(out, text);
        return;
    }
    char excerpt[CHARACTERS_SHOWN + 1] = "";
    strncat(excerpt, text + from, CHARACTERS_SHOWN);
    buffer_text(out, from ? "..." : "");
    text_escape(out, excerpt);
    buffer_text(out, text[from + strlen(excerpt)] ? "..." : "");
}

/* Where excerpts must start to show the first difference. */
static size_t excerpt_start(const char *a, const char *b)
{
    const size_t equal =
        bytes_common_prefix((const uint8_t *)a, (const uint8_t *)b, min_u64(strlen(a), strlen(b)));
    return equal > CHARACTERS_SHOWN / 2 ? equal - CHARACTERS_SHOWN / 4 : 0;
}

/* Sorts the buffers, and keeps only those that are to be shown. */
static void rank_held_buffers(struct diff_printer *printer)
{
    VECTOR_SORT(&printer->held_buffers, diff_buffer_compare);
    if (!is_shown(printer, printer->held_buffers.count, BUFFERS_SHOWN) && !printer->summary)
        printer->held_buffers.count = BUFFERS_SHOWN;
}

static struct error *write_held_buffers(struct diff_printer *printer)
{
    rank_held_buffers(printer);
    VECTOR_EACH (changed, &printer->held_buffers) {
        diff_buffer_to_text(start_line(printer, "buffer"), changed);
        TRY(end_line(printer, NOISE_NONE));
    }
    printer->held_buffers.count = 0;
    return NULL;
}

static struct error *hold_buffer(void *context, const struct diff_buffer *changed,
                                 const struct change_map *map)
{
    struct diff_printer *printer = context;
    printer->buffers++;
    if (printer->held_buffers.count == BUFFERS_SORTED)
        rank_held_buffers(printer);
    if (printer->held_buffers.count == BUFFERS_SORTED)
        TRY(write_held_buffers(printer));
    return VECTOR_PUSH(&printer->held_buffers, *changed);
}

static struct error *write_fact(void *context, const struct diff_fact *fact)
{
    struct diff_printer *printer = context;
    TRY(write_held_buffers(printer));
    if (!is_shown(printer, ++printer->facts[fact->aspect], FACTS_SHOWN))
        return NULL;
    struct buffer *out = start_line(printer, aspect_name(fact->aspect));
    add_excerpt(printer, fact->item, 0);
    if (fact->a && fact->b) {
        const size_t from = excerpt_start(fact->a, fact->b);
        buffer_text(out, ": ");
        add_excerpt(printer, fact->a, from);
        buffer_text(out, " -> ");
        add_excerpt(printer, fact->b, from);
    } else {
        buffer_printf(out, " only in %s: ", fact->a ? "A" : "B");
        add_excerpt(printer, fact->a ?: fact->b, 0);
    }
    return end_line(printer, fact->noise);
}

void diff_run_values(struct buffer *out, const struct diff_run *run, const uint64_t *values)
{
    for (size_t i = 0; i < run->count && i < VALUES_SHOWN; i++)
        buffer_printf(out, "%s%s", i ? ", " : "",
                      format_element_briefly(run->type, values[i]).text);
    buffer_text(out, run->count > VALUES_SHOWN ? ", ..." : "");
}

static void add_run(struct buffer *out, const struct diff_run *run)
{
    SCOPED(buffer_release) struct buffer name = {0};
    diff_run_name(&name, run);
    buffer_printf(out, INDENT "  0x%016" PRIx64 " ", run->address_a);
    text_escape(out, buffer_string(&name));
    out->failed |= name.failed;
    buffer_printf(out, "%s(%" PRIu64 " %s): ", name.size ? " " : "", run->count, run->type->name);
    diff_run_values(out, run, run->a);
    buffer_text(out, " -> ");
    diff_run_values(out, run, run->b);
}

/*
 * A region's first runs are held back, to be printed below its summary line. With --all there may
 * be too many to hold, so they are printed at once.
 */
static struct error *write_run(void *context, const struct diff_run *run)
{
    struct diff_printer *printer = context;
    if (printer->request->all) {
        add_run(&printer->out->text, run);
        return end_line(printer, run->noise);
    }
    if (printer->regions < REGIONS_SHOWN && ++printer->runs <= RUNS_SHOWN) {
        add_run(&printer->held_runs, run);
        buffer_u8(&printer->held_runs, '\n');
    }
    return buffer_check(&printer->held_runs);
}

static void add_counts(const struct diff_printer *printer, const struct tally *tally)
{
    struct buffer *out = &printer->out->text;
    for (size_t i = 0; i < tally->type_count; i++) {
        const struct type_count *count = &tally->types[i];
        buffer_printf(out, "%s%" PRIu64 " %s%s value%s",
                      !i                          ? ""
                      : i + 1 < tally->type_count ? ", "
                                                  : " and ",
                      count->changed, count->type->name, printer->request->type ? "" : "?",
                      plural(count->changed));
    }
    buffer_text(out, " changed");
}

/* Changes of a doubtful type are left out of the figures, which are then lower bounds. */
static void add_figures(struct buffer *out, const struct tally *tally)
{
    const struct changes *sure = &tally->sure;
    const uint64_t doubtful = tally_doubtful(tally);
    const char *bound = doubtful ? "at least " : "";
    if (sure->finite)
        buffer_printf(out, ", largest difference %s%.4g", bound, sure->largest);
    if (sure->new_nans)
        buffer_printf(out, ", %s%" PRIu64 " new NaN%s", bound, sure->new_nans,
                      plural(sure->new_nans));
    if (sure->new_infinities)
        buffer_printf(out, ", %s%" PRIu64 " new infinit%s", bound, sure->new_infinities,
                      sure->new_infinities == 1 ? "y" : "ies");
    if (doubtful && sure->changed)
        buffer_printf(out, "; %" PRIu64 " of doubtful type", doubtful);
    else if (doubtful)
        buffer_text(out, "; type doubtful");
}

static struct error *write_region(void *context, const struct diff_region *region)
{
    struct diff_printer *printer = context;
    if (!is_shown(printer, ++printer->regions, REGIONS_SHOWN) && !printer->summary)
        return NULL;
    struct buffer *out = start_line(printer, aspect_name(ASPECT_MEMORY));
    buffer_printf(out, "0x%016" PRIx64 " (%s): ", region->a->address,
                  format_size(region->a->bytes.size).text);
    add_counts(printer, &region->tally);
    if (printer->summary)
        buffer_printf(out, ", first at +0x%" PRIx64, region->tally.first_offset);
    if (region->runs > 1)
        buffer_printf(out, " in %" PRIu64 " runs", region->runs);
    add_figures(out, &region->tally);
    if (region->pairing_guessed)
        buffer_printf(out, "; paired by guess with 0x%016" PRIx64, region->b->address);
    TRY(end_line(printer, NOISE_NONE));
    /* The first few regions show all their runs, if those are few; the others show one. */
    const char *runs = buffer_string(&printer->held_runs);
    TRY(buffer_check(&printer->held_runs));
    const bool few = region->runs <= RUNS_SHOWN && printer->regions <= REGIONS_SHOWN / 3;
    buffer_append(out, runs, few || !*runs ? strlen(runs) : strcspn(runs, "\n") + 1);
    printer->held_runs.size = printer->runs = 0;
    return NULL;
}

static struct error *hold_driver_region(void *context, const struct region *a,
                                        const struct region *b, uint64_t size, const char *reason)
{
    struct diff_printer *printer = context;
    buffer_printf(&printer->held_driver_regions, "driver   0x%016" PRIx64 "%s (%s) %s\n",
                  (a ?: b)->address, a ? "" : " in B", format_size(size).text, reason);
    return buffer_check(&printer->held_driver_regions);
}

static struct error *write_skipped(void *context, enum aspect aspect, const char *reason)
{
    struct diff_printer *printer = context;
    TRY(write_held_buffers(printer));
    buffer_printf(start_line(printer, aspect_name(aspect)), "not compared: %s", reason);
    return end_line(printer, NOISE_NONE);
}

static void add_remainder(const struct diff_printer *printer, const char *heading, uint64_t seen,
                          uint64_t most)
{
    if (!is_shown(printer, seen, most))
        buffer_printf(start_line(printer, heading), "and %" PRIu64 " more\n", seen - most);
}

static struct error *write_compared(void *context, enum aspect aspect, const char *about)
{
    struct diff_printer *printer = context;
    const uint64_t differences = printer->totals->differences[aspect];
    TRY(write_held_buffers(printer));
    add_remainder(printer, aspect_name(aspect), printer->facts[aspect], FACTS_SHOWN);
    if (aspect == ASPECT_BUFFERS && printer->buffers)
        buffer_printf(start_line(printer, aspect_name(aspect)), "%" PRIu64 " of %s changed%s\n",
                      printer->buffers, about,
                      printer->summary || is_shown(printer, printer->buffers, BUFFERS_SHOWN)
                          ? ""
                          : "; --summary lists all");
    if (aspect == ASPECT_MEMORY && printer->regions) {
        if (!printer->summary)
            add_remainder(printer, aspect_name(aspect), printer->regions, REGIONS_SHOWN);
        buffer_printf(start_line(printer, aspect_name(aspect)),
                      "%" PRIu64 " value%s changed in %" PRIu64 " region%s%s\n", differences,
                      plural(differences), printer->regions, plural(printer->regions),
                      printer->request->type ? "" : "; ? marks a guess, which --type overrides");
    }
    if (differences && aspect == ASPECT_CRASH) {
        text_escape(start_line(printer, aspect_name(aspect)), about);
        return end_line(printer, NOISE_NONE);
    }
    if (differences)
        return NULL;
    buffer_printf(start_line(printer, aspect_name(aspect)), "%s%s",
                  printer->totals->skipped[aspect] ? "the rest is the same" : "same",
                  *about ? ": " : "");
    add_excerpt(printer, about, 0);
    return end_line(printer, NOISE_NONE);
}

struct diff_listener diff_text_listener(struct diff_printer *printer)
{
    return (struct diff_listener){
        .context = printer,
        .fact = write_fact,
        .run = printer->summary ? NULL : write_run,
        .region = write_region,
        .buffer = hold_buffer,
        .takes_runs_of_buffers = printer->request->all && !printer->summary,
        .driver_region = printer->request->all ? hold_driver_region : NULL,
        .skipped = write_skipped,
        .compared = write_compared,
    };
}

static void add_noise(const struct diff_printer *printer)
{
    struct buffer *out = start_line(printer, "noise");
    size_t listed = 0;
    for (enum noise noise = NOISE_NONE + 1; noise < NOISE_COUNT; noise++)
        if (printer->totals->noise[noise])
            buffer_printf(out, "%s%" PRIu64 " %s", listed++ ? ", " : "",
                          printer->totals->noise[noise], noise_name(noise));
    buffer_text(out, !listed ? "none\n" : printer->request->all ? "\n" : "; --all shows it\n");
}

struct error *diff_text_finish(struct diff_printer *printer)
{
    struct buffer *out = &printer->out->text;
    buffer_append(out, printer->held_driver_regions.data, printer->held_driver_regions.size);
    add_noise(printer);
    buffer_text(start_line(printer, "result"), diff_verdict(printer->totals));
    if (memchr(printer->totals->skipped, true, sizeof printer->totals->skipped))
        buffer_text(out, "; not compared: ");
    diff_list_skipped(printer->totals, out);
    return end_line(printer, NOISE_NONE);
}

void diff_printer_release(struct diff_printer *printer)
{
    free(printer->held_buffers.items);
    buffer_release(&printer->held_runs);
    buffer_release(&printer->held_driver_regions);
}
