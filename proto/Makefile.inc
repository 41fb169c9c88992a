generated_proto = proto/inference.pb-c.c proto/inference.pb-c.h

noinst_LTLIBRARIES += libproto.la
libproto_la_SOURCES = \
	proto/clock.h \
	proto/codec.c proto/codec.h \
	proto/memory.c proto/memory.h \
	proto/status.c proto/status.h \
	proto/tensors.c proto/tensors.h \
	proto/text.c proto/text.h \
	proto/wire.c proto/wire.h
nodist_libproto_la_SOURCES = $(generated_proto)
libproto_la_CPPFLAGS = $(AM_CPPFLAGS) $(PROTOBUF_C_CFLAGS)
libproto_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
libproto_la_LIBADD = $(PROTOBUF_C_LIBS)

# A pattern rule, so that one run makes both files.
%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(PROTOC_C) -I$(top_srcdir) --c_out=. $(top_srcdir)/$*.proto

# For tools such as grpcurl, which would want every name in base64.
nodist_pkgdata_DATA = proto/trackd.proto
proto/trackd.proto: proto/inference.proto
	$(AM_V_GEN)sed '/raw_/!s/ bytes / string /' $< >$@

# Only the daemon has these. schema.bytes is what it tells reflection's clients, as a C initialiser.
generated_for_server = proto/health.pb-c.c proto/health.pb-c.h proto/reflection.pb-c.c proto/reflection.pb-c.h \
	proto/schema.bytes
proto/reflected.proto: proto/trackd.proto proto/standard_names.sed
	$(AM_V_GEN)sed -f $(top_srcdir)/proto/standard_names.sed $< >$@
proto/schema.pb: proto/reflected.proto proto/health.proto
	$(AM_V_GEN)$(PROTOC_C) -Iproto -I$(top_srcdir)/proto --descriptor_set_out=$@ reflected.proto health.proto
proto/schema.bytes: proto/schema.pb
	$(AM_V_GEN)od -An -v -tu1 $< | sed 's/[0-9]\+/&,/g' >$@

BUILT_SOURCES += $(generated_proto) $(generated_for_server)
CLEANFILES += $(generated_proto) $(generated_for_server) proto/trackd.proto proto/reflected.proto proto/schema.pb
EXTRA_DIST += proto/inference.proto proto/health.proto proto/reflection.proto proto/standard_names.sed
