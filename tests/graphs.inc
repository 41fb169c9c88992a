EXTRA_DIST += tests/e2e/test_embeddings.py tests/e2e/test_module_maps.py

if HAVE_CMOCKA
check_LTLIBRARIES += libtestbuilding.la
libtestbuilding_la_SOURCES = tests/unit/building.c tests/unit/building.h
libtestbuilding_la_CPPFLAGS = $(EVENT_TEST_CPPFLAGS)

device_tests += tests/unit/test_module_map tests/unit/test_metric_learning
tests_unit_test_module_map_CPPFLAGS = $(EVENT_TEST_CPPFLAGS)
tests_unit_test_module_map_LDADD = libtestbuilding.la libsupport.la $(DEVICE_TEST_LIBS)
tests_unit_test_metric_learning_CPPFLAGS = $(EVENT_TEST_CPPFLAGS)
tests_unit_test_metric_learning_LDADD = libtestbuilding.la libsupport.la $(DEVICE_TEST_LIBS)
endif
