#include "tool.h"

#include "base/pipeline.h"
#include "memory/locator.h"
#include "pack/format/mend.h"
#include "pack/format/reader.h"
#include "state/open.h"

#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define PROGRESS_FIRST_MILLISECONDS 500
#define PROGRESS_EVERY_MILLISECONDS 100
#define ERASE_LINE "\r\033[K"

/* A stack, two jobs in flight, and a share of what the rest of the process needs. */
#define ADDRESS_SPACE_PER_THREAD MIB(64)

struct tool tool = {.out.fd = STDOUT_FILENO};

static const char *tool_name;
static uint64_t next_progress;
static bool progress_shown;
static volatile sig_atomic_t caught_signal;

static uint64_t milliseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static void show_progress(uint64_t done, uint64_t total)
{
    if (milliseconds_now() < next_progress)
        return;
    next_progress = milliseconds_now() + PROGRESS_EVERY_MILLISECONDS;
    progress_shown = true;
    fprintf(stderr, ERASE_LINE "%s: %s%s%s", tool_name, format_size(done).text, total ? " of " : "",
            total ? format_size(total).text : "");
}

static void erase_progress(void)
{
    if (progress_shown)
        fputs(ERASE_LINE, stderr);
    progress_shown = false;
}

static void say(const char *operand, const char *message)
{
    SCOPED(buffer_release) struct buffer line = {0};
    if (operand) {
        text_escape(&line, operand);
        buffer_text(&line, ": ");
    }
    text_escape(&line, message);
    const char *text = buffer_string(&line);
    erase_progress();
    fprintf(stderr, "%s: %s\n", tool_name, line.failed ? "out of memory" : text);
}

PRINTF(2, 0) static void say_formatted(const char *operand, const char *format, va_list arguments)
{
    SCOPED(buffer_release) struct buffer message = {0};
    buffer_vprintf(&message, format, arguments);
    const char *text = buffer_string(&message);
    say(operand, message.failed ? "out of memory" : text);
}

void tool_warn(const char *operand, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_formatted(operand, format, arguments);
    va_end(arguments);
}

static _Noreturn void give_up(void)
{
    void (*const last)(void) = TAKE(tool.before_giving_up);
    if (last)
        last();
    exit(tool_finish(EXIT_TROUBLE));
}

void tool_usage_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_formatted(NULL, format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try '%s --help'.\n", tool_name);
    give_up();
}

static void print_error(const char *operand, struct error *error)
{
    if (!error)
        return;
    say(operand, error->message);
    error_free(error);
    tool.trouble = true;
}

int tool_finish(int status)
{
    erase_progress();
    print_error(NULL, printer_flush(&tool.out));
    printer_release(&tool.out);
    layout_free(TAKE(tool.layout));
    if (caught_signal && stop_requested()) {
        /* Die of the signal, so that a calling shell stops too. */
        signal(caught_signal, SIG_DFL);
        raise(caught_signal);
    }
    return tool.trouble ? EXIT_TROUBLE : status;
}

bool tool_report(const char *operand, struct error *error)
{
    if (!error)
        return true;
    const bool interrupted = error->kind == ERROR_INTERRUPTED;
    erase_progress();
    /* Data first, so that the message follows it on a terminal. */
    struct error *lost = printer_flush(&tool.out);
    print_error(operand, error);
    print_error(NULL, lost);
    if (interrupted || tool.out.failed)
        exit(tool_finish(EXIT_TROUBLE));
    return false;
}

void tool_require(struct error *error)
{
    if (!tool_report(NULL, error))
        give_up();
}

static void catch_signal(int number)
{
    caught_signal = number;
    stop_request();
}

