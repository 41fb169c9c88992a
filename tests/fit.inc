# The track fit, and trackctl's work on tracks.
EXTRA_DIST += tests/e2e/test_track_results.py

if HAVE_CMOCKA
device_tests += tests/unit/test_fit
tests_unit_test_fit_SOURCES = tests/unit/test_fit.c tests/unit/fit_reference.c tests/unit/fit_reference.h
tests_unit_test_fit_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_test_fit_LDADD = libsupport.la $(DEVICE_TEST_LIBS)

check_PROGRAMS += tests/unit/test_fit_pulls
TESTS += tests/unit/test_fit_pulls
tests_unit_test_fit_pulls_CPPFLAGS = $(EVENT_TEST_CPPFLAGS)
tests_unit_test_fit_pulls_LDADD = libsupport.la $(TEST_LIBS)
endif
