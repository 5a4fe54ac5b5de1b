#include "triage/html_search.h"

#include "triage/words.h"

struct search_words {
    struct view *view;
    size_t *room;
    bool all_fit;
};

static void add_word(struct search_words *words, const char *key, const char *text)
{
    const size_t size = strlen(key) + strlen("= ") + strlen(text);
    words->all_fit &= size <= *words->room;
    if (size > *words->room)
        return;
    *words->room -= size;
    view_printf(words->view, "words", "%s%s%s ", key, *key ? "=" : "", text);
}

/* Drivers call it a snapshot, and people a hang. */
static bool is_hang(const struct bug *bug)
{
    const char *verdict = bug->record->traits.of[TRAIT_VERDICT] ?: "";
    return bug_is_snapshot(bug) || strcmp(verdict, "timeout") == 0;
}

bool view_search_words(struct view *view, const struct bug *bug, size_t *room)
{
    struct search_words words = {view, room, true};
    const struct record *record = bug->record;
    if (is_hang(bug))
        view_text(view, "words", "hang deadlock ");
    VECTOR_EACH (label, &bug->occurrences.labels)
        add_word(&words, label->key, label->value);
    VECTOR_EACH (host, &record->hosts)
        add_word(&words, "host", *host);
    VECTOR_EACH (test, &record->tests)
        add_word(&words, "test", *test);
    VECTOR_EACH (label, &record->first.labels)
        add_word(&words, label->key, label->value);
    VECTOR_EACH (label, &record->last.labels)
        add_word(&words, label->key, label->value);
    VECTOR_EACH (signature, &record->traits.signatures)
        add_word(&words, "", *signature);
    return words.all_fit;
}
