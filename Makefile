# Each target makes its own virtual environment, and needs only Python 3.11 or newer.
PYTHON ?= python3
# MXNet needs NumPy 1.23, whose last Python is 3.11.
PYTHON_FOR_MXNET ?= python3.11
# Where Debian's dataset-fashion-mnist puts its files.
FASHION_MNIST ?= /usr/share/datasets/fashion-mnist
# An interpreter of the oldest Python that is supported, and one of the newest.
PYTHON_OLDEST ?= python3.11
PYTHON_NEWEST ?= python3.15

# Only what is imported is byte-compiled, and once: each process that a test starts would otherwise do it anew.
INSTALL = $(@D)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile
unexport PYTHONDONTWRITEBYTECODE
PYTEST = -m pytest -q -n auto --dist worksteal

.PHONY: docs package versions test-oldest test-newest
.PHONY: demo test lint soak distributed interchange programs clients d2l fashion-mnist fashion-mnist-mxnet clean bench cliffs

demo: .venv-demo/ready
	.venv-demo/bin/python examples/digits.py

test: .venv-test/ready
	.venv-test/bin/python $(PYTEST)

versions: test-oldest test-newest

test-oldest test-newest: test-%: .venv-%/ready
	$(<D)/bin/python $(PYTEST)

docs: .venv-docs/ready
	.venv-docs/bin/python -m mkdocs build

package: .venv-test/ready
	.venv-test/bin/python -m pytest -q -s tests/check_installs.py

lint: .venv-test/ready
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy
	.venv-test/bin/lint-imports

soak: .venv-test/ready
	.venv-test/bin/python -m pytest -q -s tests/soak/check_*.py

distributed: .venv-test/ready
	.venv-test/bin/python -m pytest -q tests/scaling/check_processes.py

interchange: .venv-test/ready .venv-mxnet/installed .venv-iree/installed
	MXNET_PYTHON=$(CURDIR)/.venv-mxnet/bin/python IREE_PYTHON=$(CURDIR)/.venv-iree/bin/python \
		.venv-test/bin/python -m pytest -q tests/interchange/check_consumers.py tests/interchange/check_numpy.py

# For example: make programs OPTIONS="--first 500 --count 100"
programs: .venv-test/ready .venv-mxnet/installed
	.venv-test/bin/python -m tests.programs.against_mxnet --mxnet $(CURDIR)/.venv-mxnet/bin/python $(OPTIONS)

fashion-mnist: .venv-demo/ready
	.venv-demo/bin/gluonjax run examples/fashion_mnist.py $(FASHION_MNIST)

fashion-mnist-mxnet: .venv-mxnet/installed
	.venv-mxnet/bin/python examples/fashion_mnist.py $(FASHION_MNIST)

# The book's package pins an old NumPy, so it is installed without its dependencies.
d2l: .venv-d2l/ready
	.venv-d2l/bin/python -m pip install --quiet --disable-pip-version-check pandas requests
	.venv-d2l/bin/python -m pip install --quiet --disable-pip-version-check --no-deps d2l==1.0.3
	.venv-d2l/bin/python -m pytest -q tests/book/check_d2l.py

# MXNet's answers are kept in out/clients. ONLY='gluonts BERT' picks checks by name.
clients: .venv-clients-mxnet/clients .venv-clients/clients
	.venv-clients-mxnet/bin/python -m tests.clients.run record $(ONLY)
	MXNET_MKLDNN_ENABLED=0 .venv-clients-mxnet/bin/python -m tests.clients.run record $(ONLY)
	.venv-clients/bin/python -m gluonjax run -m tests.clients.run check $(ONLY)

# gluonnlp is built from source, which needs a C compiler.
CLIENTS = gluoncv2==0.0.64 gluonnlp==0.10.0 gluonts==0.17.0 \
	autocfg matplotlib opencv-python-headless pillow portalocker pyyaml requests scipy setuptools yacs
.venv-clients-mxnet/clients: PYTHON = $(PYTHON_FOR_MXNET)
.venv-clients-mxnet/clients: PACKAGES = mxnet==1.9.1 numpy==1.23.5
.venv-clients/clients: PACKAGES = --editable .
.venv-%/clients:
	$(PYTHON) -m venv $(@D)
	$(INSTALL) cython wheel
	$(INSTALL) $(PACKAGES) $(CLIENTS)
	$(INSTALL) --no-deps gluoncv==0.10.5.post0
	touch $@

.venv-mxnet/installed: PYTHON = $(PYTHON_FOR_MXNET)
.venv-mxnet/installed: PACKAGES = mxnet==1.9.1 numpy==1.23.5
.venv-iree/installed: PACKAGES = iree-base-compiler iree-base-runtime
.venv-%/installed:
	$(PYTHON) -m venv $(@D)
	$(INSTALL) $(PACKAGES)
	touch $@

.venv-demo/ready: EXTRAS = demo
.venv-docs/ready: EXTRAS = docs
.venv-d2l/ready .venv-oldest/ready .venv-newest/ready: EXTRAS = test
.venv-oldest/ready: PYTHON = $(PYTHON_OLDEST)
.venv-oldest/ready: PINS = jax==0.10.0 jaxlib==0.10.0
.venv-newest/ready: PYTHON = $(PYTHON_NEWEST)
.venv-test/ready: EXTRAS = test,lint
.venv-%/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(INSTALL) --editable '.[$(EXTRAS)]' $(PINS)
	touch $@

# For example: make bench OPTIONS="--sides mxnet,gluonjax --only mlp_train --rounds 1"
bench: .venv-demo/ready .venv-mxnet/installed .venv-peers/installed
	.venv-demo/bin/python benchmarks/compare.py --mxnet .venv-mxnet/bin/python --peers .venv-peers/bin/python $(OPTIONS)

cliffs: .venv-demo/ready .venv-mxnet/installed
	.venv-demo/bin/python benchmarks/cliffs.py --mxnet .venv-mxnet/bin/python $(OPTIONS)

.venv-peers/installed: PACKAGES = torch jax flax optax

clean:
	rm -rf .venv-* out
