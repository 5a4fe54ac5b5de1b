#include "export/strip.h"

#include "dump/excerpt.h"
#include "export/busy_modules.h"
#include "export/needed_words.h"
#include "export/strip_writer.h"

/* --share drops the parts of code entirely, and keeps a few words of the parts of data. */
#define PARTS_OF_CODE (OMIT_CUBINS | OMIT_IDLE_MODULES | OMIT_IDLE_CODE | OMIT_PTX)
#define PARTS_OF_DATA (OMIT_GLOBAL | OMIT_SHARED | OMIT_LOCAL | OMIT_REGISTERS | OMIT_UNREAD_PARAMS)

struct error *strip_parse(const char *list, uint32_t *drop)
{
    for (const char *word = list;; word++) {
        const size_t length = strcspn(word, ",");
        uint32_t bit = 0;
        for (size_t i = 0; i < COUNT_OF(omission_names); i++)
            if (text_after(word, omission_names[i].name) == word + length)
                bit = omission_names[i].bit;
        /* Constant banks lie within global memory, and go with it. */
        if (!bit || bit == OMIT_BANKS)
            return error_new(ERROR_USAGE,
                             "cannot drop '%.*s'; choose from global, local, shared, registers, "
                             "unread-params, ptx, elfimg, idle-modules and idle-code",
                             (int)length, word);
        *drop |= bit;
        word += length;
        if (!*word)
            return NULL;
    }
}

static struct error *find_assertion(const struct dump *dump, struct program *program,
                                    struct assertion *assertion)
{
    struct fault fault;
    return fault_locate(dump, program, &fault) ?: assertion_read(program, &fault, assertion);
}

static void strip_plan_release(struct strip_plan *plan)
{
    map_release(&plan->busy);
    assertion_release(&plan->assertion);
}

struct error *strip_dump(struct dump *dump, const struct strip_request *request,
                         struct outfile *out, struct remains *remains)
{
    /* The copy would look whole, and so hide what is missing. */
    TRY(error_at(dump_problem_error(dump), "only a whole, sound dump can be stripped"));
    SCOPED(strip_plan_release)
    struct strip_plan plan = {.drop = request->drop | (request->share ? PARTS_OF_CODE : 0),
                              .drops_unknown = request->share};
    if (plan.drop & OMIT_IDLE_CODE)
        plan.drop |= OMIT_CUBINS | OMIT_IDLE_MODULES;
    TRY(dump_omissions(dump, &plan.omitted) ?: dump_knows_mappings(dump, &plan.knows_mappings));
    const uint32_t lost = plan.drop | (request->share ? PARTS_OF_DATA : 0);
    plan.omitted |= lost | (lost & OMIT_GLOBAL ? OMIT_BANKS : 0);

    OWNED(program_close) struct program *program = NULL;
    OWNED(needed_words_free) struct needed_words *needed = NULL;
    if (lost & (OMIT_IDLE_MODULES | OMIT_UNREAD_PARAMS))
        TRY(program_open(dump, &program));
    if (plan.drop & OMIT_IDLE_MODULES)
        TRY(busy_modules_find(program, &plan.busy));
    if (plan.drop & OMIT_IDLE_CODE)
        TRY(find_assertion(dump, program, &plan.assertion));
    /* The search analyses the dump many times, and each time would repeat the same notes. */
    dump->listener = (struct note_listener){0};
    if (lost & OMIT_UNREAD_PARAMS)
        TRY(needed_words_find(dump, program, !request->share, request->work, &needed));
    program_close(TAKE(program));
    remains->has_assertion = plan.assertion.expression;
    remains->search_cut_short = needed && !needed_words_are_fewest(needed);
    return strip_write(dump, &plan, request->work, out, remains);
}
