# ./run, the lint rules, and the tests of trackd-model and of imported networks.
EXTRA_DIST += \
	run .ci/run .clang-format .clang-tidy pytest.ini ruff.toml \
	tests/demo.sh tests/requirements.txt tests/requirements-lint.txt tests/tally.py tests/test_tally.py \
	tests/test_manual.py \
	tests/training/attention_reference.py \
	tests/training/acorn_reference.py tests/training/random_networks.py tests/training/stored_cases.py \
	tests/training/test_checkpoint.py tests/training/test_import.py tests/training/test_reference.py \
	tests/training/test_module.py tests/training/test_prune.py tests/e2e/test_pruning.py \
	tests/training/torch_zip.py tests/e2e/test_imported_networks.py

# The installed programs must find their own models and detectors.
installcheck-local:
	$(srcdir)/tests/demo.sh '$(bindir)'
	rm -rf installcheck
	'$(bindir)/trackctl' simulate --detector odd --pileup 5 -o installcheck/odd
	'$(bindir)/trackctl' simulate --detector itk --pileup 5 -o installcheck/itk
	'$(bindir)/trackctl' run --local seeds_itk installcheck/itk/*-hits.csv -o installcheck/seeds.csv
	test "$$(wc -l <installcheck/seeds.csv)" -gt 1
	echo '{"format": 1, "kind": "seeds", "detector": "odd"}' >installcheck/odd/model.json
	'$(bindir)/trackctl' run --local --models installcheck odd installcheck/odd/*-hits.csv -o installcheck/odd.csv
	test "$$(wc -l <installcheck/odd.csv)" -gt 1
	'$(bindir)/trackctl' simulate --calorimeter atlas -o installcheck/atlas
	'$(bindir)/trackctl' run --local topo_clusters installcheck/atlas/*-energies.csv -o installcheck/clusters.csv
	rm -rf installcheck

# One set of flags suits every C file. The kernels are checked as built for the widest instruction set.
TIDY_FLAGS = -std=gnu11 $(SERVER_CPPFLAGS) $(DEVICE_TEST_CPPFLAGS) $(EVENT_TEST_CPPFLAGS) $(CURL_CFLAGS) $(CUDA_CPPFLAGS) \
	-I$(top_srcdir)/client -DTD_ISA=baseline
tidied_sources = $(shell cd $(srcdir) && find client common kernels proto server src tests -name '*.c' ! -name '*.pb-c.c')
if X86_64
tidy/kernels/%: TIDY_FLAGS += $(AVX512_FLAGS) -mavx512bf16
endif

.PHONY: built-sources tidy
built-sources: $(BUILT_SOURCES)
tidy: $(tidied_sources:%=tidy/%)
tidy/%.c: built-sources
	clang-tidy --quiet $(srcdir)/$*.c -- $(TIDY_FLAGS)

EXTRA_DIST += tests/bench/importance_scores.py
.PHONY: compare-importance
compare-importance: all
	$(srcdir)/run venv
	$(BENCH_RUN) $(srcdir)/tests/bench/importance_scores.py
