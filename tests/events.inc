# Detectors, event files, the simulator, scoring and trackctl.
EXTRA_DIST += tests/e2e/test_own_detector.py tests/e2e/test_simulate.py tests/e2e/test_trackctl.py tests/e2e/trackctl_process.py

if HAVE_CMOCKA
event_tests = \
	tests/unit/test_detector tests/unit/test_read tests/unit/test_score tests/unit/test_simulate
check_PROGRAMS += $(event_tests)
TESTS += $(event_tests)
EVENT_TEST_CPPFLAGS = $(TEST_CPPFLAGS) -DTD_SHIPPED_DETECTORS='"$(abs_top_srcdir)/deploy/detectors"'

tests_unit_test_detector_SOURCES = tests/unit/test_detector.c tests/unit/events.h
tests_unit_test_detector_CPPFLAGS = $(EVENT_TEST_CPPFLAGS)
tests_unit_test_detector_LDADD = $(TEST_LIBS)
tests_unit_test_read_CPPFLAGS = $(EVENT_TEST_CPPFLAGS)
tests_unit_test_read_LDADD = $(TEST_LIBS)
tests_unit_test_score_CPPFLAGS = $(EVENT_TEST_CPPFLAGS)
tests_unit_test_score_LDADD = $(TEST_LIBS)
tests_unit_test_simulate_CPPFLAGS = $(EVENT_TEST_CPPFLAGS)
tests_unit_test_simulate_LDADD = $(TEST_LIBS)
endif
