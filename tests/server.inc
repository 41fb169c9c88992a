EXTRA_DIST += tests/e2e/conftest.py tests/e2e/daemon_process.py
