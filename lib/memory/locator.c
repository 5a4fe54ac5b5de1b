#include "memory/locator.h"

#include "base/alloc.h"
#include "base/text.h"

#include <ctype.h>

/* Parses a number up to `separator` or the end of the text, and advances `*text` to there. */
static bool take_number(const char **text, const char *separator, uint64_t *number)
{
    const size_t length = strcspn(*text, separator);
    const struct short_text digits = short_printf("%.*s", (int)length, *text);
    *text += length;
    return length < sizeof digits.text && text_to_number(digits.text, number);
}

size_t numbers_parse(const char *text, uint64_t *numbers, size_t most)
{
    for (size_t count = 0; count < most && take_number(&text, ",", &numbers[count]); text++) {
        count++;
        if (!*text)
            return count;
    }
    return 0;
}

/* Two colons make a C++ scope: `shared::tile` is a symbol. */
static enum locator_kind take_kind(const char **text)
{
    static const char *const prefixes[] = {
        [LOCATOR_PARAM] = "param:",
        [LOCATOR_SHARED] = "shared:",
        [LOCATOR_LOCAL] = "local:",
        [LOCATOR_BANK] = "const:",
    };
    for (enum locator_kind kind = LOCATOR_PARAM; kind <= LOCATOR_BANK; kind++) {
        const char *rest = text_after(*text, prefixes[kind]);
        if (rest && *rest != ':') {
            *text = rest;
            return kind;
        }
    }
    return isdigit((unsigned char)**text) ? LOCATOR_ADDRESS : LOCATOR_SYMBOL;
}

bool location_may_be_local(const char *text)
{
    const enum locator_kind kind = take_kind(&text);
    return kind == LOCATOR_LOCAL || kind == LOCATOR_ADDRESS;
}

bool location_cut_offset(char *text, uint64_t *offset)
{
    char *plus = strrchr(text, '+');
    uint64_t number;
    if (!plus || !text_to_number(plus + 1, &number))
        return false;
    *plus = '\0';
    *offset = number;
    return true;
}

/* Cuts "@POSITION" or a path of members off a parameter's name or number. */
static struct error *cut_place_in_param(char *text, struct locator *locator)
{
    char *place = text + strcspn(text, "@.[-");
    locator->inside = *place == '@' && text_to_number(place + 1, &locator->position);
    if (*place && *place != '@' && (*place != '-' || place[1] == '>'))
        TRY(string_copy(&locator->path, place));
    if (locator->inside || locator->path)
        *place = '\0';
    return NULL;
}

static bool read_numbers(const char *text, struct locator *locator)
{
    if (locator->kind == LOCATOR_PARAM)
        return text_to_number(text, &locator->number);
    if (locator->kind == LOCATOR_BANK && (!take_number(&text, ":", &locator->number) || !*text++))
        return false;
    uint64_t start;
    return text_to_number(text, &start) &&
           !__builtin_add_overflow(start, locator->offset, &locator->offset);
}

struct error *locator_parse(const char *text, struct locator *locator)
{
    OWNED(free) char *copy = NULL;
    TRY(string_copy(&copy, text));
    *locator = (struct locator){0};
    location_cut_offset(copy, &locator->offset);
    const char *rest = copy;
    locator->kind = take_kind(&rest);
    if (locator->kind == LOCATOR_PARAM)
        TRY(cut_place_in_param(copy, locator));
    const bool may_be_named = locator->kind == LOCATOR_SYMBOL || locator->kind == LOCATOR_PARAM;
    if (may_be_named && *rest && !strchr("0123456789+-", *rest))
        return string_copy(&locator->name, rest);
    if (locator->kind != LOCATOR_SYMBOL && read_numbers(rest, locator))
        return NULL;
    return error_new(ERROR_USAGE,
                     "'%s' is no location; give an address, a symbol, param:N, param:N@BYTE, "
                     "shared:OFFSET, local:ADDRESS or const:BANK:OFFSET, and +OFFSET if you like",
                     text);
}

void locator_release(struct locator *locator)
{
    free(locator->name);
    free(locator->path);
}
