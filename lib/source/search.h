/*
 * Finds the dumps among operands, in two steps. The files are listed first, so that they can then
 * be read in any order, on any thread.
 */
#pragma once

#include "base/alloc.h"
#include "source/members.h"
#include "source/turn.h"

struct search_file {
    char *path;
    bool is_operand;     /* named by the user, so it must hold a dump */
    struct error *error; /* set for a folder that could not be searched, or a broken link */
};

typedef VECTOR(struct search_file) search_list;

/*
 * Adds `operand` or, if that is a folder other than a split dump, the files and split dumps below
 * it in the order of their names. Links are followed, but no folder is searched twice.
 */
struct error *search_add(search_list *files, const char *operand);
void search_release(search_list *files);

/*
 * Visits the file or, if it is a tar or zip file, its members. Takes `turn` before anything is
 * decompressed that may need much memory.
 */
struct error *search_read(struct search_file *file, struct turn *turn,
                          const struct dump_visitor *visitor);

/*
 * Whether an error that `no_dump` received for `path` is harmless: for example, the file is a log
 * that lies among the dumps, or someone has removed it since it was listed.
 */
bool search_passes_over(const struct search_file *file, const char *path,
                        const struct error *error);
