#include "code/demangle.h"

#include "base/limits.h"
#include "base/text.h"

#include <setjmp.h>

#ifdef HAVE_DEMANGLE_H
#include <demangle.h>
#else
#include <libiberty/demangle.h>
#endif

#define DIGITS "0123456789"

struct sink {
    struct buffer *text;
    jmp_buf enough;
};

static void collect(const char *piece, size_t size, void *context)
{
    struct sink *sink = context;
    buffer_append(sink->text, piece, size);
    /* A short symbol can stand for an endless name. The demangler holds no heap memory. */
    if (sink->text->size > LIMIT_DEMANGLED_LENGTH || sink->text->failed)
        longjmp(sink->enough, 1);
}

/* libiberty's own limit refuses the long names of template libraries; ours bounds the stack. */
static bool run_demangler(const char *symbol, struct buffer *text)
{
    struct sink sink = {.text = text};
    if (strlen(symbol) > LIMIT_SYMBOL_LENGTH)
        return false;
    if (setjmp(sink.enough))
        return false;
    return cplus_demangle_v3_callback(symbol, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, collect, &sink);
}

/* With separate compilation, a static function is "__nv_static_N_", N characters, "_", a name. */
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
static size_t noise_at(const char *text)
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

static void append_without_noise(struct buffer *out, const char *text)
{
    for (bool inside_word = false; *text;) {
        const size_t noise = *text == '[' || (*text == '_' && !inside_word) ? noise_at(text) : 0;
        if (!noise) {
            inside_word = !strchr(":<(, &*", *text);
            buffer_u8(out, (uint8_t)*text++);
        }
        text += noise;
    }
}

struct error *demangle(const char *symbol, char **name)
{
    SCOPED(buffer_release) struct buffer bare = {0}, full = {0}, clean = {0};
    symbol = without_static_prefix(symbol);
    buffer_append(&bare, symbol, length_without_copy_number(symbol));
    const bool mangled = run_demangler(buffer_string(&bare), &full);
    append_without_noise(&clean, buffer_string(mangled ? &full : &bare));
    TRY(buffer_check(&bare));
    TRY(buffer_check(&full));
    return buffer_take_string(&clean, name);
}
