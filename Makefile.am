AM_CPPFLAGS = -include config.h -I$(srcdir)/lib $(LIBELF_CFLAGS) $(LIBDWARF_CFLAGS) \
	$(ZSTD_CFLAGS) $(ZLIB_CFLAGS) $(LIBARCHIVE_CFLAGS) $(JANSSON_CFLAGS) $(XXHASH_CFLAGS) \
	$(CUNIT_CFLAGS)
# No fused multiply-add, so that every processor computes the same.
AM_CFLAGS = -std=gnu11 -ffp-contract=off -pthread $(WARNINGS)
AM_DEFAULT_SOURCE_EXT = .c
ARFLAGS = cr
LIBRARY = libcudcore.a $(LIBDWARF_LIBS) $(LIBELF_LIBS) $(ZSTD_LIBS) $(ZLIB_LIBS) \
	$(LIBARCHIVE_LIBS) $(JANSSON_LIBS) $(XXHASH_LIBS) $(IBERTY_LIBS) $(UNISTRING_LIBS) -lm

# The files of the source tree that match some patterns.
source_files = $(patsubst $(srcdir)/%,%,$(wildcard $(addprefix $(srcdir)/,$(1))))

noinst_LIBRARIES =
CLEANFILES =
EXTRA_DIST = README.md quickstart debian doc/html-picture.sh \
	build-aux/dist-static build-aux/dist-static-sources build-aux/embed build-aux/help-to-man \
	build-aux/install-packages build-aux/private-apt build-aux/static-notice.txt \
	build-aux/unpack-packages
EXTRA_DIST += $(call source_files,bench/*.py bench/*/*.py)

include lib/local.am
include bin/local.am
include python/local.am
include schemas/local.am
include templates/local.am
include tests/local.am

dist_doc_DATA = $(call source_files,NEWS doc/*.md doc/*.png)
internalsdir = $(docdir)/internals
dist_internals_DATA = $(call source_files,doc/internals/*.md)

.PHONY: bench dist-static dist-static-sources tidy

# The static tools are built from a copy of the source, which may have been configured in place.
# share/ is this build's, because making it runs the tools.
STATIC_ARCHITECTURES = x86_64 aarch64
dist-static: all
	rm -rf static/common
	$(MKDIR_P) static
	$(MAKE) $(AM_MAKEFLAGS) distdir distdir=static/source
	$(MAKE) $(AM_MAKEFLAGS) install-data DESTDIR=$(abs_builddir)/static/common \
	    datarootdir=/share datadir=/share mandir=/share/man docdir=/share/doc/$(PACKAGE)
	for architecture in $(STATIC_ARCHITECTURES); do \
	    MAKE='$(MAKE)' $(srcdir)/build-aux/dist-static $$architecture \
	        $(distdir)-linux-$$architecture || exit; \
	done

dist-static-sources: dist-static
	$(srcdir)/build-aux/dist-static-sources $(distdir)-static-sources

distclean-local:
	rm -rf static

# `make bench BENCH='pack archive --runs 3'` chooses what to measure, and CUDCORE_BUILD whose tools.
bench: check-packages $(bin_PROGRAMS)
	CUDCORE_BUILD=$${CUDCORE_BUILD:-$(abs_builddir)} $(PYTHON) -B $(srcdir)/bench/run.py $(BENCH)

# How far the analyser follows each function. Its own default, 225000, takes twice as long.
TIDY_NODES = 100000
tidy:
	clang-tidy --quiet $(FILES) -- -I. $(AM_CPPFLAGS) $(AM_CFLAGS) \
	    -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES)
