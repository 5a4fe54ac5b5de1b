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

if CAN_TEST
check_PROGRAMS += tests/unit/run
check-local: $(check_PROGRAMS)
	tests/unit/run
	CUDCORE_BUILD=$(abs_builddir) $(PYTHON) -B -m pytest $(srcdir)/tests $(PYTEST_FLAGS)
else
check-local:
	@echo "The tests need: apt-get install$(MISSING_FOR_TESTS); then run configure again." >&2; exit 1
endif
