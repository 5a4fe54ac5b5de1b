#include "analysis/result/short_name.h"

#include "analysis/result/library.h"

#define MOST_WORDS 3
#define ELLIPSIS "..."

/* PyTorch kernels that only copy elements use this in place of the real element type. */
#define OPAQUE_TYPE "OpaqueType"

/* A piece of a name. */
struct word {
    const char *start;
    size_t length;
};

/* The template arguments that a short name shows. */
struct chosen_words {
    const json_t *rules;
    struct short_text words[MOST_WORDS];
    size_t count;
    struct short_text real, integer; /* the first type of each kind */
    bool hides_type;
};

static size_t identifier_length(const char *text)
{
    return strcspn(text, "<>(){}[]:,*& ");
}

/* Just past the bracket that closes the one at `text`, or at the end. */
static const char *skip_brackets(const char *text)
{
    size_t depth = 0;
    do {
        depth += strchr("<({[", *text) != NULL;
        depth -= strchr(">)}]", *text) != NULL;
    } while (*++text && depth);
    return text;
}

/* In "operator<" and "operator()", brackets are part of the name. */
static size_t operator_length(const char *text)
{
    const char *symbol = text_after(text, "operator");
    if (!symbol)
        return 0;
    return (size_t)(symbol - text) + (text_after(symbol, "()") ? 2 : strspn(symbol, "<>=-[]"));
}

void name_append_bare(struct buffer *out, const char *name)
{
    for (const char *at = name; *at;) {
        const char *past_scope = text_after(at, "(anonymous namespace)::");
        const size_t length = operator_length(at) ?: identifier_length(at) ?: 1;
        if (past_scope) {
            at = past_scope;
        } else if (*at == '<' || *at == '(') {
            at = skip_brackets(at);
            at = text_after(at, " const") ?: at;
        } else {
            buffer_append(out, at, length);
            at += length;
        }
    }
}

/*
 * Whether the word at `text` only qualifies the next, as in "at::". A lambda's enclosing function
 * does not count.
 */
static bool is_scope(const char *text)
{
    return text_after(text + identifier_length(text), "::");
}

/* The next word that is not a scope, skipping parameter lists and the brackets of lambdas. */
static struct word next_word(const char **at)
{
    while (**at) {
        const char *start = *at;
        const size_t length = operator_length(start) ?: identifier_length(start);
        *at = length ? start + length : strchr("({[", *start) ? skip_brackets(start) : start + 1;
        if (length && !operator_length(start) && !is_scope(start))
            return (struct word){start, length};
    }
    return (struct word){*at};
}

static struct short_text without_affixes(const json_t *rules, struct word word)
{
    const json_t *prefixes = json_object_get(rules, "word_prefixes");
    const json_t *suffixes = json_object_get(rules, "word_suffixes");
    struct short_text text = short_printf("%.*s", (int)word.length, word.start);
    for (size_t i = 0; i < json_array_size(suffixes); i++) {
        const char *suffix = json_string_value(json_array_get(suffixes, i));
        if (text_ends_with(text.text, suffix) && strlen(text.text) > strlen(suffix))
            text.text[strlen(text.text) - strlen(suffix)] = '\0';
    }
    for (size_t i = 0; i < json_array_size(prefixes); i++) {
        const char *rest = text_after(text.text, json_string_value(json_array_get(prefixes, i)));
        if (rest && *rest)
            return short_printf("%s", rest);
    }
    return text;
}

static bool is_chosen(const struct chosen_words *chosen, const char *text)
{
    for (size_t i = 0; i < chosen->count; i++)
        if (strcmp(chosen->words[i].text, text) == 0)
            return true;
    return false;
}

/* An integer may be the type of an index or a size, unless it is what a functor works on. */
static bool is_operand_type(struct word before, struct word word)
{
    const struct short_text owner = short_printf("%.*s", (int)before.length, before.start);
    return before.start + before.length + 1 == word.start && word.start[-1] == '<' &&
           (strcasestr(owner.text, "functor") || text_ends_with(owner.text, "Op"));
}