void tool_catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU};
    /* A second signal kills at once. */
    const struct sigaction action = {.sa_handler = catch_signal, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

uint64_t tool_number(const char *option, const char *text, uint64_t least, uint64_t most)
{
    uint64_t number;
    if (!text_to_number(text, &number) || number < least || number > most)
        tool_usage_error("%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", option,
                         least, most, text);
    return number;
}

size_t tool_choice(const char *option, const char *text, const char *const *choices)
{
    for (size_t i = 0; choices[i]; i++)
        if (strcmp(text, choices[i]) == 0)
            return i;
    SCOPED(buffer_release) struct buffer list = {0};
    for (size_t i = 0; choices[i]; i++)
        buffer_printf(&list, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    tool_usage_error("%s takes %s, not '%s'", option, buffer_string(&list), text);
}

bool tool_index(const char *option, const char *text, uint32_t index[3])
{
    uint64_t numbers[3] = {0};
    if (text &&
        (!numbers_parse(text, numbers, 3) || (numbers[0] | numbers[1] | numbers[2]) > UINT32_MAX))
        tool_usage_error("%s takes X, X,Y or X,Y,Z, not '%s'", option, text);
    for (size_t i = 0; i < 3; i++)
        index[i] = (uint32_t)numbers[i];
    return text;
}

void tool_note(const void *operand, const char *note)
{
    if (!tool.quiet)
        tool_warn(operand, "note: %s", note);
}

static void warn_of_mending(const char *archive, const struct error *damage)
{
    tool_warn(
        archive,
        "warning: %s; it was mended as it was read, and cudcore-pack --repair mends it on disk",
        damage->message);
}

struct error *tool_open_dump(const char *operand, struct dump **dump)
{
    TRY(dump_open_path(operand, tool.layout, dump));
    VECTOR_EACH (note, &(*dump)->notes)
        tool_note(operand, *note);
    (*dump)->listener = (struct note_listener){tool_note, operand};
    return NULL;
}

/*
 * If descriptor 0, 1 or 2 stayed closed, a file that we open could get its number, and our messages
 * would be written into that file.
 */
static void reserve_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null",
                 fd == STDIN_FILENO ? O_WRONLY : O_RDONLY); /* so that using it still fails */
}

/* Gives as many of `threads` as `ulimit -v` and `ulimit -d` leave room for. */
static unsigned fit_memory_limit(unsigned threads)
{
    struct rlimit space, data;
    if (getrlimit(RLIMIT_AS, &space) < 0 || getrlimit(RLIMIT_DATA, &data) < 0)
        return threads;
    const uint64_t limit = min_u64(space.rlim_cur, data.rlim_cur);
    if (limit == RLIM_INFINITY)
        return threads;
    mallopt(M_ARENA_MAX, 1); /* each further arena would reserve 64 MiB */
    return (unsigned)min_u64(threads, max_u64(limit / ADDRESS_SPACE_PER_THREAD, 1));
}

void tool_return_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, MIB(1));
}

struct operands tool_start(const struct command *command, int argc, char **argv)
{
    static const struct option_spec shared[] = {
        {"threads", 'T', "N", "use at most N threads (default: one a processor)",
         .value = &tool.threads},
        {"quiet", 'q', NULL, "show no progress and no notes", .flag = &tool.quiet},
        {"layout", 0, "FILE", "decode tables by FILE, not by the built-in layout",
         .value = &tool.layout_file},
        {0},
    };
    tool_name = command->name;
    reserve_standard_descriptors();
    pack_register();
    mend_listen(warn_of_mending);
    /*
     * A closed pipe kills the tool, unless it has input to save first. Exceeding the file size
     * limit only makes the write fail.
     */
    signal(SIGPIPE, tool.before_giving_up ? SIG_IGN : SIG_DFL);
    signal(SIGXFSZ, SIG_IGN);
    const struct operands operands = options_parse(command, shared, argc, argv);
    const uint64_t asked = tool.threads ? tool_number("-T", tool.threads, 0, UINT16_MAX) : 0;
    tool.work.threads = fit_memory_limit(asked ? (unsigned)min_u64(asked, PIPELINE_MOST_THREADS)
                                               : pipeline_default_threads());
    tool.work.listener = !tool.quiet && isatty(STDERR_FILENO) ? show_progress : NULL;
    next_progress = milliseconds_now() + PROGRESS_FIRST_MILLISECONDS;
    tool_require(layout_load(tool.layout_file, &tool.layout));
    return operands;
}
