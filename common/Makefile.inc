noinst_LTLIBRARIES += libcommon.la
libcommon_la_SOURCES = \
	common/arena.c common/arena.h \
	common/array.h \
	common/budget.h \
	common/buffer.c common/buffer.h \
	common/command_line.h \
	common/error.c common/error.h \
	common/gate.c common/gate.h \
	common/ids.c common/ids.h \
	common/installed.c common/installed.h \
	common/macros.h \
	common/process.h \
	common/public.c common/public.h \
	common/slab.c common/slab.h \
	common/tensor.c common/tensor.h \
	common/thread.h
libcommon_la_LIBADD = -ldl
include_HEADERS += common/trackd-types.h
