#include "report/hang.h"

#include "base/emit.h"
#include "report/json.h"

/* A summary stays short. The table `waits` has no such limit. */
#define MOST_LISTED_WAITS 16

static void emit_warps(struct buffer *out, const char *key, const struct thread_set *set)
{
    emit_array(out, key);
    for (size_t warp = 0; warp < BLOCK_WARPS; warp++)
        if (set->lanes[warp])
            emit_uint(out, NULL, warp);
    emit_array_end(out);
}

static void emit_barrier(struct buffer *out, const struct wait_cause *cause)
{
    const struct barrier_state *barrier = &cause->barrier;
    const struct mbarrier_state *mbarrier = &cause->mbarrier;
    const bool plain = cause->kind == WAIT_BARRIER;
    const bool in_memory = cause->kind == WAIT_MBARRIER && mbarrier->known;
    const uint32_t expected = plain ? barrier->expected : in_memory ? mbarrier->expected : 0;
    EMIT_IF(plain && barrier->has_number, emit_uint, out, "barrier", barrier->number);
    EMIT_IF(expected, emit_uint, out, "expected", expected);
    EMIT_IF(plain, emit_uint, out, "arrived", barrier->arrived);
    EMIT_IF(in_memory, emit_uint, out, "phase", mbarrier->phase);
    EMIT_IF(in_memory, emit_uint, out, "pending_arrivals", mbarrier->pending_arrivals);
    EMIT_IF(in_memory, emit_int, out, "pending_bytes", mbarrier->pending_bytes);
}

static void emit_words(struct buffer *out, const char *key, const struct flag_state *flag)
{
    emit_array(out, key);
    for (size_t i = 0; i < flag->word_count; i++)
        emit_string(out, NULL, short_printf("0x%08" PRIx32, flag->words[i]).text);
    emit_array_end(out);
}

static void emit_flag(struct buffer *out, const struct wait_cause *cause,
                      const struct short_text *location)
{
    const struct flag_state flag = cause->kind == WAIT_SPIN ? cause->flag : (struct flag_state){0};
    const bool any_other = flag.until && strcmp(flag.until, "!=") == 0;
    EMIT_IF(cause->space, emit_address, out, "address", cause->address);
    emit_string(out, "address_space", address_space_name(cause->space));
    emit_nonempty(out, "location", location->text);
    emit_nonempty(out, "value", flag.value.text);
    EMIT_IF(flag.word_count, emit_words, out, "values", &flag);
    EMIT_IF(!any_other, emit_nonempty, out, "awaited", flag.awaited.text);
    EMIT_IF(flag.until, emit_string, out, "until",
            short_printf("%s %s", flag.until, flag.awaited.text).text);
}

struct error *wait_emit_members(struct buffer *out, const struct block_waits *block,
                                const struct wait *wait)
{
    OWNED(free) char *driver = NULL;
    if (wait->cause.kind >= WAIT_CLUSTER_BARRIER)
        TRY(row_copy_string(&wait->warp, WARP_BARRIER_INFO, &driver));
    emit_uint(out, "threads", thread_set_count(&wait->threads));
    emit_triple(out, "thread", wait->thread);
    emit_warps(out, "warps", &wait->threads);
    stack_emit(out, &wait->frames);
    emit_string(out, "wait", wait_kind_name(wait->cause.kind));
    emit_string(out, "place", short_printf("%016" PRIx64, wait->key).text);
    emit_barrier(out, &wait->cause);
    emit_warps(out, "missing_warps", &wait->missing);
    EMIT_IF(block->size && dump_has_all_threads(block->place->block.dump), emit_uint, out, "exited",
            thread_set_count(&block->exited));
    emit_string(out, "barrier_info", driver);
    emit_flag(out, &wait->cause, &wait->location);
    return NULL;
}

void wait_group_emit(struct buffer *out, const char *key, const struct hang *hang,
                     const struct wait_group *group)
{
    SCOPED(buffer_release) struct buffer text = {0};
    wait_group_print(&text, hang, group);
    emit_object(out, key);
    emit_string(out, "wait", wait_kind_name(group->cause.kind));
    emit_string(out, "text", buffer_string(&text));
    emit_string(out, "kernel", group->kernel);
    stack_emit(out, &group->frames);
    emit_uint(out, "threads", group->threads);
    emit_uint(out, "blocks", group->blocks);
    emit_triple(out, "block", group->named[0].index);
    emit_barrier(out, &group->cause);
    emit_flag(out, &group->cause, &group->location);
    emit_object_end(out);
    out->failed |= text.failed;
}

void hang_emit(struct buffer *out, const char *key, const struct report *report)
{
    const struct hang *hang = &report->hang;
    if (report->kind == CRASH_SNAPSHOT && hang->groups.count)
        wait_group_emit(out, key, hang, hang->groups.items);
    else
        emit_null(out, key);
}

void lasting_waits_emit(struct buffer *out, const char *key, const struct report *report)
{
    const struct hang *hang = &report->hang;
    size_t count = 0;
    VECTOR_EACH (group, &hang->groups)
        count += wait_group_is_lasting(group);
    if (report->kind != CRASH_SNAPSHOT || hang->too_many_groups || count > MOST_LISTED_WAITS) {
        emit_null(out, key);
        return;
    }
    emit_array(out, key);
    VECTOR_EACH (group, &hang->groups)
        if (wait_group_is_lasting(group))
            wait_group_emit(out, NULL, hang, group);
    emit_array_end(out);
}

void timeout_emit(struct buffer *out, const char *key, const struct timeout *timeout)
{
    emit_object(out, key);
    emit_string(out, "wait", wait_kind_name(timeout->cause.kind));
    emit_barrier(out, &timeout->cause);
    emit_flag(out, &timeout->cause, &timeout->location);
    emit_object_end(out);
}
