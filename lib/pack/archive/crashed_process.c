#include "pack/archive/crashed_process.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "pack/archive/buffers_copy.h"
#include "run/channel.h"
#include "run/environment.h"
#include "run/packer.h"
#include "run/process.h"

#include <poll.h>
#include <unistd.h>

/* The driver's shell, and wrappers such as `nice` or a script. */
#define MOST_ANCESTORS 8

static bool has_loaded_driver(pid_t process)
{
    SCOPED(buffer_release) struct buffer maps = {0};
    process_read(process, "maps", &maps);
    return strstr(buffer_string(&maps), "/libcuda.so") != NULL;
}

static bool user_set_pipe(void)
{
    return text_after(environment_users_target() ?: "", "|");
}

/* In `cat DUMP | cudcore-pack -` the writer is a sibling. The driver's process is an ancestor. */
static pid_t find_writer(const struct stat *pipe)
{
    pid_t process = getppid();
    for (int i = 0; process && i < MOST_ANCESTORS; i++, process = process_parent(process))
        if (process_writes_to(process, pipe))
            return process;
    return 0;
}

/*
 * Finds the nearest ancestor whose standard input is not our pipe. This skips the driver's shell
 * and any wrappers, which share our input.
 */
static pid_t find_starter(const struct stat *pipe)
{
    pid_t process = getppid();
    for (int i = 0; process && i < MOST_ANCESTORS; i++, process = process_parent(process)) {
        struct stat input;
        if (stat(short_printf("/proc/%ld/fd/0", (long)process).text, &input) < 0 ||
            input.st_dev != pipe->st_dev || input.st_ino != pipe->st_ino)
            return process;
    }
    return 0;
}

static bool is_shell(pid_t process)
{
    static const char *const shells[] = {"sh", "ash", "bash", "dash", "ksh", "zsh", "busybox"};
    OWNED(free) char *program = realpath(short_printf("/proc/%ld/exe", (long)process).text, NULL);
    for (size_t i = 0; program && i < COUNT_OF(shells); i++)
        if (strcmp(path_base(program), shells[i]) == 0)
            return true;
    return false;
}

/*
 * A stream that fits the pipe's buffer is written and closed before we start, so no writer is left
 * to find. The writer is then taken to be the process that started us, with two exceptions: a
 * shell, which may have run `cat`, and a process of another session, which adopted us after the
 * writer ended.
 */
static pid_t find_finished_writer(const struct stat *pipe)
{
    struct pollfd input = {STDIN_FILENO};
    const pid_t starter = poll(&input, 1, 0) > 0 ? find_starter(pipe) : 0;
    return starter && !is_shell(starter) && getsid(starter) == getsid(0) ? starter : 0;
}

pid_t crashed_process_find(void)
{
    uint64_t given;
    if (text_to_number(environment_get(CHANNEL_CRASHED_VARIABLE) ?: "", &given))
        return (pid_t)given;
    struct stat pipe;
    if (fstat(STDIN_FILENO, &pipe) < 0 || !S_ISFIFO(pipe.st_mode))
        return 0;
    const pid_t process = find_writer(&pipe) ?: find_finished_writer(&pipe);
    /* This tells the driver from a script that sends an old dump. */
    return process && (user_set_pipe() || has_loaded_driver(process)) ? process : 0;
}

/* What Python was told to run: a script or a module. "" for anything else, such as -c CODE. */
static const char *python_target(struct cursor *arguments)
{
    for (;;) {
        const char *word = cursor_string(arguments);
        if (*word != '-')
            return word;
        if (strcmp(word, "-m") == 0)
            return cursor_string(arguments);
        if (strcmp(word, "-X") == 0 || strcmp(word, "-W") == 0)
            cursor_string(arguments);
        else if (!word[1] || word[1 + strspn(word + 1, "bBdEiIOPqsSuv")])
            return "";
    }
}

/* Arguments may hold secrets, also in a title that a process gave itself. */
static struct error *describe_command(pid_t process, label_list *labels)
{
    SCOPED(buffer_release) struct buffer line = {0};
    process_read(process, "cmdline", &line);
    struct cursor arguments = cursor_over(buffer_bytes(&line));
    const char *title = cursor_string(&arguments);
    OWNED(free) char *path = NULL, *command = NULL;
    TRY(string_format(&path, "%.*s", (int)strcspn(title, " "), title));
    const char *program = path_base(path);
    const char *target = text_after(program, "python") ? path_base(python_target(&arguments)) : "";
    TRY(string_format(&command, "%.255s%s%.255s", program, *target ? " " : "", target));
    return labels_set(labels, "command", command);
}

