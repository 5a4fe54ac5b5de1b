#include "tool.h"

#include "base/file.h"
#include "run/installation.h"
#include "run/supervise.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The exit statuses that timeout(1) and the shell use. */
enum {
    EXIT_TIMED_OUT = 124,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128,
};

static struct run_request request = {.warn = tool_warn};
static struct inheritance inheritance;
static string_list known_files;
static const char *timeout;

static const struct command command = {
    .name = "cudcore-run",
    .usage = "[OPTION]... [--] COMMAND [ARGUMENT]...",
    .about = "Run a command, keep a dump of each GPU crash or hang in it, and say why.\n"
             "\n"
             "Dumps become packs in ./" RUN_DEFAULT_FOLDER ", and their report goes to standard "
             "error. If\n"
             "nothing crashes, nothing is printed or written. The tensors of PyTorch jobs are\n"
             "named in the report. CUDA_COREDUMP_* variables that are already set stay.",
    .options =
        (const struct option_spec[]){
            {"archive", 0, "DIR", "add the dumps to the archive DIR", .value = &request.archive},
            {"light", 0, NULL, "leave the GPU's memory out of the dumps", .flag = &request.light},
            {"timeout", 0, "SECONDS",
             "after that time, or on SIGALRM, take a dump of each\n"
             "GPU process, end the job, and report its ranks",
             .value = &timeout},
            {"label", 0, "KEY=VALUE",
             "keep this with each dump; may be repeated. In CI,\n"
             "dumps get the labels commit and run by themselves",
             .values = &request.labels},
            {"known", 0, "FILE", "say which crashes are new to FILE, which is not changed",
             .values = &known_files},
            {0},
        },
    .runs_command = true,
    .exit_status =
        "That of COMMAND; 124 after a timeout; 126 if COMMAND cannot be run, and 127 if\n"
        "it is not found; 2 for trouble before it starts.",
    .examples = "cudcore-run ./app\n"
                "cudcore-run --light pytest -n 4 tests/\n"
                "cudcore-run --light --timeout 600 torchrun --nproc-per-node 8 train.py",
};

static struct error *add_option(string_list *words, const char *option, const char *value)
{
    return value ? string_list_add(words, option) ?: string_list_add(words, value) : NULL;
}

/* Paths below the current folder are shown without it. */
static struct error *add_dumps(string_list *words, const string_list *dumps)
{
    OWNED(free) char *here = getcwd(NULL, 0);
    TRY(string_list_add(words, "--"));
    VECTOR_EACH (path, dumps) {
        const char *below = here ? text_after(text_after(*path, here) ?: "", "/") : NULL;
        TRY(string_list_add(words, below ?: *path));
    }
    return NULL;
}

static struct error *add_known_files(string_list *words)
{
    VECTOR_EACH (file, &known_files) {
        /* A new history has no file yet, and the report must still be printed. */
        if (access(*file, R_OK) == 0)
            TRY(add_option(words, "--known", *file));
        else
            tool_warn(*file, "warning: not compared with: %s", strerror(errno));
    }
    return NULL;
}

static struct error *print_report(const string_list *dumps, bool as_ranks)
{
    OWNED(free) char *triage = NULL;
    SCOPED(string_list_release) string_list words = {0};
    TRY(installation_find_tool("cudcore-triage", &triage) ?: string_list_add(&words, triage));
    if (as_ranks)
        TRY(string_list_add(&words, "--job"));
    if (tool.quiet)
        TRY(string_list_add(&words, "-q"));
    TRY(add_option(&words, "-T", tool.threads) ?: add_option(&words, "--layout", tool.layout_file));
    TRY(add_known_files(&words) ?: add_dumps(&words, dumps) ?: VECTOR_PUSH(&words, NULL));
    pid_t child;
    TRY(child_start(words.items, &inheritance, STDERR_FILENO, &child));
    waitpid(child, NULL, 0);
    return NULL;
}

/* Returns a status in the encoding of wait(). */
static int run_job(struct monitor *monitor)
{
    if (!tool_report(NULL, monitor_prepare(monitor, &request)))
        return W_EXITCODE(EXIT_TROUBLE, 0);
    OWNED(error_free) struct error *error = monitor_start(monitor, &inheritance);
    if (error) {
        tool_warn(NULL, "%s", error->message);
        return W_EXITCODE(error->number == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, 0);
    }
    SCOPED(string_list_release) string_list dumps = {0};
    monitor_warn(monitor, supervise(monitor, &dumps));
    if (dumps.count) {
        tool_warn(NULL, "the job left %zu GPU core dump%s", dumps.count, plural(dumps.count));
        monitor_warn(monitor, print_report(&dumps, monitor->timed_out && dumps.count > 1));
    }
    return monitor->timed_out ? W_EXITCODE(EXIT_TIMED_OUT, 0) : monitor->status;
}

/*
 * Kills this process with the signal that killed the command. A shell's loop stops on Ctrl-C only
 * if its child died of the signal.
 */
static int die_of(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    prctl(PR_SET_DUMPABLE, 0); /* Our core file must not replace the command's. */
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return EXIT_SIGNAL_BASE + number; /* PID 1 of a container survives the signal. */
}

int main(int argc, char **argv)
{
    inheritance_note(&inheritance);
    const struct operands operands = tool_start(&command, argc, argv);
    if (!operands.count)
        tool_usage_error("name a command");
    if (request.archive && !*request.archive)
        tool_usage_error("--archive needs the name of a folder");
    request.command = operands.items;
    request.timeout = timeout ? (unsigned)tool_number("--timeout", timeout, 1, INT32_MAX) : 0;
    request.threads = tool.threads;
    request.layout = tool.layout_file;
    struct monitor monitor = MONITOR_CLOSED;
    const int status = run_job(&monitor);
    monitor_release(&monitor);
    string_list_release(&request.labels);
    string_list_release(&known_files);
    tool_finish(EXIT_DONE);
    return WIFSIGNALED(status) ? die_of(WTERMSIG(status)) : WEXITSTATUS(status);
}
