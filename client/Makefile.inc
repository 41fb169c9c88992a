include_HEADERS += client/trackd.h

lib_LTLIBRARIES += libtrackd.la
libtrackd_la_SOURCES = \
	client/attempt.c client/attempt.h \
	client/call.h \
	client/client.c client/client.h \
	client/dispatch.c client/dispatch.h \
	client/hits.c \
	client/infer.c \
	client/loop.c client/loop.h \
	client/questions.c \
	client/reply.h \
	client/servers.c client/servers.h \
	client/transport.c client/transport.h \
	client/vigil.c client/vigil.h
libtrackd_la_CPPFLAGS = $(AM_CPPFLAGS) $(CURL_CFLAGS) $(PROTOBUF_C_CFLAGS)
libtrackd_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
libtrackd_la_LIBADD = libproto.la libcommon.la $(CURL_LIBS)
libtrackd_la_LDFLAGS = -version-info 2:0:2 -Wl,--version-script=$(top_srcdir)/client/trackd.sym
EXTRA_libtrackd_la_DEPENDENCIES = client/trackd.sym
EXTRA_DIST += client/trackd.sym

pkgconfig_DATA += client/trackd.pc
