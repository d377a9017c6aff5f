"""Check gluonjax on an accelerator, time it beside its peers, and write one report. `make device` runs this.

Each part is a process of its own, so a crash or a hang costs only that part.
"""

import argparse
import importlib.metadata
import importlib.util
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.sides import markdown, take_turns, taking_turns

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = [
    "mlp_train",
    "lenet_train",
    "resnet18_train",
    "lstm_train",
    "transformer_train",
    "sparse_adagrad_1m",
]
TESTS = ["operator_samples", "parity_cases", "arithmetic", "programs"]
SHARING = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
"""Processes share the device, so none may take most of its memory."""
SECONDS = 570
LATE = f"It was not done within the {SECONDS} s."


class Report:
    def __init__(self, device):
        self.device, self.lines, self.has_failed = device, [], False
        self._deadline = time.monotonic() + SECONDS
        self._launch = ["-m", "tests.devices.launch", device]

    def _seconds_left(self):
        return max(self._deadline - time.monotonic(), 0.01)

    def _run(self, *arguments, **variables):
        """Whether the command succeeded, and what it printed."""
        try:
            done = subprocess.run(
                [sys.executable, *map(str, arguments)],
                env=os.environ | SHARING | variables,
                capture_output=True,
                text=True,
                timeout=self._seconds_left(),
            )
        except subprocess.TimeoutExpired:
            done = subprocess.CompletedProcess(arguments, 1, "", LATE)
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
        files = [f"tests/devices/test_{name}.py" for name in TESTS]
        workers = 0 if self.device == "tpu" else min(os.cpu_count(), 16)  # a TPU serves one process
        _, text = self._run(
            "-m",
            "pytest",
            "-q",
            "--tb=line",
            f"-n{workers}",
            "--dist=worksteal",
            f"--device={self.device}",
            *files,
            GLUONJAX_ENGINE="xla",
            XLA_FLAGS=os.environ.get("XLA_FLAGS", ""),  # or the tests would turn XLA's optimizer off
        )
        lines = text.strip().splitlines()
        self._add(
            "## Tests",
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
        rows, problems = [["ms a step (first step, s)", *sides, "compiled step, times JAX's"]], []
        # A TPU serves one process, so there the sides cannot take turns.
        groups = [{side: sides[side]} for side in sides] if self.device == "tpu" else [sides]
        for name in WORKLOADS:
            results = {side: result for group in groups for side, result in self._in_turns(name, group)}
            rows.append([name, *(_times(results[side]) for side in sides), _beside_jax(results)])
            problems += [
                f"- {name}, {side}: {own['error']}" for side, own in results.items() if "error" in own
            ]
        self.has_failed |= bool(problems)
        self._add("## Step times", "", markdown(rows), "", *problems)

    def _in_turns(self, name, sides):
        """Each side of a workload, with its result."""
        if time.monotonic() > self._deadline:
            return [(side, {"error": LATE}) for side in sides]
        with ExitStack() as stack:
            waiting = []
            for side, (command, variables) in sides.items():
                command = [sys.executable, *command, name, "--seconds", "1", "--in-turns"]
                # Each side's first turn, in which it compiles, is the long one.
                process = taking_turns(command, SHARING | variables, self._seconds_left() / len(sides))
                waiting.append((side, stack.enter_context(process)))
            return list(take_turns(waiting))


def _times(result):
    return "failed" if "error" in result else f"{result['median_ms']:.3g} ({result['first_step_s']:.1f})"


def _beside_jax(results):
    ours, plain = (results.get(side, {}).get("median_ms") for side in ("compiled step", "JAX"))
    return f"{ours / plain:.2f}" if ours and plain else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["gpu", "tpu", "stand-in"])
    parser.add_argument("--out", type=Path, default=ROOT / "out" / "device.md")
    options = parser.parse_args()
    out = options.out.resolve()
    os.chdir(ROOT)
    report = Report(options.device)
    if report.find_device():
        report.check_results()
        report.train_demo()
        report.time_steps()
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text("\n".join(report.lines))
    print(f"{'Something failed' if report.has_failed else 'All passed'}. The report is {out}")
    return report.has_failed


if __name__ == "__main__":
    sys.exit(main())
