#include "run/child.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

void inheritance_note(struct inheritance *inheritance)
{
    sigprocmask(SIG_BLOCK, NULL, &inheritance->blocked);
    sigemptyset(&inheritance->ignored);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&inheritance->ignored, number);
    }
    for (int fd = 0; fd < (int)COUNT_OF(inheritance->closed); fd++)
        inheritance->closed[fd] = fcntl(fd, F_GETFD) < 0;
}

static void restore(const struct inheritance *inheritance)
{
    for (int fd = 0; fd < (int)COUNT_OF(inheritance->closed); fd++)
        if (inheritance->closed[fd])
            close(fd);
    for (int number = 1; number < NSIG; number++)
        signal(number, sigismember(&inheritance->ignored, number) == 1 ? SIG_IGN : SIG_DFL);
    sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
}

/* `failure` is a pipe that closes when the program starts, and otherwise gets the errno. */
static _Noreturn void become(char *const *command, const struct inheritance *inheritance,
                             int output, int failure)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    restore(inheritance);
    dup2(output, STDOUT_FILENO);
    execvp(command[0], command);
    const int number = errno;
    _exit(write(failure, &number, sizeof number) < 0);
}

struct error *child_start(char *const *command, const struct inheritance *inheritance, int output,
                          pid_t *child)
{
    int failure[2];
    if (pipe2(failure, O_CLOEXEC) < 0)
        return error_system("cannot run %s", command[0]);
    *child = fork();
    if (*child == 0)
        become(command, inheritance, output, failure[1]);
    int number = *child < 0 ? errno : 0;
    fd_close(&failure[1]);
    if (TEMP_FAILURE_RETRY(read(failure[0], &number, sizeof number)) > 0)
        waitpid(*child, NULL, 0);
    fd_close(&failure[0]);
    errno = number;
    return number ? error_system("cannot run %s", command[0]) : NULL;
}
