#include "run/environment.h"

#include "base/file.h"
#include "run/channel.h"
#include "run/ci.h"
#include "run/installation.h"

#include <fcntl.h>
#include <unistd.h>

#define DUMP_VARIABLE "CUDA_COREDUMP_FILE"
#define FLAGS_VARIABLE "CUDA_COREDUMP_GENERATION_FLAGS"

/* The driver's limit for DUMP_VARIABLE. A longer command goes into another variable. */
#define LONGEST_COMMAND 1023
#define COMMAND_VARIABLE "CUDCORE_COMMAND"

/* The first release of the driver that knows skip_constbank_memory, which came with CUDA 12.6. */
#define DRIVER_WITH_CONSTBANK_FLAG 560

const char *environment_get(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

struct error *environment_set(const char *name, const char *value)
{
    return setenv(name, value, true) < 0 ? error_no_memory() : NULL;
}

static struct error *set_from_buffer(const char *name, struct buffer *value)
{
    const char *text = buffer_string(value);
    return buffer_check(value) ?: environment_set(name, text);
}

/* Quotes end after each %, so that nothing in the text looks like the driver's %p, %h or %t. */
static void append_quoted(struct buffer *command, const char *text)
{
    buffer_u8(command, '\'');
    for (; *text; text++) {
        buffer_u8(command, (uint8_t)*text);
        buffer_text(command, *text == '\'' ? "\\''" : *text == '%' ? "''" : "");
    }
    buffer_u8(command, '\'');
}

static void append_option(struct buffer *command, const char *option, const char *value)
{
    buffer_printf(command, " %s ", option);
    append_quoted(command, value);
}

/* The job may change its folder, so the packer gets absolute paths. */
static struct error *append_path(struct buffer *command, const char *option, const char *path)
{
    OWNED(free) char *here = NULL, *absolute = NULL;
    if (*path != '/') {
        here = getcwd(NULL, 0);
        TRY(here ? path_join(&absolute, here, path, "")
                 : error_system("cannot find the current folder"));
    }
    append_option(command, option, absolute ?: path);
    return NULL;
}

static struct error *append_labels(struct buffer *command, const struct run_request *request)
{
    SCOPED(labels_release) label_list labels = {0};
    TRY(ci_add_labels(&labels));
    VECTOR_EACH (label, &labels) {
        buffer_printf(command, " --label %s=", label->key);
        append_quoted(command, label->value);
    }
    /* These go as they were given, because KEY= removes a label that the packer would set. */
    VECTOR_EACH (assignment, &request->labels) {
        TRY(labels_assign(&labels, *assignment));
        append_option(command, "--label", *assignment);
    }
    return NULL;
}

/*
 * The command needs nothing from its environment, since tools such as tox pass only CUDA_* on. Nor
 * does it need us: a process that crashes after we have ended still has its dump saved.
 */
static struct error *build_command(const struct run_request *request, const char *channel,
                                   struct buffer *command)
{
    OWNED(free) char *packer = NULL;
    TRY(installation_find_tool("cudcore-pack", &packer));
    buffer_printf(command,
                  "|export " CHANNEL_CRASHED_VARIABLE "=$PPID " CHANNEL_VARIABLE "=%s; exec ",
                  channel);
    append_quoted(command, packer);
    if (request->archive) {
        TRY(append_path(command, "--fallback", RUN_DEFAULT_FOLDER));
        TRY(append_path(command, "--archive", request->archive));
    } else {
        TRY(append_path(command, "-o", RUN_DEFAULT_FOLDER "/"));
    }
    if (request->threads)
        append_option(command, "-T", request->threads);
    if (request->layout)
        TRY(append_path(command, "--layout", request->layout));
    TRY(append_labels(command, request));
    buffer_text(command, " -");
    return NULL;
}

const char *environment_users_target(void)
{
    const char *target = environment_get(DUMP_VARIABLE);
    if (!target || strstr(target, CHANNEL_CRASHED_VARIABLE) || strstr(target, COMMAND_VARIABLE))
        return NULL;
    return target;
}

static struct error *set_target(const struct run_request *request, const char *channel)
{
    if (environment_users_target()) {
        if (request->archive || request->labels.count)
            request->warn(NULL, "warning: " DUMP_VARIABLE " is set and stays, so --archive and "
                                "--label have no effect");
        return NULL;
    }
    SCOPED(buffer_release) struct buffer command = {0};
    TRY(build_command(request, channel, &command));
    if (command.size <= LONGEST_COMMAND)
        return set_from_buffer(DUMP_VARIABLE, &command);
    return set_from_buffer(COMMAND_VARIABLE, &command)
               ?: environment_set(DUMP_VARIABLE, "|eval \"${" COMMAND_VARIABLE "#?}\"");
}

/* If the release cannot be read, the driver is taken to be a recent one. */
static bool driver_has_constbank_flag(void)
{
    char release[16] = "";
    SCOPED(fd_close) int fd = open("/sys/module/nvidia/version", O_RDONLY | O_CLOEXEC);
    return fd < 0 || read(fd, release, sizeof release - 1) <= 0 ||
           strtol(release, NULL, 10) >= DRIVER_WITH_CONSTBANK_FLAG;
}

static void add_flag(struct buffer *flags, const char *flag)
{
    if (!strstr(buffer_string(flags), flag))
        buffer_printf(flags, "%s%s", flags->size ? "," : "", flag);
}

static void add_light_flags(struct buffer *flags, bool for_hang)
{
    add_flag(flags, "skip_nonrelocated_elf_images");
    add_flag(flags, "skip_global_memory");
    /* Keep shared memory for a hang, because it holds the mbarriers that threads wait at. */
    if (!for_hang)
        add_flag(flags, "skip_shared_memory");
    add_flag(flags, "skip_local_memory");
    if (driver_has_constbank_flag())
        add_flag(flags, "skip_constbank_memory");
}

/*
 * With skip_abort, a fault reaches the job as the same error that it would get without a dump. A
 * timeout always needs the flag: if one rank aborted, the launcher would kill the other ranks while
 * they write their dumps.
 */
static struct error *set_flags(const struct run_request *request)
{
    const char *own = environment_get(FLAGS_VARIABLE);
    const char *host_dump = environment_get("CUDA_ENABLE_CPU_COREDUMP_ON_EXCEPTION") ?: "0";
    SCOPED(buffer_release) struct buffer flags = {0};
    buffer_text(&flags, own ?: "");
    if (request->light)
        add_light_flags(&flags, request->timeout);
    if (request->timeout || (!own && strcmp(host_dump, "1") != 0))
        add_flag(&flags, "skip_abort");
    return flags.size ? set_from_buffer(FLAGS_VARIABLE, &flags) : buffer_check(&flags);
}

static struct error *set_python_path(void)
{
    OWNED(free) char *startup = NULL;
    TRY(installation_find_python_startup(&startup));
    if (!startup)
        return NULL;
    SCOPED(buffer_release) struct buffer path = {0};
    /* PYTHONPATH cannot hold a colon, so such a folder is named by a descriptor that stays open. */
    if (strchr(startup, ':'))
        buffer_printf(&path, "/proc/%ld/fd/%d", (long)getpid(), open(startup, O_PATH | O_CLOEXEC));
    else
        buffer_text(&path, startup);
    const char *own = environment_get("PYTHONPATH");
    if (own)
        buffer_printf(&path, ":%s", own);
    return set_from_buffer("PYTHONPATH", &path);
}

struct error *environment_prepare(const struct run_request *request, const char *channel)
{
    static const char enable[] = "CUDA_ENABLE_COREDUMP_ON_EXCEPTION";
    TRY(environment_set(enable, environment_get(enable) ?: "1"));
    TRY(environment_set(CHANNEL_VARIABLE, channel));
    return set_target(request, channel) ?: set_flags(request) ?: set_python_path();
}
