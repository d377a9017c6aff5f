"""Check gluonjax on an accelerator, time it beside its peers, and write one report. `make device` runs this.

Each part is a process of its own, so a crash or a hang costs only that part.
"""

import argparse
import importlib.metadata
import importlib.util
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = [
    "mlp_train",
    "lenet_train",
    "resnet18_train",
    "lstm_train",
    "transformer_train",
    "sparse_adagrad_1m",
]
SECONDS = 570
"""What is not done by then is reported as such."""


class Report:
    def __init__(self, device):
        self.device, self.lines, self.has_failed = device, [], False
        self._deadline = time.monotonic() + SECONDS
        self._launch = ["-m", "tests.devices.launch", device]

    def _run(self, *arguments, **variables):
        """Whether the command succeeded, and what it printed."""
        # Processes share the device, so none may take most of its memory.
        variables = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", **os.environ, **variables}
        try:
            done = subprocess.run(
                [sys.executable, *map(str, arguments)],
                cwd=ROOT,
                env=variables,
                capture_output=True,
                text=True,
                timeout=max(self._deadline - time.monotonic(), 0.01),
            )
        except subprocess.TimeoutExpired:
            done = subprocess.CompletedProcess(arguments, 1, "", f"It was not done within the {SECONDS} s.")
        self.has_failed |= done.returncode != 0
        return not done.returncode, done.stdout + done.stderr * bool(done.returncode)

    def _add(self, *lines):
        self.lines += [*lines, ""]
        print(*lines, sep="\n", flush=True)

    def find_device(self):
        backend = "cpu" if self.device == "stand-in" else self.device
        is_there, kinds = self._run(
            "-c", f"import jax; print([d.device_kind for d in jax.devices({backend!r})])"
        )
        note = " A stand-in is a CPU, so these times say nothing of a GPU." * (backend == "cpu")
        found = kinds.strip().splitlines()[-1]
        self._add(
            f"# gluonjax on a {self.device}",
            "",
            f"jax {importlib.metadata.version('jax')} finds: {found}{note}",
        )
        return is_there

    def check_results(self):
        files = [f"tests/devices/test_{name}.py" for name in ("parity_cases", "operator_samples")]
        workers = 0 if self.device == "tpu" else min(os.cpu_count(), 8)  # a TPU serves one process
        _, text = self._run(
            "-m",
            "pytest",
            "-q",
            "--tb=line",
            f"-n{workers}",
            f"--device={self.device}",
            *files,
            GLUONJAX_ENGINE="xla",
        )
        lines = text.strip().splitlines()
        self._add(
            "## Parity cases and operator samples",
            "",
            *(f"- {x}" for x in lines if x.startswith("FAILED")),
            lines[-1],
        )

    def train_demo(self):
        with tempfile.TemporaryDirectory() as folder:
            _, text = self._run(*self._launch, "examples/digits.py", "--out", folder)
        found = re.search(r"held-out images: ([\d.]+)%", text)
        self.has_failed |= not found or float(found[1]) < 97
        self._add(
            "## The demo", "", f"Its accuracy is {found[1]}%, and must be 97%." if found else text[-500:]
        )

    def time_steps(self):
        ours = [*self._launch, "benchmarks/gluon_workloads.py"]
        sides = {"plain loop": (ours, {}), "compiled step": (ours, {"COMPILED_STEP": "1"})}
        if importlib.util.find_spec("flax"):
            sides["JAX"] = ["benchmarks/jax_workloads.py"], {}
        if importlib.util.find_spec("torch") and self.device != "tpu":
            sides["PyTorch"] = (
                ["benchmarks/torch_workloads.py"],
                {"TORCH_DEVICE": "cuda" if self.device == "gpu" else "cpu"},
            )
        rows, problems = [["ms a step (first step, s)", *sides], ["---"] * (len(sides) + 1)], []
        for name in WORKLOADS:
            rows.append([name])
            for side, (command, variables) in sides.items():
                is_done, text = self._run(*command, name, "--seconds", 1, **variables)
                result = json.loads(text.splitlines()[-1]) if is_done else None
                rows[-1].append(
                    f"{result['median_ms']:.3g} ({result['first_step_s']:.1f})" if result else "failed"
                )
                problems += [] if is_done else [f"- {name}, {side}: {text.strip().splitlines()[-1]}"]
        self._add("## Step times", "", *(f"| {' | '.join(row)} |" for row in rows), "", *problems)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["gpu", "tpu", "stand-in"])
    parser.add_argument("--out", type=Path, default=ROOT / "out" / "device.md")
    options = parser.parse_args()
    report = Report(options.device)
    if report.find_device():
        report.check_results()
        report.train_demo()
        report.time_steps()
    options.out.parent.mkdir(parents=True, exist_ok=True)
    options.out.write_text("\n".join(report.lines))
    print(f"{'Something failed' if report.has_failed else 'All passed'}. The report is {options.out}")
    return report.has_failed


if __name__ == "__main__":
    sys.exit(main())
