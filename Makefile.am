AM_CPPFLAGS = -include config.h -I$(srcdir)/lib $(LIBELF_CFLAGS) $(LIBDWARF_CFLAGS) \
	$(ZSTD_CFLAGS) $(ZLIB_CFLAGS) $(JANSSON_CFLAGS) $(XXHASH_CFLAGS) $(CUNIT_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS)
AM_DEFAULT_SOURCE_EXT = .c
ARFLAGS = cr
LIBRARY = libcudcore.a $(LIBDWARF_LIBS) $(LIBELF_LIBS) $(ZSTD_LIBS) $(ZLIB_LIBS) \
	$(JANSSON_LIBS) $(XXHASH_LIBS) $(IBERTY_LIBS) -lm
LDADD = libcommand.a $(LIBRARY)

noinst_LIBRARIES = libcudcore.a libcommand.a
libcommand_a_SOURCES = bin/tool.c bin/tool.h bin/options.c bin/options.h
nodist_libcudcore_a_SOURCES = embedded.c
tests_unit_run_LDADD = $(LIBRARY) $(CUNIT_LIBS)

# A program bin/NAME is built from bin/NAME.c.
bin_PROGRAMS =
libcudcore_a_SOURCES =
tests_unit_run_SOURCES =
SCHEMAS =
dist_doc_DATA =
check_PROGRAMS =
EXTRA_DIST = build-aux/embed testdata $(SCHEMAS)
CLEANFILES = embedded.c

include build-aux/lead.am

include build-aux/crash.am

include build-aux/pack.am

include build-aux/values.am

include build-aux/salvage.am

embedded.c: build-aux/embed $(SCHEMAS) Makefile
	$(AM_V_GEN)cd $(srcdir) && build-aux/embed $(SCHEMAS) >$(abs_builddir)/$@.new
	$(AM_V_at)mv $@.new $@

MAN_PAGES = $(bin_PROGRAMS:bin/%=man/%.1)
man1_MANS = $(MAN_PAGES)
man/%.1: bin/% build-aux/help-to-man
	$(AM_V_at)$(MKDIR_P) man
	$(AM_V_GEN)$(srcdir)/build-aux/help-to-man $< $(bin_PROGRAMS) >$@.new && mv $@.new $@

# Schemas are installed as --schema prints them: whole, with the layout's fields filled in.
WHOLE_SCHEMAS = $(patsubst schemas/%,whole/%,$(filter-out $(SCHEMA_PARTS),$(SCHEMAS)))
SCHEMA_PARTS = schemas/layout.json schemas/common.schema.json schemas/rows.schema.json
pkgdata_DATA = schemas/layout.json $(WHOLE_SCHEMAS)
whole/%.schema.json: bin/cudcore-json
	$(AM_V_at)$(MKDIR_P) whole
	$(AM_V_GEN)bin/cudcore-json --schema $* >$@.new && mv $@.new $@

# Bash loads completion from a file with the command's name.
completiondir = $(datadir)/bash-completion/completions
completion_DATA = $(bin_PROGRAMS:bin/%=completions/%)
completions/%: bin/completion.bash
	$(AM_V_at)$(MKDIR_P) completions
	$(AM_V_GEN)cp $< $@

CLEANFILES += $(MAN_PAGES) $(WHOLE_SCHEMAS) $(completion_DATA)
EXTRA_DIST += quickstart debian bin/completion.bash build-aux/help-to-man build-aux/install-packages

.PHONY: tidy check-recipes
tidy:
	clang-tidy --quiet $(FILES) -- -I. $(AM_CPPFLAGS) $(AM_CFLAGS)

RUN_PYTEST = CUDCORE_BUILD=$(abs_builddir) $(PYTHON) -B -m pytest $(PYTEST_FLAGS)

# `make check` skips the recipes whose programs are missing; this fails instead.
check-recipes: all
	CUDCORE_ALL_RECIPES=1 $(RUN_PYTEST) $(srcdir)/tests/test_recipes.py

if CAN_TEST
check_PROGRAMS += tests/unit/run
check-local: $(check_PROGRAMS)
	tests/unit/run
	$(RUN_PYTEST) $(srcdir)/tests
else
check-local:
	@echo "The tests need: apt-get install$(MISSING_FOR_TESTS); then run configure again." >&2; exit 1
endif
