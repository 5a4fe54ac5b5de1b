/* Infers which of a dump's regions belong to the driver, since no flag marks them. */
#pragma once

#include "diff/fingerprint.h"

/* In rising order of strength. */
enum driver_evidence {
    EVIDENCE_NONE,
    EVIDENCE_PRINT_BUFFER,
    EVIDENCE_BANK0_COPY,
    EVIDENCE_BANK,
};

struct region_use {
    enum driver_evidence evidence;
    uint8_t bank;      /* the bank's number, with EVIDENCE_BANK */
    bool program_uses; /* a parameter points into it, or it holds the bank of __constant__ data */
};

struct driver_memory {
    const struct dump *dump;
    struct region_use *regions; /* one for each region of the dump */
    span_list banks;            /* sorted */
};

struct error *driver_memory_find(const struct fingerprints *fingerprints,
                                 struct driver_memory *driver_memory);
void driver_memory_release(struct driver_memory *driver_memory);

/* Records that the program uses `address`, so that its region is not taken for the driver's. */
void driver_memory_exclude(struct driver_memory *driver_memory, uint64_t address);

/* Whether `address` lies in one of the driver's constant banks. */
bool driver_memory_in_bank(const struct driver_memory *driver_memory, uint64_t address);

/* Why a region was taken to be the driver's. */
struct short_text driver_evidence_text(const struct region_use *use);
