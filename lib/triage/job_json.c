#include "base/emit.h"
#include "report/hang.h"
#include "report/json.h"
#include "triage/job_print.h"

static void emit_ranks(struct buffer *out, const rank_set *ranks)
{
    emit_array(out, "ranks");
    VECTOR_EACH (range, ranks)
        for (uint32_t rank = range->first; rank <= range->last; rank++)
            emit_uint(out, NULL, rank);
    emit_array_end(out);
}

static void emit_missing(struct buffer *out, const rank_set *missing)
{
    emit_array(out, "missing_ranks");
    VECTOR_EACH (range, missing) {
        emit_array(out, NULL);
        emit_uint(out, NULL, range->first);
        emit_uint(out, NULL, range->last);
        emit_array_end(out);
    }
    emit_array_end(out);
}

static void emit_dumps(struct buffer *out, const struct job_group *group)
{
    emit_uint(out, "count", group->dumps.count);
    emit_array(out, "dumps");
    VECTOR_EACH (dump, &group->dumps)
        emit_string(out, NULL, dump->path);
    emit_array_end(out);
    emit_array(out, "salvaged");
    VECTOR_EACH (dump, &group->dumps)
        if (dump->status)
            emit_string(out, NULL, dump->path);
    emit_array_end(out);
}

static void emit_group(struct buffer *out, const struct job_view *job,
                       const struct job_group *group)
{
    const struct report *report = group->report;
    emit_object(out, NULL);
    emit_string(out, "role", job_role_name(group->role));
    emit_string(out, "reason", group->reason);
    EMIT_IF(group->role <= ROLE_FAILED, emit_bool, out, "order_proved", group->order_proved);
    emit_ranks(out, &group->ranks);
    emit_string(out, "host", job_group_host(group));
    emit_dumps(out, group);
    if (group->wait)
        wait_group_emit(out, "where", &report->hang, group->wait);
    else
        emit_null(out, "where");
    emit_string(out, "signature", report->signature.text);
    emit_nonempty(out, "site", report->site.text);
    emit_bool(out, "new", group->is_new);
    emit_string(out, "job", job->has_other_names ? NULL : job->name);
    emit_uint(out, "attempt", job->attempt);
    EMIT_IF(job->world_size, emit_uint, out, "world_size", job->world_size);
    emit_missing(out, &job->missing);
    emit_object(out, "summary");
    summary_emit_members(out, group->shown.path, report);
    emit_object_end(out);
    emit_line_end(out);
}

struct error *job_set_emit(const struct job_set *set, struct printer *printer)
{
    VECTOR_EACH (job, &set->jobs) {
        VECTOR_EACH (group, &job->groups) {
            emit_group(&printer->text, job, group);
            TRY(printer_drain(printer));
        }
    }
    return NULL;
}