static void consider_word(struct chosen_words *chosen, struct word before, struct word word)
{
    const struct short_text whole = short_printf("%.*s", (int)word.length, word.start);
    const struct short_text stem = without_affixes(chosen->rules, word);
    chosen->hides_type |= strcmp(whole.text, OPAQUE_TYPE) == 0;
    if (strchr("-0123456789", *word.start) ||
        library_rules_match(chosen->rules, "plain_words", whole.text))
        return;
    struct short_text *type =
        library_rules_match(chosen->rules, "real_types", whole.text)      ? &chosen->real
        : library_rules_match(chosen->rules, "integer_types", whole.text) ? &chosen->integer
                                                                          : NULL;
    if (type && !type->text[0] && (type == &chosen->real || is_operand_type(before, word)))
        *type = whole;

    if (!type && chosen->count < MOST_WORDS && !is_chosen(chosen, stem.text))
        chosen->words[chosen->count++] = stem;
}

/* Cuts what was appended since `start` to `most` bytes, and between characters. */
static void cut_to_length(struct buffer *out, size_t start, size_t most)
{
    if (out->size - start <= most)
        return;
    out->size = start + most - strlen(ELLIPSIS);
    while (out->size > start && (out->data[out->size] & 0xc0) == 0x80)
        out->size--;
    buffer_text(out, ELLIPSIS);
}

/* If there is a floating-point or opaque type, an integer type is taken for that of an index. */
static const char *chosen_type(const struct chosen_words *chosen)
{
    return chosen->real.text[0] || chosen->hides_type ? chosen->real.text : chosen->integer.text;
}

/* The first word is cut if it does not fit. The type takes priority over any further words. */
static void append_arguments(struct buffer *out, const struct chosen_words *chosen, size_t room)
{
    const char *type = chosen_type(chosen);
    const size_t start = out->size, for_type = *type ? strlen(type) + 2 : 0;
    buffer_text(out, chosen->count ? chosen->words[0].text : type);
    cut_to_length(out, start, room);
    for (size_t i = 1; i < chosen->count; i++)
        if (out->size - start + 2 + strlen(chosen->words[i].text) + for_type <= room)
            buffer_printf(out, ", %s", chosen->words[i].text);
    if (chosen->count && *type && out->size - start + for_type <= room)
        buffer_printf(out, ", %s", type);
}

/* The function's own name: the last word outside all brackets. */
static struct word own_name(const char *name)
{
    struct word last = {name, strlen(name)};
    for (const char *at = name; *at;) {
        const size_t length = operator_length(at) ?: identifier_length(at);
        if (length && !operator_length(at) && !is_scope(at))
            last = (struct word){at, length};
        at = length ? at + length : strchr("<({[", *at) ? skip_brackets(at) : at + 1;
    }
    return last;
}

void name_append_short(struct buffer *out, const char *name, const json_t *rules)
{
    const size_t start = out->size, least_room = 12;
    const struct word own = own_name(name);
    const char *fitting = strlen(name) <= SHORT_NAME_LENGTH / 2 ? name : own.start;
    if (strlen(fitting) <= SHORT_NAME_LENGTH && (fitting == name || !strstr(fitting, "::"))) {
        buffer_text(out, fitting);
        return;
    }
    struct chosen_words chosen = {rules};
    const char *at = own.start + own.length;
    for (struct word before = own, word; (word = next_word(&at)).length; before = word)
        consider_word(&chosen, before, word);
    buffer_append(out, own.start, own.length);
    if ((chosen.count || *chosen_type(&chosen)) && own.length + least_room <= SHORT_NAME_LENGTH) {
        buffer_u8(out, '<');
        append_arguments(out, &chosen, SHORT_NAME_LENGTH - own.length - 2);
        buffer_u8(out, '>');
    }
    cut_to_length(out, start, SHORT_NAME_LENGTH);
}
