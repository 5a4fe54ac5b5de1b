AC_PREREQ([2.69])
AC_INIT([cudcore], [1.2.0])
AC_CONFIG_SRCDIR([lib/dump/dump.c])
AC_CONFIG_AUX_DIR([build-aux/autotools])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB

m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config's macros are missing: install pkg-config])])
PKG_PROG_PKG_CONFIG

dnl Everything that is missing is gathered, so that one message names it all.
missing=
AC_DEFUN([CUDCORE_MISSING], [missing="$missing $1"])
AC_DEFUN([CUDCORE_NEED], [PKG_CHECK_MODULES([$1], [$2], [], [CUDCORE_MISSING([$3])])])

AS_IF([test -z "$PKG_CONFIG"], [CUDCORE_MISSING([pkg-config])])
CUDCORE_NEED([LIBELF], [libelf], [libelf-dev])
CUDCORE_NEED([ZSTD], [libzstd >= 1.4.0], [libzstd-dev])
CUDCORE_NEED([ZLIB], [zlib], [zlib1g-dev])
CUDCORE_NEED([LIBARCHIVE], [libarchive >= 3.4], [libarchive-dev])
AC_SEARCH_LIBS([dlopen], [dl])
CUDCORE_NEED([JANSSON], [jansson >= 2.11], [libjansson-dev])
CUDCORE_NEED([XXHASH], [libxxhash >= 0.8.0], [libxxhash-dev])

dnl Debian 12's libdwarf has no pkg-config file, and Debian 13's names the wrong folder.
PKG_CHECK_MODULES([LIBDWARF], [libdwarf], [], [LIBDWARF_LIBS=${LIBDWARF_LIBS:--ldwarf}])
saved_CPPFLAGS=$CPPFLAGS
CPPFLAGS="$LIBDWARF_CFLAGS $CPPFLAGS"
AC_CHECK_HEADER([libdwarf.h], [],
  [AC_CHECK_HEADER([libdwarf/libdwarf.h],
     [LIBDWARF_CFLAGS="-isystem /usr/include/libdwarf"], [CUDCORE_MISSING([libdwarf-dev])])])
CPPFLAGS=$saved_CPPFLAGS

AC_CHECK_HEADERS([libiberty/demangle.h demangle.h], [break])
AC_CHECK_LIB([iberty], [cplus_demangle_v3_callback], [AC_SUBST([IBERTY_LIBS], [-liberty])],
  [CUDCORE_MISSING([libiberty-dev])])

AC_CHECK_HEADER([unistr.h], [AC_SUBST([UNISTRING_LIBS], [-lunistring])],
  [CUDCORE_MISSING([libunistring-dev])])

AS_IF([test -n "$missing"],
  [AC_MSG_ERROR([libraries are missing. On Debian or Ubuntu: apt-get install$missing])])

dnl libdwarf's interface changed often, and its old releases carry no number to test. So the one
dnl file that depends on the release is compiled, and linked with the newest calls that we make.
saved_CPPFLAGS=$CPPFLAGS saved_CFLAGS=$CFLAGS saved_LIBS=$LIBS
CPPFLAGS="$LIBDWARF_CFLAGS -I$srcdir/lib $CPPFLAGS" LIBS="$LIBDWARF_LIBS $LIBS"
CFLAGS="$CFLAGS -Werror=implicit-function-declaration -Werror=incompatible-pointer-types"
AC_MSG_CHECKING([whether this libdwarf can be used])
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#include "code/dwarf/session.c"]])],
  [AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <libdwarf.h>]],
       [[dwarf_dealloc_error(0, 0); dwarf_dealloc_die(0); dwarf_dealloc_attribute(0);]])],
     [usable=yes], [usable=no])],
  [usable=no])
AC_MSG_RESULT([$usable])
AS_IF([test "$usable" = no], [AC_MSG_ERROR([this libdwarf cannot be used; config.log says why.
cudcore needs a dated release from 20201201 on, or a numbered one from 0.7.0 on. Name another with
LIBDWARF_CFLAGS and LIBDWARF_LIBS, or use the static tools, which need no library (doc/install.md).])])
CPPFLAGS=$saved_CPPFLAGS CFLAGS=$saved_CFLAGS LIBS=$saved_LIBS

AC_CHECK_DECL([__x86_64__], [AC_SUBST([AVX2_CFLAGS], [-mavx2])])

dnl Only the tests need these.
missing=
PKG_CHECK_MODULES([CUNIT], [cunit], [], [CUDCORE_MISSING([libcunit1-dev])])
AC_ARG_VAR([PYTHON], [a Python 3 with pytest, jsonschema and numpy, for the tests])
AC_CACHE_CHECK([for a Python with pytest, jsonschema and numpy], [ac_cv_path_PYTHON],
  [AC_PATH_PROGS_FEATURE_CHECK([PYTHON], [python3],
     ["$ac_path_PYTHON" -c 'import pytest, jsonschema, numpy' 2>/dev/null &&
        ac_cv_path_PYTHON=$ac_path_PYTHON ac_path_PYTHON_found=:],
     [ac_cv_path_PYTHON=no])])
AC_SUBST([PYTHON], [$ac_cv_path_PYTHON])
AS_IF([test "$PYTHON" = no], [CUDCORE_MISSING([python3-pytest python3-jsonschema python3-numpy])])
AS_IF([test -n "$missing" && test -z "$host_alias"], [AC_MSG_WARN([make check needs: apt-get install$missing])])
AC_SUBST([MISSING_FOR_TESTS], [$missing])

dnl Callbacks ignore parameters, and initialisers leave zeros, all the time and on purpose.
WARNINGS="-Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes"
WARNINGS="$WARNINGS -Wno-unused-parameter -Wno-missing-field-initializers"
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
