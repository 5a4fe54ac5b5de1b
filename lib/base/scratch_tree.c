#include "base/scratch_tree.h"

#include "base/file.h"
#include "base/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void clean_up_after_parent(const char *path, int lifeline)
{
    char byte;
    while (read(lifeline, &byte, 1) < 0 && errno == EINTR)
        continue;
    error_free(folder_remove(AT_FDCWD, path));
    _exit(0);
}

static struct error *start_cleaner(struct scratch_tree *tree)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_system("cannot make a pipe");
    SCOPED(fd_close) int read_end = ends[0];
    tree->lifeline = ends[1];
    tree->cleaner = fork();
    if (!tree->cleaner) {
        close(tree->lifeline);
        clean_up_after_parent(tree->path, read_end);
    }
    if (tree->cleaner < 0)
        return error_system("cannot start a process");
    /* In a process group of its own, the cleaner survives Ctrl-C and a kill of our group. */
    setpgid(tree->cleaner, tree->cleaner);
    return NULL;
}

struct error *scratch_tree_create(struct scratch_tree **created)
{
    OWNED(scratch_tree_remove) struct scratch_tree *tree = NULL;
    OWNED(free) char *path = NULL;
    TRY(ALLOC(&tree, 1));
    tree->fd = tree->lifeline = -1;
    TRY(string_format(&path, "%s/cudcore.XXXXXX", scratch_folder()));
    if (!mkdtemp(path))
        return error_system("cannot make a scratch folder in %s (set TMPDIR)", scratch_folder());
    tree->path = TAKE(path);
    TRY(start_cleaner(tree) ?: folder_open(tree->path, &tree->fd));
    *created = TAKE(tree);
    return NULL;
}

struct scratch_tree *scratch_tree_share(struct scratch_tree *tree)
{
    if (tree)
        __atomic_fetch_add(&tree->sharers, 1, __ATOMIC_RELAXED);
    return tree;
}

void scratch_tree_remove(struct scratch_tree *tree)
{
    if (!tree || __atomic_fetch_sub(&tree->sharers, 1, __ATOMIC_ACQ_REL))
        return;
    OWNED(error_free) struct error *error = tree->path ? folder_remove(AT_FDCWD, tree->path) : NULL;
    /* If the folder could not be removed, the cleaner tries again when the lifeline closes. */
    if (!error && tree->cleaner > 0 && kill(tree->cleaner, SIGKILL) == 0)
        waitpid(tree->cleaner, NULL, 0);
    fd_close(&tree->lifeline);
    fd_close(&tree->fd);
    free(tree->path);
    free(tree);
}
