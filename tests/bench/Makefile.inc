# TRACKD_DATA, ACTS_SEEDER and IGNN_PEER are optional; docs/performance.md explains them.
BENCH_DEVICE = cpu
BENCH_RUN = $(AM_TESTS_ENVIRONMENT) TRACKD_DATA='$(TRACKD_DATA)' \
	PYTHONPATH=$(srcdir)/tests/e2e:$(srcdir)/tests/training $(srcdir)/.venv/bin/python -u
BENCH_OPTIONS = --device '$(BENCH_DEVICE)' --data '$(TRACKD_DATA)'
bench_parts = bench-kernels bench-peers bench-interfaces bench-threads bench-chores

# One after another, even under -j.
.PHONY: bench bench-programs $(bench_parts)
bench:
	for part in $(bench_parts); do $(MAKE) $(AM_MAKEFLAGS) $$part || exit; done
bench-programs: all
	$(MAKE) $(AM_MAKEFLAGS) trackd-bench tests/bench/in_process
	$(srcdir)/run venv
bench-kernels: bench-programs
	./trackd-bench --device '$(BENCH_DEVICE)' --models defaults/models \
		--event "$$(test -z '$(TRACKD_DATA)' || echo '$(TRACKD_DATA)/trackml/pixel/event000021000-hits.csv.gz')" \
		--modules "$$(test -z '$(TRACKD_DATA)' || echo '$(TRACKD_DATA)/trackml/detectors-throughput.csv.gz')"
bench-peers: bench-programs
	$(BENCH_RUN) $(srcdir)/tests/bench/through_daemon.py $(BENCH_OPTIONS) \
		--acts-seeder '$(ACTS_SEEDER)' --ignn-peer '$(IGNN_PEER)'
	$(BENCH_RUN) $(srcdir)/tests/bench/beside_acts.py $(BENCH_OPTIONS)
bench-interfaces bench-threads bench-chores: bench-programs
	$(BENCH_RUN) $(srcdir)/tests/bench/$(@:bench-%=%).py $(BENCH_OPTIONS)

EXTRA_DIST += tests/bench/acts_chain.py tests/bench/beside_acts.py tests/bench/chores.py \
	tests/bench/interfaces.py tests/bench/threads.py tests/bench/through_daemon.py tests/bench/timing.py
