TEST_CPPFLAGS = $(AM_CPPFLAGS) $(CMOCKA_CFLAGS)
TEST_LIBS = libengine.la libcommon.la $(CMOCKA_LIBS)
AM_TESTS_ENVIRONMENT = export TRACKD_SOURCE='$(abs_top_srcdir)' TRACKD_BUILD='$(abs_top_builddir)';

include tests/devices.inc
include tests/events.inc
include tests/cuda.inc
include tests/python.inc
include tests/server.inc
include tests/reliability.inc
include tests/client.inc
include tests/kinds.inc
include tests/graphs.inc
include tests/fuzz/Makefile.inc
include tests/bench/Makefile.inc
include tests/fit.inc
