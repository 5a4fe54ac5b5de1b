/* Whether store files are sound, and which members suffer if they are not. */
#pragma once

#include "pack/archive/census.h"
#include "pack/archive/request.h"

/*
 * Checks every byte of a store file. If the check fails, `*mendable` says whether the file's parity
 * can mend the damage.
 */
struct error *health_check_file(const struct store *store, struct store_name name, bool *mendable);

/* Checks every byte of the parity of a sound store file. */
struct error *health_check_parity(const struct store *store, struct store_name name);

/*
 * Checks that each needed store file exists, and verifies the bytes of the files in `suspect`.
 * Warns of damage. If some members cannot be read whole, names them and fails.
 */
struct error *health_report(const struct census *census, const struct store_list *suspect,
                            const struct save_request *request);

/* Takes over `error`, which may be NULL. */
typedef bool trouble_listener(const char *operand, struct error *error);

/* -t: checks every store file with its parity. */
struct error *health_verify_store(const struct census *census, trouble_listener *report,
                                  warning_listener *warn);
