#include "source/turn.h"

#include <malloc.h>
#include <pthread.h>

/* What all workers together may read of their dumps without the turn. */
#define READ_OUT_OF_TURN MIB(32)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void turn_take(struct turn *turn)
{
    if (!turn->taken)
        pthread_mutex_lock(&lock);
    turn->taken = true;
}

void turn_release(struct turn *turn)
{
    if (!turn->taken)
        return;
    if (turn->workers > 1)
        malloc_trim(0); /* otherwise each thread's arena keeps the memory of its largest dump */
    pthread_mutex_unlock(&lock);
    turn->taken = false;
}

static void charge_metered(struct source *source, uint64_t size)
{
    struct metered_source *metered = CONTAINER_OF(source, struct metered_source, base);
    metered->bytes_read += size;
    if (metered->bytes_read > READ_OUT_OF_TURN / metered->turn->workers)
        turn_take(metered->turn);
}

static struct error *read_metered(struct source *source, uint64_t offset, uint8_t *data,
                                  size_t size)
{
    charge_metered(source, size);
    return source_read(CONTAINER_OF(source, struct metered_source, base)->inner, offset, data,
                       size);
}

static struct error *find_inner_holes(struct source *source, bool thorough, extent_list *holes)
{
    struct metered_source *metered = CONTAINER_OF(source, struct metered_source, base);
    struct source *inner = metered->inner;
    if (!inner->class->find_holes)
        return NULL;
    turn_take(metered->turn);
    return inner->class->find_holes(inner, thorough, holes);
}

struct metered_source source_metered(struct source *inner, struct turn *turn)
{
    static const struct source_class class = {read_metered, .charge = charge_metered,
                                              .find_holes = find_inner_holes};
    struct metered_source metered = {*inner, inner, turn};
    metered.base.class = &class;
    return metered;
}
