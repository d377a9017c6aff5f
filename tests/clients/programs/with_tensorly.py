"""TensorLy, whose MXNet backend is `mx.np`."""

import numpy as np
import tensorly as tl
from tensorly import decomposition

from tests.clients.programs.staging import run_stage


def run(shared, own):
    tl.set_backend("mxnet")
    factors = [np.random.uniform(size=(size, 4)) for size in (40, 50, 60)]
    values = np.einsum("ir,jr,kr->ijk", *factors) + np.random.uniform(0, 0.01, size=(40, 50, 60))
    tensor = tl.tensor(values, dtype="float64")
    fixed = {"init": "random", "random_state": 0, "n_iter_max": 100, "tol": 0}
    rebuilt = {
        "CP": tl.cp_to_tensor(decomposition.parafac(tensor, 4, **fixed)),
        "non-negative CP": tl.cp_to_tensor(decomposition.non_negative_parafac(tensor, 4, **fixed)),
        "Tucker": tl.tucker_to_tensor(decomposition.tucker(tensor, [4, 4, 4], **fixed)),
        "tensor train": tl.tt_to_tensor(decomposition.tensor_train(tensor, [1, 4, 4, 1])),
    }
    return {f"output {name}": tl.to_numpy(each) for name, each in rebuilt.items()}


if __name__ == "__main__":
    run_stage(run)
