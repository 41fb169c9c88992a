include_HEADERS = client/trackd.h

lib_LTLIBRARIES += libtrackd.la
libtrackd_la_SOURCES = client/servers.c client/servers.h client/trackd.c
libtrackd_la_CPPFLAGS = $(AM_CPPFLAGS) $(CURL_CFLAGS) $(PROTOBUF_C_CFLAGS)
libtrackd_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
libtrackd_la_LIBADD = libproto.la libcommon.la $(CURL_LIBS)
libtrackd_la_LDFLAGS = -version-info 0:0:0 -Wl,--version-script=$(top_srcdir)/client/trackd.sym
EXTRA_libtrackd_la_DEPENDENCIES = client/trackd.sym
EXTRA_DIST += client/trackd.sym

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = client/trackd.pc
EXTRA_DIST += docs/client.md
