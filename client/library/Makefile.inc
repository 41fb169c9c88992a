include_HEADERS += client/library/trackd.h

lib_LTLIBRARIES += libtrackd.la
libtrackd_la_SOURCES = \
	client/library/attempt.c client/library/attempt.h \
	client/library/call.h \
	client/library/client.c \
	client/library/dispatch.c client/library/dispatch.h \
	client/library/handles.c client/library/handles.h \
	client/library/hits.c \
	client/library/infer.c \
	client/library/liveness.c client/library/liveness.h \
	client/library/loop.c client/library/loop.h \
	client/library/queries.c \
	client/library/reply.c \
	client/library/servers.c client/library/servers.h \
	client/library/transport.c client/library/transport.h
libtrackd_la_CPPFLAGS = $(AM_CPPFLAGS) $(CURL_CFLAGS) $(PROTOBUF_C_CFLAGS)
libtrackd_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
libtrackd_la_LIBADD = libproto.la libcommon.la $(CURL_LIBS)
# A release that only adds functions raises the first and last numbers together, so the soname stays libtrackd.so.0.
libtrackd_la_LDFLAGS = -version-info 2:0:2 -Wl,--version-script=$(top_srcdir)/client/library/trackd.sym
EXTRA_libtrackd_la_DEPENDENCIES = client/library/trackd.sym
EXTRA_DIST += client/library/trackd.sym

pkgconfig_DATA += client/library/trackd.pc
