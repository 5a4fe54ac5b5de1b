#include "source/libarchive.h"

/* It is linked in for the static tools, and for a major version whose file name is unknown. */
#if defined STATIC_TOOLS || ARCHIVE_VERSION_NUMBER >= 4000000

#define ADDRESS(name) name,
struct libarchive libarchive = {LIBARCHIVE_FUNCTIONS(ADDRESS)};

struct error *libarchive_load(void)
{
    return NULL;
}

#else

#include <dlfcn.h>
#include <pthread.h>

#define LIBRARY "libarchive.so.13"

struct libarchive libarchive;

static struct error *look_up(void *library)
{
    bool complete = library;
#define LOOK_UP(name) complete = complete && (libarchive.name = dlsym(library, #name));
    LIBARCHIVE_FUNCTIONS(LOOK_UP)
    return complete
               ? NULL
               : error_new(ERROR_SYSTEM, "cannot load " LIBRARY ": %s", dlerror() ?: "no memory");
}

struct error *libarchive_load(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool loaded;
    pthread_mutex_lock(&lock);
    struct error *error = loaded ? NULL : look_up(dlopen(LIBRARY, RTLD_LAZY));
    loaded = !error;
    pthread_mutex_unlock(&lock);
    return error;
}

#endif
