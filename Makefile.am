ACLOCAL_AMFLAGS = -I m4

WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wno-missing-field-initializers
# Fused multiply-adds would make cuts differ between CPUs and GPUs.
EXACT_MATHS = -ffp-contract=off -fno-math-errno

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_builddir) -I$(top_srcdir)/common \
	-DTD_PREFIX='"$(prefix)"' -DTD_LIB_DIR='"$(libdir)"' \
	-DTD_DATA_DIR='"$(pkgdatadir)"' -DTD_MODULE_DIR='"$(pkglibdir)"' $(JANSSON_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS) -Wstrict-prototypes -Wmissing-prototypes $(EXACT_MATHS)

bin_PROGRAMS =
include_HEADERS =
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
check_PROGRAMS =
dist_man_MANS =
TESTS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE README.md CHANGELOG.md docs run .ci/run .clang-format .clang-tidy pytest.ini ruff.toml

include common/Makefile.inc
include kernels/Makefile.inc
include src/Makefile.inc
include src/cuda/Makefile.inc
include proto/Makefile.inc
include server/Makefile.inc
include client/library/Makefile.inc
include client/trackctl/Makefile.inc
include deploy/Makefile.inc
include python/Makefile.inc
include tests/Makefile.inc

# The prefix is compiled into these, or linked in, so a new one must rebuild them.
$(libcommon_la_OBJECTS) $(libengine_la_OBJECTS) $(libserver_la_OBJECTS) $(libtrackd_la_OBJECTS) $(trackctl_OBJECTS): config.status
