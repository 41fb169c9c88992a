noinst_LTLIBRARIES += libengine.la
libengine_la_SOURCES = \
	src/detector.c src/detector.h src/detector_file.c \
	src/device/cpu.c src/device/cpu.h \
	src/device/device.h \
	src/device/open.c src/device/open.h \
	src/device/pool.c src/device/pool.h \
	src/event.c src/event.h \
	src/files.c src/files.h \
	src/instance.c src/instance.h \
	src/kind.h \
	src/kinds/echo.c \
	src/model.c src/model.h \
	src/settings.c src/settings.h
libengine_la_CPPFLAGS = $(AM_CPPFLAGS) $(ZLIB_CFLAGS) $(XXHASH_CFLAGS)
libengine_la_LIBADD = $(cpu_kernel_libraries) $(JANSSON_LIBS) $(ZLIB_LIBS) $(XXHASH_LIBS) -ldl -lm
