#include "export/needed_words.h"

#include "diff/host_address.h"
#include "diff/param_reads.h"
#include "export/answer.h"
#include "export/counterparts.h"

#define WORD 4
#define MOST_WORDS_TRIED (UINT32_C(1) << 18)

/*
 * The budget of one round, in filter queries. A trial is also charged for itself, for each part,
 * and for each thread of a hang that it visits. Counterparts go in bulk, and so are worth more
 * work.
 */
#define ROUND_WORK (UINT64_C(1) << 24)
#define COUNTERPARTS_WORK (16 * ROUND_WORK)
#define TRIAL_WORK 4096
#define THREAD_WORK 16

#define FILTERED_KINDS                                                                         \
    (REGISTER_KINDS | KIND_BIT(KIND_GLOBAL) | KIND_BIT(KIND_MANAGED) | KIND_BIT(KIND_SHARED) | \
     KIND_BIT(KIND_LOCAL) | KIND_BIT(KIND_PARAM))

/* A run of `flags` that are kept or dropped together. */
struct choice {
    size_t first, count;
};

struct needed_words {
    struct dump *dump;
    struct program *program;
    const struct work_options *work;
    bool only_params;
    struct row crashed_grid; /* none in a snapshot, whose report is about all launches */
    struct word_filter filter;
    struct answer answer;
    VECTOR(bool *) flags; /* of the current round; each is true while its part is kept */
    VECTOR(struct choice) choices;
    bool cut_short;
};

void needed_words_free(struct needed_words *needed)
{
    word_filter_release(&needed->filter);
    answer_release(&needed->answer);
    free(needed->flags.items);
    free(needed->choices.items);
    free(needed);
}

bool needed_words_are_fewest(const struct needed_words *needed)
{
    return !needed->cut_short;
}

/* A kernel that copies a whole struct reads its padding too, with the host's addresses in it. */
static bool is_in_host_address(const struct place *place, struct bytes block, size_t at)
{
    at -= at % sizeof(uint64_t);
    return at + sizeof(uint64_t) <= block.size &&
           word_is_host_address(&place->context, load_u64(block.data + at));
}

/*
 * The replay treats a word as known if any byte of it is present. So a word is split into bytes
 * only if the bytes that go are certainly never read.
 */
static struct error *add_param_word(struct needed_words *needed, struct extent word,
                                    const uint8_t *uses, bool doubtful)
{
    const __auto_type parts = &needed->filter.parts;
    const bool read = memchr(uses, BYTE_READ, word.size);
    const bool maybe_read = memchr(uses, BYTE_MAYBE_READ, word.size);
    if (needed->only_params ? maybe_read : !read || maybe_read || doubtful)
        return VECTOR_PUSH(parts, (struct removable_part){word, true, .fixed = read && !doubtful});
    for (size_t i = 0; i < word.size; i++)
        if (uses[i] == BYTE_READ || !needed->only_params)
            TRY(VECTOR_PUSH(
                parts, (struct removable_part){{word.offset + i, 1}, true, uses[i] == BYTE_READ}));
    return NULL;
}

static struct error *add_params(void *context, struct place *place)
{
    struct needed_words *needed = context;
    SCOPED(buffer_release) struct buffer uses = {0};
    SCOPED(buffer_release) struct buffer block = {0};
    struct section section;
    TRY(place_find_context(needed->dump, place));
    TRY(row_child(needed->dump, &place->grid, KIND_PARAM, &section));
    TRY(params_load_block(place, &block) ?: param_reads_find(needed->program, place, &uses));
    const bool is_bystander = row_exists(&needed->crashed_grid) &&
                              needed->crashed_grid.extent.offset != place->grid.extent.offset;
    for (size_t at = 0; at < uses.size; at += WORD) {
        const struct extent word = {section.bytes.offset + at, min_u64(WORD, uses.size - at)};
        TRY(add_param_word(needed, word, uses.data + at,
                           is_bystander || is_in_host_address(place, buffer_bytes(&block), at)));
    }
    return NULL;
}

static void choose(struct needed_words *needed, size_t first, size_t end, bool kept)
{
    for (size_t i = first; i < end; i++)
        for (size_t n = 0; n < needed->choices.items[i].count; n++)
            *needed->flags.items[needed->choices.items[i].first + n] = kept;
}

static struct error *add_flag(struct needed_words *needed, bool *flag, bool joins_last_choice)
{
    if (!joins_last_choice)
        TRY(VECTOR_PUSH(&needed->choices, (struct choice){needed->flags.count}));
    needed->choices.items[needed->choices.count - 1].count++;
    return VECTOR_PUSH(&needed->flags, flag);
}

static struct error *try_without(struct needed_words *needed, size_t first, size_t end)
{
    bool same;
    choose(needed, first, end, false);
    needed->filter.queries += TRIAL_WORK + needed->filter.parts.count;
    TRY(word_filter_apply(&needed->filter) ?: answer_check(&needed->answer, &same));
    choose(needed, first, end, !same);
    /* Nothing is written yet, but this lets a signal stop the search. */
    return progress_report(needed->work, 0, 1);
}

