/* Saves what it can of a dump that has no usable section table. */
#pragma once

#include "dump/dump.h"

/*
 * Rebuilds the section table, which could not be read for the given `reason`. `*saved` is false if
 * the file is not truncated and no device table is found in it.
 */
struct error *salvage_dump(struct dump *dump, const struct error *reason, bool *saved);
