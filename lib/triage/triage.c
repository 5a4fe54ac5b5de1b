#include "triage/triage.h"

#include "analysis/result/report_buffers.h"
#include "base/limits.h"
#include "base/pipeline.h"
#include "buffers/file.h"
#include "state/open.h"

#include <pthread.h>

struct run {
    struct triage *triage;
    const struct work_options *work;
    size_t next;
    /* Guards `triage` and `bytes`. Results come in any order, and are sorted at the end. */
    pthread_mutex_t lock;
    uint64_t bytes;
};

/* One file of the search. */
struct file_task {
    struct run *run;
    struct search_file *file;
    struct search_order order;
    struct turn turn;
};

static struct error *entry_for(struct triage *triage, const struct short_text *signature,
                               struct triage_entry **entry)
{
    const struct hash128 key = hash128(signature->text, strlen(signature->text));
    size_t index = triage->entries.count;
    if (!map_get(&triage->by_signature, key, &index)) {
        TRY(VECTOR_PUSH(&triage->entries, (struct triage_entry){*signature}));
        TRY(map_put(&triage->by_signature, key, index));
    }
    *entry = &triage->entries.items[index];
    return NULL;
}

static struct error *add_dump(struct triage *triage, const char *path, struct search_order order,
                              struct report *report)
{
    struct triage_entry *entry;
    if (triage->jobs.as_one || (triage->format != TRIAGE_JSON && !triage->only_bug))
        TRY(job_set_gather(&triage->jobs, path, report));
    TRY(entry_for(triage, &report->signature, &entry));
    triage->dump_count++;
    return entry_add(entry, path, order, report);
}

static struct error *add_unreadable(unreadable_list *list, const char *path,
                                    struct search_order order, struct error **error)
{
    char *copy;
    TRY(VECTOR_RESERVE(list, list->count + 1));
    TRY(string_copy(&copy, path));
    list->items[list->count++] = (struct unreadable_file){copy, order, TAKE(*error)};
    return NULL;
}

static struct error *visit_no_dump(void *context, const char *path, struct error *reason)
{
    struct file_task *job = context;
    struct triage *triage = job->run->triage;
    if (reason->kind == ERROR_MEMORY || reason->kind == ERROR_INTERRUPTED)
        return reason;
    struct error *error = NULL;
    job->order.member++;
    pthread_mutex_lock(&job->run->lock);
    if (search_passes_over(job->file, path, reason))
        triage->other_file_count++;
    else
        error = add_unreadable(&triage->unreadable, path, job->order, &reason);
    pthread_mutex_unlock(&job->run->lock);
    error_free(reason);
    return error;
}

struct heard_notes {
    string_list list;
    bool failed;
};

static void heard_notes_release(struct heard_notes *notes)
{
    string_list_release(&notes->list);
}

/* A listener's context is const, and so it is the address of a pointer to the notes. */
static void hear_note(const void *context, const char *note)
{
    struct heard_notes *notes = *(struct heard_notes *const *)context;
    OWNED(error_free) struct error *error = string_list_add(&notes->list, note);
    notes->failed |= error != NULL;
}

/* Local variables are shown only for a single dump, or with --full. */
static enum report_parts parts_for(const struct triage *triage)
{
    const bool wants_locals = triage->format != TRIAGE_JSON &&
                              (triage->files.count == 1 || triage->detail == DETAIL_FULL);
    return REPORT_GROUPS | REPORT_ARGUMENTS | (wants_locals ? REPORT_LOCALS : 0);
}

/* A bad buffers file is listed in `unused_buffers`, and the dump still gets its report. */
static struct error *name_buffers(struct file_task *job, const char *path, const struct dump *dump,
                                  struct report *report)
{
    struct triage *triage = job->run->triage;
    SCOPED(buffer_list_release) struct buffer_list list = {0};
    OWNED(error_free)
    struct error *reason = buffer_list_open(dump, path, triage->buffers_file, &list);
    if (!reason || reason->kind == ERROR_MEMORY)
        return TAKE(reason) ?: report_name_buffers(report, &list);
    pthread_mutex_lock(&job->run->lock);
    struct error *error = add_unreadable(&triage->unused_buffers, path, job->order, &reason);
    pthread_mutex_unlock(&job->run->lock);
    return error;
}

