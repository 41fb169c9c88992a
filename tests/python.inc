# ./run, the lint rules, and the tests of trackd-model and of imported networks.
EXTRA_DIST += \
	run .ci/run .clang-format .clang-tidy pytest.ini ruff.toml docs/building.md \
	tests/requirements.txt tests/requirements-lint.txt tests/tally.py tests/test_tally.py \
	tests/training/acorn_reference.py tests/training/random_networks.py tests/training/stored_cases.py \
	tests/training/test_checkpoint.py tests/training/test_import.py tests/training/test_reference.py \
	tests/training/torch_zip.py tests/e2e/test_imported_networks.py
