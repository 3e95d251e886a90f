# SPDX-License-Identifier: GPL-2.0
#
# Kbuild and dkms.conf build the modules. These targets build the programs and drive the lab.

SUDO := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=IBLAB_CACHE,IBLAB_ACCEL)
PYTHON := $(SUDO) env PYTHONPATH=tools/testing PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3
PYTEST := $(PYTHON) -m pytest -c tools/testing/pytest.ini
HOST_PACKAGES := debian-archive-keyring git mmdebstrap python3 python3-pytest
DIST := dist

.PHONY: help tools install-tools demo test test-all check kunit lint bench bench-fabric fuzz
.PHONY: deb coverage modules emulator host

help:
	@echo 'make deb       build the Debian packages, in dist/ or DIST'
	@echo 'make tools     build the programs; make install-tools takes PREFIX and DESTDIR'
	@echo 'make demo      install LinOF in a guest, bring up ib0 and mount an SRP LUN'
	@echo 'make test      lint, and run the tests'
	@echo 'make test-all  the same, with the slow tests'
	@echo 'make check     run some tests: T="tools/testing/tests/test_cm.py -k reject"'
	@echo 'make kunit     run the KUnit suites'
	@echo 'make lint      lint everything, or FILES="paths or folders"'
	@echo 'make bench     measure LinOF beside the in-tree stack; takes ARGS=--help'
	@echo 'make bench-fabric  measure the emulator on fat trees; takes ARGS="100 1000"'
	@echo 'make fuzz      fuzz each parser for ten minutes; takes ARGS=--help'
	@echo 'make coverage  run the tests of the debug kernel, and print line coverage; takes T'
	@echo 'make modules   build the modules for the lab; takes KERNEL=debug'
	@echo 'make emulator  build ibemu'

deb:
	@dpkg-checkbuilddeps 2>/dev/null || { \
		$(SUDO) apt-get update; \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get build-dep -y .; }
	@debian/build-copy "$(DIST)"

tools:
	@$(MAKE) -C tools

install-tools:
	@$(MAKE) -C tools install

demo: host
	@$(PYTHON) -m demo

test: host
	@$(PYTEST) -m 'not slow' tools/testing/tests

test-all: host
	@$(PYTEST) tools/testing/tests

check: host
	@$(PYTEST) $(T)

kunit: host
	@$(PYTEST) tools/testing/tests/test_kunit.py

lint: host
	@$(PYTHON) -m lint $(FILES)

bench: host
	@$(PYTHON) -m bench $(ARGS)

bench-fabric: host
	@$(PYTHON) -m bench.fabric $(ARGS)

fuzz: host
	@$(PYTHON) -m fuzz $(ARGS)

coverage: host
	@$(PYTHON) -m line_coverage $(T)

modules emulator: host
	@$(SUDO) ./iblab build $@ $(KERNEL:%=--kernel %)

# All other tools come with the lab's own Debian root.
host:
	@[ "$$(dpkg-query -Wf '$${db:Status-Status}\n' $(HOST_PACKAGES) 2>&1 | sort -u)" = installed ] || { \
		$(SUDO) apt-get update; \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y $(HOST_PACKAGES); }
