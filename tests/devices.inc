# Tests that run on every device. To add one, link it with $(DEVICE_TEST_LIBS) and list it in device_tests,
# which also puts it in the GPU bundle.
DEVICE_TEST_CPPFLAGS = $(TEST_CPPFLAGS) -DTD_BUILT_MODULES='"$(abs_top_builddir)/.libs"'
DEVICE_TEST_LIBS = libtestdevices.la $(TEST_LIBS)
device_tests =

if HAVE_CMOCKA
check_PROGRAMS += $(device_tests)
TESTS += $(device_tests)

check_LTLIBRARIES += libtestdevices.la
libtestdevices_la_SOURCES = tests/unit/devices.c tests/unit/devices.h
libtestdevices_la_CPPFLAGS = $(DEVICE_TEST_CPPFLAGS)

device_tests += tests/unit/test_device
tests_unit_test_device_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_test_device_LDADD = $(DEVICE_TEST_LIBS)

device_tests += tests/unit/test_stage
tests_unit_test_stage_SOURCES = tests/unit/test_stage.c tests/unit/stage_reference.c tests/unit/stage_reference.h
tests_unit_test_stage_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_test_stage_LDADD = $(DEVICE_TEST_LIBS)
endif
