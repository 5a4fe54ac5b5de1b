#include "run/monitor.h"

#include "base/file.h"
#include "run/environment.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* Job control keeps its default actions, so that Ctrl-Z stops us together with the command. */
static struct error *take_signals(struct monitor *monitor)
{
    static const int untouched[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT,
                                    SIGSEGV, SIGBUS,  SIGFPE,  SIGILL};
    sigset_t taken;
    sigfillset(&taken);
    for (size_t i = 0; i < COUNT_OF(untouched); i++)
        sigdelset(&taken, untouched[i]);
    /* While SIGCHLD is ignored, the kernel throws exit statuses away. */
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &taken, NULL);
    monitor->signals = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
    return monitor->signals < 0 ? error_system("cannot watch for signals") : NULL;
}

struct error *monitor_prepare(struct monitor *monitor, const struct run_request *request)
{
    monitor->request = request;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    TRY(take_signals(monitor) ?: piped_dumps_open(&monitor->piped));
    TRY(environment_prepare(request, monitor->piped.name.text) ?: file_dumps_open(&monitor->files));
    command_dumps_open(&monitor->commands);
    return request->timeout ? trigger_prepare(&monitor->trigger) : NULL;
}

void monitor_release(struct monitor *monitor)
{
    piped_dumps_release(&monitor->piped);
    file_dumps_release(&monitor->files);
    command_dumps_release(&monitor->commands);
    trigger_release(&monitor->trigger);
    fd_close(&monitor->signals);
}

struct error *monitor_start(struct monitor *monitor, const struct inheritance *inheritance)
{
    TRY(child_start(monitor->request->command, inheritance, STDOUT_FILENO, &monitor->command));
    monitor->has_children = true;
    alarm(monitor->request->timeout);
    return NULL;
}

void monitor_warn(const struct monitor *monitor, struct error *error)
{
    if (error)
        monitor->request->warn(NULL, "warning: %s", error->message);
    error_free(error);
}

static void collect_children(struct monitor *monitor)
{
    int status;
    pid_t child;
    while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
        if (child == monitor->command) {
            monitor->status = status;
            monitor->command = 0;
        }
    }
    monitor->has_children = child == 0;
}

/*
 * Whether the command got this signal too. A terminal sends Ctrl-C to the whole process group, and
 * a second SIGINT would cut the command's clean-up short. On a hang-up, however, only the session
 * leader gets SIGHUP.
 */
static bool command_has_it_too(const struct monitor *monitor, const struct signalfd_siginfo *signal)
{
    const bool only_ours = signal->ssi_signo == SIGHUP && getsid(0) == getpid();
    return signal->ssi_code == SI_KERNEL && !only_ours && getpgid(monitor->command) == getpgrp();
}

static void handle_signal(struct monitor *monitor, const struct signalfd_siginfo *signal)
{
    const int number = (int)signal->ssi_signo;
    /* A failed write of ours raises SIGPIPE or SIGXFSZ with our own id as the sender. */
    if (number == SIGCHLD || (pid_t)signal->ssi_pid == getpid())
        return;
    if (number == SIGALRM && monitor->request->timeout) {
        monitor->timed_out |= monitor->command != 0;
        return;
    }
    if (number == SIGINT || number == SIGQUIT || number == SIGTERM || number == SIGHUP)
        monitor->stop_signal = number;
    if (monitor->command && !command_has_it_too(monitor, signal))
        kill(monitor->command, number);
}

void monitor_wait(struct monitor *monitor, int milliseconds)
{
    struct pollfd sources[] = {{monitor->signals, POLLIN},
                               {monitor->piped.events, POLLIN},
                               {monitor->files.events, POLLIN}};
    poll(sources, COUNT_OF(sources), milliseconds);
    for (struct signalfd_siginfo signal; read(monitor->signals, &signal, sizeof signal) > 0;)
        handle_signal(monitor, &signal);
    /* Reap first, so that a packer that has already exited is heard before the job ends. */
    collect_children(monitor);
    run_listener *warn = monitor->request->warn;
    struct error *error =
        file_dumps_update(&monitor->files) ?: piped_dumps_update(&monitor->piped, warn);
    error = error ?: command_dumps_update(&monitor->commands, warn);
    monitor_warn(monitor, error);
    /* The error may persist, so avoid a busy loop. */
    if (error)
        sleep(1);
}

size_t monitor_signal_all(const struct monitor *monitor, int number)
{
    SCOPED(vector_release) process_list processes = {0};
    monitor_warn(monitor, process_list_descendants(&processes));
    size_t count = 0;
    VECTOR_EACH (process, &processes)
        count += !piped_dumps_has_packer(&monitor->piped, *process) && kill(*process, number) == 0;
    return count;
}
