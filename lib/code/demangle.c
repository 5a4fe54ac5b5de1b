#include "code/demangle.h"

#include "base/limits.h"
#include "base/text.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>

#ifdef HAVE_DEMANGLE_H
#include <demangle.h>
#else
#include <libiberty/demangle.h>
#endif

#define DIGITS "0123456789"

/* A symbol that could need more stack than this is demangled in a thread with its own stack. */
#define BORROWED_STACK KIB(192)

struct demangling {
    const char *symbol;
    struct buffer *text;
    int options;
    bool succeeded;
    jmp_buf too_long;
};

static void collect(const char *piece, size_t size, void *context)
{
    struct demangling *job = context;
    buffer_append(job->text, piece, size);
    /*
     * A short symbol can expand to a huge name. The jump leaks nothing, because the demangler does
     * not use the heap.
     */
    if (job->text->size > LIMIT_DEMANGLED_LENGTH || job->text->failed)
        longjmp(job->too_long, 1);
}

/* libiberty's own limit on recursion refuses the long names of template libraries. */
static void *call_libiberty(void *context)
{
    struct demangling *job = context;
    if (setjmp(job->too_long))
        return NULL;
    job->succeeded = cplus_demangle_v3_callback(
        job->symbol, job->options | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, collect, job);
    return NULL;
}

/*
 * An upper bound on the stack that libiberty takes. It may recurse once for each character, and it
 * keeps an array with up to 64 bytes for each pair of a template ("I") and a reference ("R", "O")
 * to a template's parameter ("T", or "S" for a repeated one).
 */
static uint64_t stack_needed(const char *symbol)
{
    uint64_t length = 0, templates = 0, references = 0;
    for (const char *at = symbol; *at; at++, length++) {
        templates += *at == 'I';
        references += (*at == 'R' || *at == 'O') && (at[1] == 'T' || at[1] == 'S');
    }
    return KIB(32) + KIB(1) * length + 64 * templates * references;
}

static struct error *call_on_own_stack(struct demangling *job, size_t size)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    const int failure = pthread_attr_setstacksize(&attributes, size)
                            ?: pthread_create(&thread, &attributes, call_libiberty, job);
    pthread_attr_destroy(&attributes);
    errno = failure ?: pthread_join(thread, NULL);
    return errno ? error_system("cannot start a thread to demangle a long name") : NULL;
}

static struct error *run_demangler(struct demangling *job)
{
    if (!text_after(job->symbol, "_") || strlen(job->symbol) > LIMIT_SYMBOL_LENGTH)
        return NULL;
    const uint64_t stack = stack_needed(job->symbol);
    if (stack <= BORROWED_STACK)
        call_libiberty(job);
    else if (stack <= LIMIT_DEMANGLER_STACK)
        return call_on_own_stack(job, stack);
    return NULL;
}

/*
 * With separate compilation, the name of a static function gets a prefix: "__nv_static_N_", then N
 * characters, then "_".
 */
static const char *without_static_prefix(const char *symbol)
{
    const char *digits = text_after(symbol, "__nv_static_");
    if (!digits)
        return symbol;
    char *end;
    const unsigned long length = strtoul(digits, &end, 10);
    const bool whole = *end == '_' && length < LIMIT_SYMBOL_LENGTH && strlen(end) > length + 2;
    return whole && end[length + 1] == '_' ? end + length + 2 : symbol;
}

/* The compiler numbers its copies of a function: "name$3". */
static size_t length_without_copy_number(const char *symbol)
{
    const char *mark = strrchr(symbol, '$');
    const bool numbered =
        symbol[0] != '$' && mark && mark[1] && !mark[1 + strspn(mark + 1, DIGITS)];
    return numbered ? (size_t)(mark - symbol) : strlen(symbol);
}

/* The length of a part that changes from build to build, if `text` starts with one. */
static size_t build_mark_at(const char *text)
{
    if (text_after(text, "[abi:")) {
        const size_t length = strcspn(text, "]");
        return text[length] ? length + 1 : 0;
    }
    if (!text_after(text, "_INTERNAL_"))
        return 0;
    const size_t length = strcspn(text, ":<>(), ");
    return text_after(text + length, "::") ? length + 2 : 0;
}

static void append_without_build_marks(struct buffer *out, const char *text)
{
    for (bool inside_word = false; *text;) {
        const size_t mark =
            *text == '[' || (*text == '_' && !inside_word) ? build_mark_at(text) : 0;
        if (!mark) {
            inside_word = !strchr(":<(, &*", *text);
            buffer_u8(out, (uint8_t)*text++);
        }
        text += mark;
    }
}

static struct error *demangle_by(const char *symbol, int options, char **name)
{
    SCOPED(buffer_release) struct buffer bare = {0}, full = {0}, clean = {0};
    symbol = without_static_prefix(symbol);
    buffer_append(&bare, symbol, length_without_copy_number(symbol));
    struct demangling job = {.symbol = buffer_string(&bare), .text = &full, .options = options};
    TRY(run_demangler(&job));
    append_without_build_marks(&clean, buffer_string(job.succeeded ? &full : &bare));
    TRY(buffer_check(&bare));
    TRY(buffer_check(&full));
    return buffer_take_string(&clean, name);
}

struct error *demangle(const char *symbol, char **name)
{
    return demangle_by(symbol, 0, name);
}

struct error *demangle_with_params(const char *symbol, char **declaration)
{
    return demangle_by(symbol, DMGL_PARAMS, declaration);
}