/*
 * Looks up a variable of the crashed process, and gives "" if it is not set. We inherit the
 * environment that the process had at the crash. In case the driver or a wrapper dropped the
 * variable, fall back on `initial`, the environment that the process started with.
 */
static const char *variable(struct bytes initial, const char *name)
{
    const char *value = getenv(name);
    for (struct cursor in = cursor_over(initial); !value && cursor_has_more(&in);)
        value = text_after(text_after(cursor_string(&in), name) ?: "", "=");
    return value ?: "";
}

static bool is_number(const char *text)
{
    uint64_t number;
    return strlen(text) <= LIMIT_LABEL_VALUE && text_to_number(text, &number);
}

/* The innermost launcher first: under torchrun or mpirun, Slurm's rank is that of the launcher. */
static struct error *describe_rank(struct bytes initial, label_list *labels)
{
    static const struct {
        const char *rank, *size;
    } launchers[] = {
        {"RANK", "WORLD_SIZE"},
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        {"PMI_RANK", "PMI_SIZE"},
        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    };
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        const char *rank = variable(initial, launchers[i].rank);
        const char *size = variable(initial, launchers[i].size);
        if (is_number(rank))
            return labels_set(labels, "rank", rank)
                       ?: labels_set(labels, "world_size", is_number(size) ? size : "");
    }
    return NULL;
}

/* Keeps as much of the first `length` bytes as a label holds. */
static struct error *set_cut(label_list *labels, const char *key, const char *text, size_t length)
{
    OWNED(free) char *value = NULL;
    TRY(string_format(&value, "%.*s", (int)min_u64(length, LIMIT_LABEL_VALUE), text));
    return labels_set(labels, key, value);
}

static struct error *describe_job(struct bytes initial, label_list *labels)
{
    static const char *const names[] = {"SLURM_JOB_ID", "TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *job = variable(initial, names[i]);
        /* torchrun calls every job "none" that was given no id. */
        if (*job && strcmp(job, "none") != 0)
            return set_cut(labels, "job", job, strlen(job));
    }
    return NULL;
}

/* One job id spans Slurm's steps and requeues, and torchrun's restarts. */
static struct error *describe_attempt(struct bytes initial, label_list *labels)
{
    static const struct {
        const char *key, *name;
    } counters[] = {
        {"job_step", "SLURM_STEP_ID"},
        {"job_requeue", "SLURM_RESTART_COUNT"},
        {"job_restart", "TORCHELASTIC_RESTART_COUNT"},
    };
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        const char *count = variable(initial, counters[i].name);
        if (is_number(count))
            TRY(labels_set(labels, counters[i].key, count));
    }
    return NULL;
}

/* Without the usual phase, the value is the name that pytest takes to run the test again. */
static struct error *describe_test(struct bytes initial, label_list *labels)
{
    static const char phase[] = " (call)";
    const char *test = variable(initial, "PYTEST_CURRENT_TEST");
    return set_cut(labels, "test", test,
                   strlen(test) - (text_ends_with(test, phase) ? strlen(phase) : 0));
}

struct error *crashed_process_describe(pid_t process, label_list *labels)
{
    SCOPED(buffer_release) struct buffer environment = {0};
    process_read(process, "environ", &environment);
    const struct bytes initial = buffer_bytes(&environment);
    TRY(labels_set(labels, "pid", short_printf("%ld", (long)process).text));
    TRY(describe_command(process, labels) ?: describe_rank(initial, labels));
    TRY(describe_job(initial, labels) ?: describe_attempt(initial, labels));
    return describe_test(initial, labels);
}

struct saved_dump {
    const char *path;
    const struct save_request *request;
};

static bool keep_buffers(const void *context, const char *path)
{
    const struct saved_dump *dump = context;
    OWNED(error_free) struct error *error = buffers_adopt(path, dump->path, dump->request);
    if (error)
        dump->request->warn("-", "warning: %s", error->message);
    return !error;
}

void crashed_process_finish(const char *path, const struct save_request *request)
{
    struct stat status;
    const bool in_file =
        outfile_descriptor(path) < 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
    packer_report_saved(in_file ? path : "");
    if (in_file)
        packer_collect_buffers(keep_buffers, &(struct saved_dump){path, request});
}