static struct error *read_report(struct file_task *job, const char *path, struct source *source,
                                 struct report **report)
{
    const struct triage *triage = job->run->triage;
    struct metered_source metered = source_metered(source, &job->turn);
    SCOPED(heard_notes_release) struct heard_notes notes = {0};
    struct heard_notes *const hearer = &notes;
    OWNED(dump_close) struct dump *dump = NULL;
    TRY(dump_open(&metered.base, triage->layout, &dump));
    dump->listener = (struct note_listener){hear_note, &hearer};
    VECTOR_EACH (note, &dump->notes)
        dump_note(dump, *note);
    TRY(report_from_dump(dump, parts_for(triage), report));
    if (triage->source)
        TRY(source_lines_read(&(*report)->source, triage->source));
    TRY(origin_read_name(&(*report)->origin, path));
    TRY(name_buffers(job, path, dump, *report));
    (*report)->notes = notes.list;
    notes.list = (string_list){0};
    return notes.failed ? error_no_memory() : NULL;
}

static struct error *visit_dump(void *context, const char *path, struct source **source)
{
    struct file_task *job = context;
    struct run *run = job->run;
    OWNED(report_free) struct report *report = NULL;
    struct error *error = read_report(job, path, *source, &report);
    if (error)
        return visit_no_dump(job, path, error);
    job->order.member++;
    pthread_mutex_lock(&run->lock);
    run->bytes += (*source)->size;
    error = add_dump(run->triage, path, job->order, report)
                ?: progress_report(run->work, run->bytes, 0);
    pthread_mutex_unlock(&run->lock);
    return error;
}

static unsigned thread_count(const struct work_options *work)
{
    return (unsigned)min_u64(max_u64(work->threads, 1), WORKER_MEMORY_BUDGET / DUMP_MEMORY);
}

static struct error *next_job(void *context, void *job, bool *ended)
{
    struct run *run = context;
    *ended = run->next == run->triage->files.count;
    if (*ended)
        return NULL;
    *(struct file_task *)job = (struct file_task){
        .run = run,
        .file = &run->triage->files.items[run->next],
        .order.file = run->next,
        .turn.workers = thread_count(run->work),
    };
    run->next++;
    return NULL;
}

static struct error *read_file(void *context, void *slot, unsigned worker)
{
    struct file_task *job = slot;
    struct error *error =
        search_read(job->file, &job->turn, &(struct dump_visitor){visit_dump, visit_no_dump, job});
    turn_release(&job->turn);
    return error;
}

static int compare_unreadable(const void *left, const void *right)
{
    const struct unreadable_file *a = left, *b = right;
    return search_order_compare(a->order, b->order);
}

struct error *triage_read(struct triage *triage, const struct work_options *work)
{
    TRY(pipeline_run(&(struct pipeline){
        .context = &(struct run){triage, work, .lock = PTHREAD_MUTEX_INITIALIZER},
        .threads = thread_count(work),
        .job_size = sizeof(struct file_task),
        .job_memory = DUMP_MEMORY,
        .next = next_job,
        .stages = {{false, read_file}},
    }));
    VECTOR_SORT(&triage->unreadable, compare_unreadable);
    VECTOR_SORT(&triage->unused_buffers, compare_unreadable);
    return job_set_finish(&triage->jobs);
}

static void unreadable_list_release(unreadable_list *list)
{
    VECTOR_EACH (file, list) {
        free(file->path);
        error_free(file->error);
    }
    free(list->items);
}

void triage_release(struct triage *triage)
{
    VECTOR_EACH (entry, &triage->entries)
        entry_release(entry);
    VECTOR_EACH (bug, &triage->bugs)
        bug_release(bug);
    free(triage->entries.items);
    free(triage->bugs.items);
    free(triage->suspect.bugs.items);
    history_release(&triage->history);
    map_release(&triage->by_signature);
    unreadable_list_release(&triage->unreadable);
    unreadable_list_release(&triage->unused_buffers);
    job_set_release(&triage->jobs);
    search_release(&triage->files);
}
