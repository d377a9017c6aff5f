"""What this build of "MXNet" has, for programs that ask before they choose a path."""

from typing import NamedTuple

from gluonjax._core.context import num_gpus

__all__ = ["Feature", "Features", "feature_list"]

_ABSENT = """
    CUDNN NCCL CUDA_RTC TENSORRT CPU_SSE CPU_SSE2 CPU_SSE3 CPU_SSE4_1 CPU_SSE4_2 CPU_SSE4A CPU_AVX CPU_AVX2
    OPENMP SSE F16C JEMALLOC BLAS_OPEN BLAS_ATLAS BLAS_MKL BLAS_APPLE LAPACK MKLDNN ONEDNN OPENCV CAFFE
    PROFILER CXX14 INT64_TENSOR_SIZE SIGNAL_HANDLER DEBUG TVM_OP
""".split()  # noqa: SIM905


class Feature(NamedTuple):
    """One of MXNet's build options: its `name`, and whether it is `enabled`."""

    name: str
    enabled: bool

    def __repr__(self) -> str:
        return f"{'✔' if self.enabled else '✖'} {self.name}"


def feature_list() -> list[Feature]:
    """MXNet's build options. All are off, but for DIST_KVSTORE, and CUDA if JAX has a GPU."""
    present = [Feature("CUDA", num_gpus() > 0), Feature("DIST_KVSTORE", True)]
    return [*present, *(Feature(name, False) for name in _ABSENT)]


class Features(dict[str, Feature]):
    """The features by name."""

    def __init__(self) -> None:
        super().__init__((feature.name, feature) for feature in feature_list())

    def __repr__(self) -> str:
        return repr(list(self.values()))

    def is_enabled(self, feature_name: str) -> bool:
        """Whether the feature `feature_name`, in any case of letters, is on. An unknown one is an error."""
        if feature_name.upper() not in self:
            raise RuntimeError(f"Feature '{feature_name}' is unknown. The features are: {', '.join(self)}.")
        return self[feature_name.upper()].enabled
