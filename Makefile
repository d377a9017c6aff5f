# Each target makes its own virtual environment, and needs only Python 3.11 or newer.
PYTHON ?= python3
# MXNet needs NumPy 1.23, whose last Python is 3.11.
PYTHON_FOR_MXNET ?= python3.11
# Where Debian's dataset-fashion-mnist puts its files.
FASHION_MNIST ?= /usr/share/datasets/fashion-mnist
# An interpreter of the oldest Python that is supported, and one of the newest for which the tests' packages all exist.
PYTHON_OLDEST ?= python3.11
PYTHON_NEWEST ?= python3.14
# What `make device` runs on: gpu, tpu or stand-in.
DEVICE ?= gpu

# Only what is imported is byte-compiled, and once: each process that a test starts would otherwise do it anew.
INSTALL = $(@D)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile
unexport PYTHONDONTWRITEBYTECODE
PYTEST = -m pytest -q -n auto --dist worksteal
# Unless XLA_FLAGS is set, tests/conftest.py turns XLA's optimizer off, which most tests can do without.
# These take minutes to compile, so on XLA they are left to `make engines`.
SLOW_ON_XLA = --ignore tests/ops/numpy \
	$(foreach test,values hybridized_values_and_gradients,--deselect tests/ops/test_operators.py::test_$(test)) \
	$(foreach topic,blocks rnn numpy_api,--deselect 'tests/parity/test_parity.py::test_matches_mxnet[$(topic).')
define run-tests
	$(<D)/bin/python $(PYTEST) -m "not xla and not long"
	GLUONJAX_ENGINE=xla $(<D)/bin/python $(PYTEST) -m "(xla or each_engine) and not (default_settings or long)" $(SLOW_ON_XLA)
	GLUONJAX_ENGINE=xla XLA_FLAGS= $(<D)/bin/python $(PYTEST) -m "default_settings and not long"
endef

.PHONY: stubs types docs package versions test-oldest test-newest
.PHONY: demo test long lint soak distributed interchange programs clients d2l fashion-mnist fashion-mnist-mxnet clean
.PHONY: bench bench-input bench-programs bench-models bench-exports cliffs engines gpt2 device compile-gpu

demo: .venv-demo/ready
	.venv-demo/bin/python examples/digits.py

test: .venv-test/ready
	$(run-tests)

long: .venv-test/ready
	XLA_FLAGS= .venv-test/bin/python $(PYTEST) -m long

engines: .venv-test/ready
	GLUONJAX_ENGINE=numpy .venv-test/bin/python $(PYTEST) -m "each_engine and not xla"
	XLA_FLAGS= .venv-test/bin/python $(PYTEST) -m "each_engine and not xla" --promote-early
	GLUONJAX_ENGINE=xla .venv-test/bin/python $(PYTEST) -m "not default_settings"

versions: test-oldest test-newest

test-oldest test-newest: test-%: .venv-%/ready
	$(run-tests)

docs: .venv-docs/ready
	.venv-docs/bin/python -m mkdocs build

package: .venv-test/ready
	.venv-test/bin/python -m pytest -q -s tests/check_installs.py

lint: .venv-test/ready
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy
	.venv-test/bin/lint-imports

stubs: .venv-test/ready
	.venv-test/bin/python -m manual.stubs

# pyright needs Node.js, which its extra brings along.
types: .venv-test/ready .venv-pyright/installed
	PYRIGHT=$(CURDIR)/.venv-pyright/bin/pyright .venv-test/bin/python -m pytest -q tests/check_pyright.py

soak: .venv-test/ready
	.venv-test/bin/python -m pytest -q -s tests/soak/check_*.py

distributed: .venv-test/ready
	.venv-test/bin/python -m pytest -q tests/scaling/check_processes.py

interchange: .venv-test/ready .venv-mxnet/installed .venv-iree/installed
	MXNET_PYTHON=$(CURDIR)/.venv-mxnet/bin/python IREE_PYTHON=$(CURDIR)/.venv-iree/bin/python \
		.venv-test/bin/python -m pytest -q tests/interchange/check_*.py

# For example: make programs OPTIONS="--first 500 --count 100"
programs: .venv-test/ready .venv-mxnet/installed
	.venv-test/bin/python -m tests.programs.against_mxnet --mxnet $(CURDIR)/.venv-mxnet/bin/python $(OPTIONS)

gpt2: .venv-torch/ready
	.venv-torch/bin/python -m pytest -q tests/book/check_gpt2.py

device: .venv-$(DEVICE)/ready
	.venv-$(DEVICE)/bin/python -m tests.devices.report $(DEVICE)

compile-gpu: export JAX_PLATFORMS = cpu
compile-gpu: export XLA_FLAGS = --xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false
compile-gpu: .venv-cuda/ready
	.venv-cuda/bin/python $(PYTEST) --device=h100 tests/devices/test_operator_samples.py
	.venv-cuda/bin/python -m tests.devices.compile_steps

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
	.venv-clients/bin/python -m gluonjax run -m tests.clients.timed --mxnet .venv-clients-mxnet/bin/python $(ONLY)

