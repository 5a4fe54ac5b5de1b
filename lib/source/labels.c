#include "source/labels.h"

#include "base/emit.h"
#include "base/limits.h"

#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

static void entry_release(struct labels_entry *entry)
{
    free(entry->key);
    free(entry->value);
}

void labels_release(label_list *list)
{
    VECTOR_EACH (entry, list)
        entry_release(entry);
    free(list->items);
    *list = (label_list){0};
}

const char *labels_get(const label_list *list, const char *key)
{
    VECTOR_EACH (entry, list)
        if (strcmp(entry->key, key) == 0)
            return entry->value;
    return NULL;
}

static void remove_key(label_list *list, const char *key)
{
    size_t kept = 0;
    VECTOR_EACH (entry, list) {
        if (strcmp(entry->key, key) == 0)
            entry_release(entry);
        else
            list->items[kept++] = *entry;
    }
    list->count = kept;
}

static int compare_keys(const void *a, const void *b)
{
    const struct labels_entry *left = a, *right = b;
    return strcmp(left->key, right->key);
}

static struct error *check_label(const label_list *list, const char *key, const char *value)
{
    if (!*key || key[strspn(key, KEY_CHARACTERS)] || strlen(key) > LIMIT_LABEL_KEY)
        return error_new(ERROR_USAGE,
                         "a label's key has 1 to %d letters, digits and \"_.-\", unlike '%s'",
                         LIMIT_LABEL_KEY, key);
    if (strlen(value) > LIMIT_LABEL_VALUE)
        return error_new(ERROR_USAGE, "the label '%s' has more than %d bytes", key,
                         LIMIT_LABEL_VALUE);
    if (*value && list->count == LIMIT_LABELS && !labels_get(list, key))
        return error_new(ERROR_USAGE, "a dump has at most %d labels", LIMIT_LABELS);
    return NULL;
}

struct error *labels_set(label_list *list, const char *key, const char *value)
{
    OWNED(free) char *own_key = NULL, *own_value = NULL;
    TRY(check_label(list, key, value));
    TRY(string_copy(&own_key, key) ?: string_copy(&own_value, value));
    TRY(VECTOR_RESERVE(list, list->count + 1));
    remove_key(list, own_key);
    if (*own_value)
        list->items[list->count++] = (struct labels_entry){TAKE(own_key), TAKE(own_value)};
    VECTOR_SORT(list, compare_keys);
    return NULL;
}

struct error *labels_assign(label_list *list, const char *assignment)
{
    const char *equals = strchr(assignment, '=');
    if (!equals)
        return error_new(ERROR_USAGE, "a label is KEY=VALUE, unlike '%s'", assignment);
    OWNED(free) char *key = NULL;
    TRY(string_format(&key, "%.*s", (int)(equals - assignment), assignment));
    return labels_set(list, key, equals + 1);
}

struct error *labels_merge(label_list *list, const label_list *from)
{
    VECTOR_EACH (entry, from)
        TRY(labels_set(list, entry->key, entry->value));
    return NULL;
}

bool labels_include(const label_list *list, const label_list *wanted)
{
    VECTOR_EACH (entry, wanted)
        if (strcmp(labels_get(list, entry->key) ?: "", entry->value) != 0)
            return false;
    return true;
}

void labels_emit(struct buffer *out, const char *key, const label_list *list)
{
    emit_object(out, key);
    VECTOR_EACH (entry, list)
        emit_string(out, entry->key, entry->value);
    emit_object_end(out);
}
