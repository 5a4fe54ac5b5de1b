/* Compares the GPUs that two runs crashed on, and their drivers. */
#include "diff/comparison.h"

#include "dump/metadata.h"

struct error *compare_devices(struct comparison *comparison)
{
    const struct side *sides = comparison->sides;
    struct row metadata[SIDES];
    for (size_t i = A; i < SIDES; i++)
        if (!row_exists(&sides[i].place.device) && sides[i].dump->status != DUMP_OK)
            return comparison_skip(
                comparison, ASPECT_DEVICE,
                short_printf("%s has lost its table of devices", sides[i].name).text);
    for (size_t i = A; i < SIDES; i++) {
        struct table devices;
        TRY(table_open(sides[i].dump, NULL, KIND_DEVICES, &devices));
        TRY(metadata_read(sides[i].dump, &metadata[i]));
        buffer_printf(&comparison->texts[i], "%" PRIu32, devices.rows);
    }
    TRY(compare_texts(comparison, ASPECT_DEVICE, NOISE_NONE, "devices"));
    TRY(compare_rows(comparison, ASPECT_DEVICE, "", &sides[A].place.device,
                     &sides[B].place.device));
    TRY(compare_rows(comparison, ASPECT_DEVICE, "", &metadata[A], &metadata[B]));

    OWNED(free) char *name = NULL;
    TRY(row_copy_string(&sides[A].place.device, DEVICE_NAME, &name));
    return comparison_finish(comparison, ASPECT_DEVICE, name ?: "");
}
