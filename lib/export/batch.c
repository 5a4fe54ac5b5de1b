/*
 * Workers read files ahead of their turn to print, and keep the lines in memory. A file is instead
 * read in its turn if it gives too much output, holds other files, or cannot be opened twice.
 */
#include "export/batch.h"

#include "base/limits.h"
#include "base/pipeline.h"
#include "state/open.h"

struct run {
    struct batch *batch;
    unsigned threads;
    size_t next;
};

/* A member of a tar or zip file: its bytes, or why they cannot be had. */
struct member {
    char *path;
    struct source *source;
    struct error *error;
};

/* One file of the search. */
struct job {
    const struct batch *batch;
    struct search_file *file;
    struct turn turn;

    bool is_ahead;       /* if set, the output is kept in the next three members */
    struct printer kept; /* has no file, and so fails when it is full */
    string_list notes;
    struct error *trouble;

    const char *path;    /* of the dump being printed */
    uint64_t found;      /* how many dumps, readable or not */
    struct member first; /* held back until we know whether a second member follows */
};

static void job_release(void *slot)
{
    struct job *job = slot;
    printer_release(&job->kept);
    string_list_release(&job->notes);
    error_free(job->trouble);
    free(job->first.path);
    source_close(job->first.source);
    error_free(job->first.error);
    *job = (struct job){0};
}

static struct printer *printer_of(struct job *job)
{
    return job->is_ahead ? &job->kept : job->batch->out;
}

/* A listener's context is const, so it points to a pointer to the job. */
static void hear_note(const void *context, const char *note)
{
    struct job *job = *(struct job *const *)context;
    if (!job->is_ahead) {
        job->batch->note(job->path, note);
        return;
    }
    OWNED(error_free) struct error *error = string_list_add(&job->notes, note);
    job->kept.failed |= error != NULL;
}

/* Takes over `trouble`, which may be NULL. */
static struct error *report_trouble(struct job *job, const char *path, struct error *trouble)
{
    if (!trouble || printer_of(job)->failed || trouble->kind == ERROR_INTERRUPTED)
        return trouble;
    if (job->is_ahead) {
        /* One error can be kept. After a second, the file is read again in its turn. */
        if (job->trouble)
            return trouble;
        job->trouble = trouble;
        /* There may be enough memory once the other workers are done. */
        job->kept.failed |= trouble->kind == ERROR_MEMORY;
        return NULL;
    }
    struct error *lost = printer_flush(job->batch->out);
    if (lost)
        error_free(trouble);
    else
        job->batch->trouble(path, trouble);
    return lost;
}

static struct error *report_failure(struct job *job, const char *path, struct error *error)
{
    printer_drop_unfinished_line(printer_of(job));
    if (job->batch->print_failure)
        job->batch->print_failure(path, error, printer_of(job));
    return report_trouble(job, path, error);
}

static struct error *print_source(struct job *job, const char *path, struct source *source)
{
    struct metered_source metered = source_metered(source, &job->turn);
    OWNED(dump_close) struct dump *dump = NULL;
    struct error *error = dump_open(&metered.base, job->batch->layout, &dump);
    if (error)
        return report_failure(job, path, error);
    job->path = path;
    dump->listener = (struct note_listener){hear_note, &job};
    VECTOR_EACH (note, &dump->notes)
        dump_note(dump, *note);
    OWNED(error_free) struct error *trouble = NULL;
    error = job->batch->print(dump, path, printer_of(job), &trouble);
    if (error)
        return report_failure(job, path, error);
    TRY(report_trouble(job, path, TAKE(trouble)));
    return report_trouble(job, path, dump_problem_error(dump));
}

static struct error *print_first(struct job *job, const char *path)
{
    OWNED(source_close) struct source *source = TAKE(job->first.source);
    if (source)
        return print_source(job, path, source);
    return job->first.error ? report_failure(job, path, TAKE(job->first.error)) : NULL;
}

