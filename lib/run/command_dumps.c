#include "run/command_dumps.h"

#include "base/text.h"
#include "run/environment.h"
#include "run/template.h"

#include <unistd.h>

static bool starts_with_packer(const char *command)
{
    static const char packer[] = "cudcore-pack ";
    const char *found = strstr(command, packer);
    return found && !memchr(command, ' ', (size_t)(found - command));
}

void command_dumps_open(struct command_dumps *dumps)
{
    const char *command = text_after(environment_users_target() ?: "", "|") ?: "";
    command += strspn(command, " ");
    if (*command && !starts_with_packer(command))
        dumps->command = command;
}

void command_dumps_release(struct command_dumps *dumps)
{
    vector_release(&dumps->list);
}

/*
 * The driver runs `sh -c COMMAND`. Some shells then replace themselves with the command's program,
 * or with the interpreter of its script. In each case the arguments end with the command's text.
 */
static struct error *runs_command(pid_t process, const char *command, bool *runs)
{
    SCOPED(buffer_release) struct buffer words = {0};
    *runs = false;
    if (!process_reads_pipe(process))
        return NULL;
    process_read(process, "cmdline", &words);
    words.size -= words.size != 0;
    for (size_t i = 0; i < words.size; i++)
        words.data[i] = words.data[i] ?: ' ';
    return template_matches_last_words(command, buffer_string(&words), runs);
}

static bool is_known(const struct command_dumps *dumps, pid_t process)
{
    VECTOR_EACH (dump, &dumps->list)
        if (dump->reader == process)
            return true;
    return false;
}

static struct error *add_if_reader(struct command_dumps *dumps, pid_t process, run_listener *warn)
{
    bool runs, parent_runs;
    TRY(runs_command(process, dumps->command, &runs));
    const pid_t parent = runs && !is_known(dumps, process) ? process_parent(process) : 0;
    if (!parent)
        return NULL;
    /* The shell's own children may have the same arguments. */
    TRY(runs_command(parent, dumps->command, &parent_runs));
    if (parent_runs)
        return NULL;
    const pid_t crashed = parent == getpid() ? 0 : parent;
    warn(NULL, "%s goes to the command in CUDA_COREDUMP_FILE",
         crashed ? short_printf("the GPU core dump of process %ld", (long)crashed).text
                 : "a GPU core dump");
    return VECTOR_PUSH(&dumps->list, (struct command_dump){process, crashed});
}

struct error *command_dumps_update(struct command_dumps *dumps, run_listener *warn)
{
    SCOPED(vector_release) process_list readers = {0};
    if (dumps->command)
        TRY(process_list_pipe_readers(&readers));
    VECTOR_EACH (process, &readers)
        TRY(add_if_reader(dumps, *process, warn));
    dumps->unfinished = 0;
    VECTOR_EACH (dump, &dumps->list) {
        if (dump->reader && !process_is_running(dump->reader))
            dump->reader = 0;
        dumps->unfinished += dump->reader != 0;
    }
    return NULL;
}

bool command_dumps_has(const struct command_dumps *dumps, pid_t process)
{
    VECTOR_EACH (dump, &dumps->list)
        if (!process || dump->crashed == process)
            return true;
    return false;
}
