# What the unit tests share with trackd-bench. It needs no cmocka.
check_LTLIBRARIES += libsupport.la
libsupport_la_SOURCES = \
	tests/support/counting.c tests/support/counting.h \
	tests/support/fitting.c tests/support/fitting.h \
	tests/support/profile.c tests/support/profile.h \
	tests/support/random_network.c tests/support/random_network.h \
	tests/support/served.c tests/support/served.h
