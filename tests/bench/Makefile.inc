check_PROGRAMS += trackd-bench
trackd_bench_SOURCES = \
	tests/bench/bench.c \
	tests/bench/cases.c tests/bench/cases.h \
	tests/bench/costs.c tests/bench/costs.h \
	tests/bench/slowest.c tests/bench/slowest.h \
	tests/bench/throughput.c tests/bench/throughput.h \
	tests/bench/timing.c tests/bench/timing.h
trackd_bench_LDADD = libsupport.la libanalysis.la libengine.la libcommon.la

check_PROGRAMS += tests/bench/in_process
trackctl_parts = $(filter-out %-main.$(OBJEXT),$(trackctl_OBJECTS))
tests_bench_in_process_CPPFLAGS = $(trackctl_CPPFLAGS)
tests_bench_in_process_LDADD = $(trackctl_parts) $(trackctl_LDADD)
tests_bench_in_process_DEPENDENCIES = $(trackctl_parts) $(trackctl_DEPENDENCIES)

EXTRA_PROGRAMS = tests/bench/parsers
CLEANFILES += tests/bench/parsers$(EXEEXT)
tests_bench_parsers_SOURCES = tests/bench/parsers.cc
tests_bench_parsers_CXXFLAGS = -std=gnu++17 $(WARNINGS)
tests_bench_parsers_LDADD = libengine.la libcommon.la
.PHONY: bench-parsers
bench-parsers: all
	$(MAKE) $(AM_MAKEFLAGS) tests/bench/parsers
	tests/bench/parsers

check_LTLIBRARIES += triton_echo.la
triton_echo_la_SOURCES = tests/bench/triton_echo.c
triton_echo_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)

# docs/performance.md explains these targets and their variables. Only `bench` writes to that page.
BENCH_DEVICE = cpu
BENCH_RUN = $(AM_TESTS_ENVIRONMENT) TRACKD_DATA='$(TRACKD_DATA)' \
	PYTHONPATH=$(srcdir)/python:$(srcdir)/tests/e2e:$(srcdir)/tests/training $(srcdir)/.venv/bin/python -u
BENCH_OPTIONS = --device '$(BENCH_DEVICE)' --data '$(TRACKD_DATA)'

.PHONY: bench bench-programs bench-baseline bench-kernels bench-itk-conditions bench-threads bench-beam \
	bench-python bench-acts bench-trigger
bench-programs: all
	$(MAKE) $(AM_MAKEFLAGS) trackd-bench tests/bench/in_process
	$(srcdir)/run venv
bench: bench-programs
	$(BENCH_RUN) $(srcdir)/tests/bench/write_page.py --data '$(TRACKD_DATA)' --acts-seeder '$(ACTS_SEEDER)' \
		--ignn-peer '$(IGNN_PEER)' --peer-versions '$(PEER_VERSIONS)' $(PARTS)
bench-baseline: bench-programs
	$(BENCH_RUN) $(srcdir)/tests/bench/against_baseline.py --data '$(TRACKD_DATA)' --baseline '$(BASELINE)'
bench-kernels: bench-programs
	./trackd-bench --device '$(BENCH_DEVICE)' --models defaults/models \
		--event "$$(test -z '$(TRACKD_DATA)' || echo '$(TRACKD_DATA)/trackml/pixel/event000021000-hits.csv.gz')" \
		--modules "$$(test -z '$(TRACKD_DATA)' || echo '$(TRACKD_DATA)/trackml/detectors-throughput.csv.gz')" \
		--points "$$(test -z '$(TRACKD_DATA)' || echo '$(TRACKD_DATA)/clue/toy-detector.csv.gz')"
bench-itk-conditions: bench-programs
	$(BENCH_RUN) $(srcdir)/tests/bench/itk_conditions.py
bench-threads bench-beam: bench-programs
	$(BENCH_RUN) $(srcdir)/tests/bench/$(@:bench-%=%).py $(BENCH_OPTIONS)

.PHONY: bench-serving
bench-serving: all
	$(MAKE) $(AM_MAKEFLAGS) tests/bench/in_process triton_echo.la
	$(srcdir)/run venv
	$(PYTHON_RUN) $(srcdir)/tests/bench/serving.py --data '$(TRACKD_DATA)' --triton '$(TRITON_SERVER)' \
		--baseline '$(BASELINE)'

bench-python: bench-programs
	$(BENCH_RUN) $(srcdir)/tests/bench/python_overhead.py $(BENCH_OPTIONS)

bench-acts: bench-programs
	$(BENCH_RUN) $(srcdir)/tests/bench/inside_acts.py --data '$(TRACKD_DATA)'

bench-trigger: bench-programs
	$(BENCH_RUN) $(srcdir)/tests/bench/trigger.py

.PHONY: bench-firmware
bench-firmware: all
	$(srcdir)/run venv --firmware
	$(BENCH_RUN) $(srcdir)/tests/bench/firmware.py

.PHONY: compare-importance
compare-importance: all
	$(srcdir)/run venv
	$(BENCH_RUN) $(srcdir)/tests/bench/importance_scores.py

# See docs/reference/pruning-your-own.md.
.PHONY: bench-pruning
bench-pruning:
	$(srcdir)/run venv
	$(BENCH_RUN) $(srcdir)/tests/bench/prune_cora.py --data '$(TRACKD_DATA)'

# See docs/reference/building.md.
OVERLOAD_SECONDS = 20
.PHONY: overload scale
overload: all
	$(srcdir)/run venv
	$(PYTHON_RUN) $(srcdir)/tests/bench/overload.py --seconds $(OVERLOAD_SECONDS)
scale: all
	$(srcdir)/run venv
	$(PYTHON_RUN) $(srcdir)/tests/bench/scale.py
