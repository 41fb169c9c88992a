# make fuzz [FUZZ_SECONDS=N] runs every libFuzzer target, and make fuzz-NAME runs one. See docs/reference/building.md.
fuzz_targets = cells config detector events grpc http2 model module_map protobuf rest safetensors tokens
EXTRA_DIST += tests/fuzz/corpus.py tests/fuzz/harness.c tests/fuzz/harness.h \
	tests/fuzz/request.c tests/fuzz/request.h $(fuzz_targets:%=tests/fuzz/fuzz_%.c)

FUZZ_CC = clang
FUZZ_PY = $(abs_top_srcdir)/.venv/bin/python
FUZZ_SECONDS = 2
FUZZ_CFLAGS = -O1 -gline-tables-only -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
FUZZ_OPTIONS = -max_total_time=$(FUZZ_SECONDS) -max_len=20000 -timeout=60 -print_final_stats=1

# Whatever reads input is compiled again, with coverage. The rest comes from the ordinary libraries.
fuzzed_sources = $(filter-out src/device/% src/simulation/sim% src/simulation/sensors.c src/simulation/transport.c \
	%/run.c, $(filter %.c, $(libcommon_la_SOURCES) $(libproto_la_SOURCES) $(libengine_la_SOURCES))) \
	$(patsubst %, server/http/%.c, call diversion exchange extensions headers json_tensor pieces \
	protobuf_adapter reflection request_log response rest_adapter tokens upload) \
	$(patsubst %, server/transport/%.c, greeting http2/conduit http2/fields http2/message http2/session http2/stream) \
	server/json.c server/networks.c server/options.c tests/fuzz/harness.c tests/fuzz/request.c
fuzzed_objects = $(fuzzed_sources:%.c=fuzz/%.o)

# An ordinary library is rebuilt when a header changes, so that stands for the dependencies.
fuzz/%.o: %.c $(SERVER_LIBS)
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(FUZZ_CC) $(SERVER_CPPFLAGS) -std=gnu11 \
		$(EXACT_MATHS) $(FUZZ_CFLAGS) -fsanitize=fuzzer-no-link -c $< -o $@

fuzz/libfuzzed.a: $(fuzzed_objects)
	$(AM_V_AR)rm -f $@ && $(AR) cr $@ $^

fuzz/fuzz_%: fuzz/tests/fuzz/fuzz_%.o fuzz/libfuzzed.a
	$(AM_V_CCLD)$(LIBTOOL) --silent --tag=CC --mode=link $(FUZZ_CC) $(FUZZ_CFLAGS) -fsanitize=fuzzer $^ \
		$(SERVER_LIBS) -o $@

fuzz/corpus/words.dict: tests/fuzz/corpus.py $(SERVER_LIBS)
	$(AM_V_GEN)$(FUZZ_PY) $< $(@D)

fuzz-%: fuzz/fuzz_% fuzz/corpus/words.dict
	@TMPDIR=/dev/shm TRACKD_FUZZ_MODELS=fuzz/corpus/served $< $(FUZZ_OPTIONS) -dict=fuzz/corpus/words.dict -artifact_prefix=fuzz/$*- \
		fuzz/corpus/$* >fuzz/$*.log 2>&1 || { tail -n 80 fuzz/$*.log; false; }
	@echo "fuzz $*: $$(grep '^Done ' fuzz/$*.log)"

.PRECIOUS: fuzz/%.o fuzz/fuzz_%
.PHONY: fuzz clean-fuzz
fuzz: all
	$(MAKE) $(AM_MAKEFLAGS) $(fuzz_targets:%=fuzz-%)

clean-local: clean-fuzz
clean-fuzz:
	rm -rf fuzz
