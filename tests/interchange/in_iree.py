"""Run with IREE and without JAX: `in_iree.py MODEL.mlir INPUT.npy OUTPUT.npy`."""

import sys

import numpy as np
from iree import compiler, runtime

model, inputs, outputs = sys.argv[1:]
options = ["--iree-llvmcpu-target-cpu=generic"]
program = compiler.compile_file(
    model, target_backends=["llvm-cpu"], input_type="stablehlo", extra_args=options
)
module = runtime.load_vm_flatbuffer(program, driver="local-sync")
np.save(outputs, np.array(module.main(np.load(inputs)).to_host()))
