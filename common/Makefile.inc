noinst_LTLIBRARIES += libcommon.la
libcommon_la_SOURCES = \
	common/arena.c common/arena.h \
	common/budget.h \
	common/error.c common/error.h \
	common/heap.h \
	common/macros.h \
	common/tensor.c common/tensor.h
