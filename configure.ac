AC_PREREQ([2.69])
AC_INIT([trackd], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AC_USE_SYSTEM_EXTENSIONS
LT_INIT([disable-static dlopen])

PKG_CHECK_MODULES([JANSSON], [jansson >= 2.13])
PKG_CHECK_MODULES([XXHASH], [libxxhash >= 0.8])
AC_CHECK_HEADER([libdeflate.h], [], [AC_MSG_ERROR([libdeflate was not found])])
AC_CHECK_HEADER([csv.h], [], [AC_MSG_ERROR([libcsv was not found])])

PKG_CHECK_MODULES([MHD], [libmicrohttpd >= 0.9.72])
PKG_CHECK_MODULES([NGHTTP2], [libnghttp2 >= 1.43])
# This came in 1.57, and some distributions have put it in older versions.
AC_CHECK_LIB([nghttp2], [nghttp2_option_set_stream_reset_rate_limit],
    [AC_DEFINE([HAVE_NGHTTP2_RESET_LIMIT], [1], [Whether nghttp2 has its own limit on resets.])], [], [$NGHTTP2_LIBS])
PKG_CHECK_MODULES([GNUTLS], [gnutls >= 3.6.3])
PKG_CHECK_MODULES([SYSTEMD], [libsystemd])
PKG_CHECK_MODULES([PROTOBUF_C], [libprotobuf-c >= 1.3])
PKG_CHECK_MODULES([CURL], [libcurl >= 7.66])
AC_CHECK_PROGS([PROTOC_C], [protoc-c protoc])
AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protobuf-c's compiler was not found])])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])
TRACKD_CUDA

AC_CONFIG_FILES([Makefile client/library/trackd.pc src/core/api/trackd-engine.pc])
AC_OUTPUT
