"""The public names of MXNet 1.9.1 that gluonjax lacks, and why. A test holds this list true."""

from fnmatch import fnmatchcase

FAILS_IN_MXNET = "it raises an error in MXNet too"
REASONS = {
    "there is no C library": """
        libinfo library api cython torch error.register operator.c_int_p profiler.*kvstore_handle
        base._LIB base.c_* base.c2pyerror base.check_call base.ctypes2* base.mx_*int* base.mx_float*
        base.*Handle base.MXCallbackList base.get_last_ffi_error base.register_error base.error_types
        ndarray.ndarray.DL* ndarray.ndarray.DeleterFunc ndarray.ndarray.PyCapsuleDestructor
    """,
    "it compiles CUDA or TVM code. Write the operator in JAX, or as an operator.CustomOp": "rtc tvmop space",
    "there are no parameter servers. Every worker of a 'dist_sync' store has all values": """
        kvstore.kvstore_server
    """,
    "models go out to ONNX, by onnx.export_model, and do not come in. Run them in ONNX Runtime": """
        onnx.mx2onnx contrib.onnx.onnx2mx contrib.onnx.import_* contrib.onnx.*_
    """,
    "it draws with Bokeh 0.12. Plot the tables of a PandasLogger": "notebook.callback.Live*",
    "operators have their own precisions here, which amp.list_lp16_ops and its relatives give": """
        contrib.amp.lists contrib.amp.loss_scaler contrib.amp.amp.list_loss_output_functions
        contrib.amp.amp.list_lp16_use_fp32_params
    """,
    FAILS_IN_MXNET: """
        symbol.symbol.Symbol.gradient optimizer.optimizer.Optimizer.set_lr_scale
        gluon.rnn.rnn_cell.SequentialRNNCell.hybrid_forward
    """,
    "it is a part of how MXNet itself is built": """
        *_doc *.gen_* *.register numpy_op_* numpy_dispatch_protocol *contrib.*.backward_* *.contrib.backward_*
        *_Failed_To_Import *.bokeh *.pd *.cv2 *.h5py *.spsp *.ss *.stats
        lr_scheduler.pi model.SKLEARN_INSTALLED
        base.add_fileline_to_docstring base.build_param_doc util.np_ufunc_legal_option util.wrap_np_*
        contrib.svrg_optimization.svrg_optimizer contrib.text.embedding.*.pretrained_archive_name_sha1
        gluon.contrib.estimator.utils gluon.data.dataloader.*Queue gluon.data.dataloader.ConnectionWrapper
        gluon.data.dataloader.*_v1 gluon.data.dataloader.re*_ndarray metric.PearsonCorrelation.reset_micro
        metric.PearsonCorrelation.update_cov metric.PearsonCorrelation.update_variance
        runtime.Features.instance
        ndarray.ndarray.*indexing_* ndarray.ndarray.get_oshape_* ndarray.ndarray.check_boolean_array_dimension
    """,
}
"""Each pattern is a path after `mxnet.`, and covers all that is under it."""


def reason_for(path: str) -> str | None:
    """Why a name such as `mxnet.rtc.CudaModule` is missing, if the list has it."""
    rest = path.partition(".")[2]
    for reason, patterns in REASONS.items():
        if any(fnmatchcase(rest, each) or fnmatchcase(rest, f"{each}.*") for each in patterns.split()):
            return reason
    return None


def refusal(path: str, home: str | None = None) -> str:
    """`home` is where MXNet defines the name, if that is elsewhere."""
    reason = reason_for(path) or reason_for((home or "").replace(":", "."))
    return f"{path} is not supported by gluonjax{f': {reason}' if reason else ''}."
