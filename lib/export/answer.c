#include "export/answer.h"

#include "report/hang.h"
#include "report/json.h"

struct analysis {
    struct answer *answer;
    bool recording;
    size_t parts;
    struct buffer text; /* of the current part */
};

static void analysis_release(struct analysis *analysis)
{
    buffer_release(&analysis->text);
}

/*
 * Records the hash of the current part, or checks it. A part that differs ends the analysis with
 * ERROR_ABSENT, just as reading a removed byte does.
 */
static struct error *end_part(struct analysis *analysis)
{
    const __auto_type parts = &analysis->answer->parts;
    TRY(buffer_check(&analysis->text));
    const struct hash128 hash = hash128(analysis->text.data, analysis->text.size);
    const size_t number = analysis->parts++;
    analysis->text.size = 0;
    if (analysis->recording)
        return VECTOR_PUSH(parts, hash);
    return number < parts->count && hash128_equal(parts->items[number], hash)
               ? NULL
               : error_new(ERROR_ABSENT, "the answer has changed");
}

static struct error *add_waits(void *context, const struct block_waits *block)
{
    struct analysis *analysis = context;
    VECTOR_EACH (wait, &block->waits) {
        TRY(wait_emit_members(&analysis->text, block, wait));
        analysis->answer->threads_visited += thread_set_count(&wait->threads);
    }
    return end_part(analysis);
}

static struct error *analyse(struct answer *answer, bool recording)
{
    SCOPED(analysis_release) struct analysis analysis = {answer, recording};
    OWNED(report_free) struct report *report = NULL;
    struct fault fault = answer->located;
    if (crash_kind_is_a_stop(fault.kind))
        TRY(fault_diagnose(answer->program, (struct trail_visitor){0}, &fault));
    else
        TRY(waits_walk(answer->program, add_waits, &analysis));
    /* Leave out the report's remark on a bad index's neighbours, so that their values can go. */
    fault.diagnosis.cause.spread = (struct spread){0};
    TRY(report_from_fault(answer->dump, answer->program, &fault, REPORT_SUMMARY, &report));
    params_release(&report->params);
    summary_emit(&analysis.text, "", report);
    return end_part(&analysis);
}

struct error *answer_record(struct dump *dump, struct program *program, struct answer *answer)
{
    *answer = (struct answer){dump, program};
    return fault_locate(dump, program, &answer->located) ?: analyse(answer, true);
}

void answer_release(struct answer *answer)
{
    free(answer->parts.items);
}

struct error *answer_check(struct answer *answer, bool *same)
{
    struct error *error = analyse(answer, false);
    *same = !error;
    return error_ignore(error, ERROR_ABSENT);
}