static void forget_dropped_choices(struct needed_words *needed)
{
    size_t count = 0;
    VECTOR_EACH (choice, &needed->choices)
        if (*needed->flags.items[choice->first])
            needed->choices.items[count++] = *choice;
    needed->choices.count = count;
}

static uint64_t work_done(const struct needed_words *needed)
{
    return needed->filter.queries + THREAD_WORK * needed->answer.threads_visited;
}

/* Tries to drop all the choices at once, then each half, and so on down to single choices. */
static struct error *run_round(struct needed_words *needed, uint64_t work)
{
    needed->filter.queries = needed->answer.threads_visited = 0;
    for (size_t size = needed->choices.count; size && needed->choices.count;) {
        for (size_t at = 0; at < needed->choices.count && work_done(needed) < work; at += size)
            TRY(try_without(needed, at, min_u64(at + size, needed->choices.count)));
        forget_dropped_choices(needed);
        size = size == 1 ? 0 : (min_u64(size, needed->choices.count) + 1) / 2;
    }
    needed->cut_short |= work_done(needed) >= work;
    needed->choices.count = needed->flags.count = 0;
    word_filter_tidy(&needed->filter);
    return NULL;
}

/* Threads run the same code, so most registers can go from all of them at once. */
static struct error *choose_registers(struct needed_words *needed)
{
    struct word_filter *filter = &needed->filter;
    filter->by_register = true;
    VECTOR_EACH (part, &filter->parts)
        if (part_is_of_registers(part))
            memset(word_filter_registers(filter, part), true,
                   min_u64(part->bytes.size / WORD, LIMIT_REGISTERS));
    for (size_t set = 0; set < REGISTER_SETS; set++)
        for (size_t number = 0; number < LIMIT_REGISTERS; number++)
            if (filter->registers[set][number])
                TRY(add_flag(needed, &filter->registers[set][number], false));
    return run_round(needed, UINT64_MAX);
}

static int compare_roles(const void *a, const void *b)
{
    return counterparts_compare(*(struct removable_part *const *)a,
                                *(struct removable_part *const *)b);
}

static struct error *choose_counterparts(struct needed_words *needed)
{
    SCOPED(vector_release) VECTOR(struct removable_part *) parts = {0};
    VECTOR_EACH (part, &needed->filter.parts)
        if (part->role.known)
            TRY(VECTOR_PUSH(&parts, part));
    VECTOR_SORT(&parts, compare_roles);
    VECTOR_EACH (part, &parts)
        TRY(add_flag(needed, &(*part)->kept, part > parts.items && !compare_roles(part - 1, part)));
    return run_round(needed, COUNTERPARTS_WORK);
}

static struct error *choose_singly(struct needed_words *needed, bool of_registers)
{
    VECTOR_EACH (part, &needed->filter.parts)
        if (!part->fixed && part_is_of_registers(part) == of_registers)
            TRY(add_flag(needed, &part->kept, false));
    return run_round(needed, ROUND_WORK);
}

static struct error *choose_parts(struct needed_words *needed)
{
    TRY(choose_counterparts(needed));
    return choose_singly(needed, false) ?: choose_singly(needed, true);
}

static struct error *search(struct needed_words *needed)
{
    /* The unrelocated cubins are always dropped, so the answer must not depend on them. */
    size_t count;
    struct module *modules = program_modules(needed->program, &count);
    for (size_t i = 0; i < count; i++)
        modules[i].plain_image = (struct extent){0};
    TRY(answer_record(needed->dump, needed->program, &needed->answer));
    word_filter_tidy(&needed->filter);
    TRY(choose_registers(needed));
    if (needed->answer.located.kind == CRASH_SNAPSHOT)
        TRY(counterparts_find(needed->dump, &needed->filter));
    TRY(choose_parts(needed));
    const size_t parts = needed->filter.parts.count;
    TRY(word_filter_cut(&needed->filter, MOST_WORDS_TRIED));
    needed->cut_short |= needed->filter.by_register;
    return needed->filter.parts.count == parts ? NULL : choose_parts(needed);
}

struct error *needed_words_find(struct dump *dump, struct program *program, bool only_params,
                                const struct work_options *work, struct needed_words **found)
{
    TRY(ALLOC(found, 1));
    struct needed_words *needed = *found;
    *needed = (struct needed_words){dump, program, work, only_params};
    word_filter_start(&needed->filter, only_params ? KIND_BIT(KIND_PARAM) : FILTERED_KINDS);
    TRY(excerpt_set_filter(dump, &needed->filter.base));
    struct fault fault;
    TRY(fault_locate(dump, program, &fault));
    if (crash_kind_is_a_stop(fault.kind))
        needed->crashed_grid = fault.place.grid;
    TRY(dump_walk(dump, KIND_GRIDS, add_params, needed));
    /*
     * Following a kernel has read its constant banks, which the report may not need. Forget those
     * reads.
     */
    VECTOR_EACH (part, &needed->filter.parts)
        part->kept = excerpt_kind_of(part->bytes) == KIND_PARAM;
    word_filter_tidy(&needed->filter);
    if (!only_params)
        TRY(search(needed));
    return word_filter_apply(&needed->filter);
}
