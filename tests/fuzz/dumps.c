/* The targets that take a dump: whole, cut short, or as a split folder. */
#include "fuzz.h"

#include "export/document.h"
#include "export/tables.h"
#include "report/json.h"
#include "report/text.h"
#include "source/input.h"
#include "source/split_folder.h"
#include "state/open.h"

#include <fcntl.h>

static struct error *summarise(struct dump *dump)
{
    SCOPED(buffer_release) struct buffer text = {0};
    OWNED(report_free) struct report *report = NULL;
    TRY(report_from_dump(dump, REPORT_GROUPS | REPORT_ARGUMENTS | REPORT_LOCALS, &report));
    summary_emit(&text, "input", report);
    report_print_facts(&(struct fact_list){&text, MARKUP_TEXT}, report);
    return NULL;
}

static struct error *examine(struct dump *dump)
{
    SCOPED(fd_close) int nowhere = open("/dev/null", O_WRONLY);
    SCOPED(printer_release) struct printer printer = {.fd = nowhere};
    SCOPED(recorder_release) struct recorder recorder = {0};
    TRY(recorder_open(&recorder, dump, "input", &printer));
    error_free(document_print(&recorder));
    for (const struct flat_table *table = flat_tables; table->name; table++)
        error_free(table->print(&recorder, table->kind));
    return summarise(dump);
}

struct error *fuzz_dump(struct bytes input)
{
    OWNED(source_close) struct source *source = NULL;
    OWNED(dump_close) struct dump *dump = NULL;
    TRY(source_from_memory(input, &source) ?: dump_open(source, fuzz_layout, &dump));
    return examine(dump);
}

/* The seeds are mostly code, and most have no registers to contradict it. */
struct error *fuzz_replay(struct bytes input)
{
    OWNED(source_close) struct source *source = NULL;
    OWNED(dump_close) struct dump *dump = NULL;
    OWNED(report_free) struct report *report = NULL;
    SCOPED(buffer_release) struct buffer text = {0};
    TRY(source_from_memory(input, &source) ?: dump_open(source, fuzz_layout, &dump));
    TRY(report_from_dump(dump, REPORT_ARGUMENTS, &report));
    fuzz_require(report->kind != CRASH_FAULT ||
                     !report->address_space != !report->diagnosis.declined,
                 "a fault has either an address or a reason for having none");
    summary_emit(&text, "input", report);
    return NULL;
}

/* The input is what follows the header of a dump whose section table never arrived. */
struct error *fuzz_salvage(struct bytes input)
{
    const Elf64_Ehdr header = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB},
                               ET_CORE,
                               ELF_MACHINE_CUDA,
                               .e_shoff = GIB(1),
                               .e_shentsize = ELF_SECTION_HEADER_SIZE};
    SCOPED(buffer_release) struct buffer file = {0};
    TRY(buffer_resize(&file, ELF_HEADER_SIZE));
    elf_encode_header(&header, file.data);
    buffer_append(&file, input.data, input.size);
    OWNED(source_close) struct source *source = NULL;
    OWNED(dump_close) struct dump *dump = NULL;
    TRY(buffer_check(&file) ?: source_from_memory(buffer_bytes(&file), &source));
    fuzz_require(!dump_open(source, fuzz_layout, &dump), "any cut dump opens");
    fuzz_require(dump->problem_count == 1, "the cut is the only fault of a rebuilt table");
    return summarise(dump);
}

/* The input is a split folder's files, and then a layout file. */
struct error *fuzz_manifest(struct bytes input)
{
    static const char *const files[] = {SPLIT_MANIFEST, SPLIT_SECTIONS, SPLIT_REST,
                                        "global/0.bin", "devtbl.bin",   "strtab.bin",
                                        "shstrtab.bin", "layout.json"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        fuzz_write_file(files[i], fuzz_next_file(&input));
    OWNED(layout_free) struct layout *layout = NULL;
    error_free(layout_load("layout.json", &layout));
    OWNED(source_close) struct source *source = NULL;
    OWNED(dump_close) struct dump *dump = NULL;
    TRY(source_open(".", &source) ?: fuzz_read(source));
    return dump_open(source, layout ?: fuzz_layout, &dump) ?: examine(dump);
}