/* Takes over `error`, which is NULL if there is a source. */
static struct error *visit(struct job *job, const char *path, struct source **source,
                           struct error *error)
{
    OWNED(error_free) struct error *reason = error;
    const bool is_member = strcmp(path, job->file->path) != 0;
    if (is_member && job->is_ahead)
        return error_new(ERROR_LIMIT, "a tar or zip file is not read ahead");
    if (reason && search_passes_over(job->file, path, reason))
        return NULL;
    /* A file that was cut inside a dump has nothing after it, and the dump is marked as cut. */
    if (error_is(reason, ERROR_TRUNCATED) && job->first.source && job->first.source->cut)
        return NULL;
    if (!job->found++ && is_member && job->file->is_operand) {
        job->first.error = TAKE(reason);
        job->first.source = source ? TAKE(*source) : NULL;
        return string_copy(&job->first.path, path);
    }
    TRY(print_first(job, job->first.path));
    return source ? print_source(job, path, *source) : report_failure(job, path, TAKE(reason));
}

static struct error *visit_dump(void *job, const char *path, struct source **source)
{
    return visit(job, path, source, NULL);
}

static struct error *visit_no_dump(void *job, const char *path, struct error *error)
{
    return visit(job, path, NULL, error);
}

/*
 * As in every tool, an operand that holds one dump stands for that dump, and an operand that holds
 * none is an error.
 */
static struct error *finish_operand(struct job *job)
{
    const char *operand = job->file->path;
    if (!job->found)
        job->first.error =
            error_new(ERROR_FOREIGN, "not a CUDA core dump: it is a tar or zip file without one");
    else if (job->first.error)
        job->first.error = error_at(job->first.error, "%s", job->first.path + strlen(operand) + 1);
    return print_first(job, operand);
}

static struct error *read_file(struct job *job)
{
    struct error *error =
        search_read(job->file, &job->turn, &(struct dump_visitor){visit_dump, visit_no_dump, job});
    if (!error && job->file->is_operand)
        error = finish_operand(job);
    turn_release(&job->turn);
    return error;
}

static bool can_be_read_twice(const struct search_file *file)
{
    struct stat status;
    return !file->error && strcmp(file->path, "-") != 0 && stat(file->path, &status) == 0 &&
           (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

static struct error *next_job(void *context, void *slot, bool *ended)
{
    struct run *run = context;
    struct job *job = slot;
    job_release(job);
    *ended = run->next == run->batch->files.count;
    if (*ended)
        return NULL;
    job->batch = run->batch;
    job->file = &run->batch->files.items[run->next++];
    job->turn.workers = run->threads;
    job->kept.fd = -1;
    return NULL;
}

static struct error *read_ahead(void *context, void *slot, unsigned worker)
{
    const struct run *run = context;
    struct job *job = slot;
    job->is_ahead = run->threads > 1 && can_be_read_twice(job->file);
    if (!job->is_ahead)
        return NULL;
    OWNED(error_free) struct error *error = read_file(job);
    job->is_ahead = !error && !job->kept.failed && !job->kept.text.failed;
    job->found = 0;
    return NULL;
}

static struct error *print_in_order(void *context, void *slot, unsigned worker)
{
    struct job *job = slot;
    struct printer *out = job->batch->out;
    if (!job->is_ahead)
        return read_file(job) ?: printer_drain(out);
    job->is_ahead = false;
    VECTOR_EACH (note, &job->notes)
        job->batch->note(job->file->path, *note);
    buffer_append(&out->text, job->kept.text.data, job->kept.text.size);
    return report_trouble(job, job->file->path, TAKE(job->trouble)) ?: printer_drain(out);
}

struct error *batch_run(struct batch *batch, const struct work_options *work)
{
    const uint64_t useful = batch->few_lines ? min_u64(work->threads, batch->files.count) : 1;
    struct run run = {
        .batch = batch,
        .threads = (unsigned)min_u64(max_u64(useful, 1), WORKER_MEMORY_BUDGET / DUMP_MEMORY),
    };
    return pipeline_run(&(struct pipeline){
        .context = &run,
        .threads = run.threads,
        .job_size = sizeof(struct job),
        .job_memory = DUMP_MEMORY,
        .next = next_job,
        .stages = {{false, read_ahead}, {true, print_in_order}},
        .release = job_release,
    });
}