# gluonnlp is built from source, which needs a C compiler. Later versions of dgl need PyTorch.
CLIENTS = gluoncv2==0.0.64 gluonnlp==0.10.0 gluonts==0.17.0 \
	keras-mxnet==2.2.4.3 dgl==1.1.1 einops==0.6.1 tensorly==0.8.1 mxfusion==0.3.1 \
	autocfg easydict matplotlib opencv-python-headless pillow portalocker pyyaml requests scikit-image \
	scikit-learn scipy setuptools yacs
# These would add MXNet or a second OpenCV.
CLIENTS_ALONE = gluoncv==0.10.5.post0 cnocr==1.2.2 insightface==0.1.5
.venv-clients-mxnet/clients: PYTHON = $(PYTHON_FOR_MXNET)
.venv-clients-mxnet/clients: PACKAGES = mxnet==1.9.1 numpy==1.23.5
.venv-clients/clients: PACKAGES = --editable .
.venv-%/clients:
	$(PYTHON) -m venv $(@D)
	$(INSTALL) cython wheel
	$(INSTALL) $(PACKAGES) $(CLIENTS)
	$(INSTALL) --no-deps $(CLIENTS_ALONE)
	$(INSTALL) --no-deps --upgrade --target $(@D)/sockeye1 sockeye==1.18.106 sacrebleu==1.3.6
	$(INSTALL) --no-deps --upgrade --target $(@D)/sockeye2 sockeye==2.3.24 sacrebleu==1.4.14
	touch $@

.venv-mxnet/installed: PYTHON = $(PYTHON_FOR_MXNET)
.venv-mxnet/installed: PACKAGES = mxnet==1.9.1 numpy==1.23.5 onnx==1.14.1
.venv-pyright/installed: PACKAGES = 'pyright[nodejs]'
.venv-iree/installed: PACKAGES = iree-base-compiler iree-base-runtime
.venv-%/installed:
	$(PYTHON) -m venv $(@D)
	$(INSTALL) $(PACKAGES)
	touch $@

.venv-demo/ready: EXTRAS = demo
.venv-bench/ready: EXTRAS = demo,images,onnx
.venv-docs/ready: EXTRAS = docs
.venv-d2l/ready .venv-oldest/ready .venv-newest/ready: EXTRAS = test
.venv-oldest/ready: PYTHON = $(PYTHON_OLDEST)
.venv-oldest/ready: PINS = jax==0.10.2 jaxlib==0.10.2
.venv-newest/ready: PYTHON = $(PYTHON_NEWEST)
.venv-torch/ready: EXTRAS = test
.venv-torch/ready: PINS = torch==2.13.0 transformers
.venv-gpu/ready: EXTRAS = test,cuda12
.venv-tpu/ready: EXTRAS = test,tpu
.venv-stand-in/ready .venv-cuda/ready: EXTRAS = test
.venv-gpu/ready .venv-tpu/ready .venv-stand-in/ready: PINS = flax
# CUDA's compiler, without the libraries that only a real GPU needs. The plugin must match jaxlib.
.venv-cuda/ready: PINS = $(addsuffix ==0.10.2,jax jaxlib jax-cuda12-pjrt jax-cuda12-plugin) nvidia-cuda-nvcc-cu12
.venv-test/ready: EXTRAS = test,lint
.venv-%/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(INSTALL) --editable '.[$(EXTRAS)]' $(PINS)
	touch $@

# For example: make bench OPTIONS="--sides mxnet,gluonjax --only mlp_train --rounds 1"
bench: .venv-bench/ready .venv-mxnet/installed .venv-peers/installed
	.venv-bench/bin/python benchmarks/compare.py --mxnet .venv-mxnet/bin/python --peers .venv-peers/bin/python $(OPTIONS)

# For example: make bench-input OPTIONS="--only CSVIter --rounds 1"
bench-input: .venv-bench/ready .venv-mxnet/installed
	.venv-bench/bin/python benchmarks/iterators.py --mxnet $(CURDIR)/.venv-mxnet/bin/python $(OPTIONS)

# For example: make bench-programs OPTIONS="--only tagger --rounds 1"
bench-programs: .venv-demo/ready .venv-mxnet/installed
	.venv-demo/bin/python benchmarks/whole_compare.py --mxnet .venv-mxnet/bin/python $(OPTIONS)

bench-models: .venv-torch/ready
	.venv-torch/bin/python benchmarks/new_models.py $(OPTIONS)

bench-exports: .venv-test/ready .venv-mxnet/installed
	.venv-test/bin/python benchmarks/exports.py --mxnet .venv-mxnet/bin/python

cliffs: .venv-demo/ready .venv-mxnet/installed
	.venv-demo/bin/python benchmarks/cliffs.py --mxnet .venv-mxnet/bin/python $(OPTIONS)

.venv-peers/installed: PACKAGES = torch onnxruntime jax flax optax

clean:
	rm -rf .venv-* out
