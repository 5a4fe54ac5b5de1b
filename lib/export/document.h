/* Prints a whole dump as one JSON document, without holding the document in memory. */
#pragma once

#include "export/records.h"

struct error *document_print(struct recorder *recorder);
