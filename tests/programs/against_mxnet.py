"""Random programs on gluonjax's routes and on real MXNet 1.9.1. `make programs` runs this."""

import argparse
import os
import pickle
import re
import subprocess
import sys

import gluonjax as mx
from tests.programs import running
from tests.programs.comparing import ROUTES, Route, check, export_refusal, hidden_in_a_file, summary
from tests.programs.program import features, may_skip_parameters
from tests.support import ROOT


class MXNet:
    """A process of its own, which is started again if it crashes."""

    def __init__(self, python):
        self._command, self._process = [python, "-m", "tests.programs.in_mxnet"], None

    def __call__(self, route, *arguments):
        if self._process is None:
            settings = {"PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1", "MXNET_MKLDNN_ENABLED": "0"}
            settings["MXNET_STORAGE_FALLBACK_LOG_VERBOSE"] = "0"
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self._process = subprocess.Popen(self._command, env=os.environ | settings, **pipes)
        pickle.dump((route, arguments), self._process.stdin)
        self._process.stdin.flush()
        try:
            answer = pickle.load(self._process.stdout)
        except EOFError:
            answer = ChildProcessError("MXNet crashed")
        if isinstance(answer, ChildProcessError):
            self.close()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self):
        if self._process is not None:
            self._process.communicate()
            self._process = None


def lacks(*names):
    return lambda program: features(program).isdisjoint(names)


# MXNet leaves the rows that pad a while_loop's outputs uninitialized.
is_defined = lacks("padding")
# It infers no shapes for a `cond` or a `while_loop`, and a loop around one needs them.
runs_as_a_graph = lacks("padding", "cond or while_loop in a loop")
CANNOT_TRACE = ("have to be used in the loop body", "doesn't involve into", "don't have unique names")
CANNOT_TRACE += ("input_nodes().size() == in_shape->size()",)
"""MXNet's Symbols need a body to use each argument, and to get no array twice."""


def adds_rows(program):
    """MXNet cannot add to a row-sparse gradient."""
    return program.grad_req == "add" and not lacks("lookup", "whole table")(program)


def must_refuse_to_record(program):
    """MXNet refuses a write to what was computed from an array with a gradient. Others escape its tape."""
    # It skips the assignment of an array to itself.
    acts = [each for each in program.body if not re.fullmatch(r"(\w+)\[:\] = \1", each.text)]
    writes = any(each.writes.startswith("v") for each in acts if not each.functions)
    all_recorded = all(name.startswith("ids") for name in program.constant_inputs)
    return "record" if writes and all_recorded and lacks("detach", "paused write")(program) else None


def can_train_eagerly(program):
    return is_defined(program) and not adds_rows(program) and lacks("write")(program)


def may_lose_a_gradient(program):
    """For the outputs `[w + lookup, constant * 2]`, MXNet's graph gives `w` a gradient of zero."""
    results = [each.text for each in program.body if set(each.makes) & set(program.outputs)]
    adds_a_leaf = any(re.search(r"= [wx]\d+ [+-] [vwx]|[vwx]\d+ \+ [wx]\d+$", text) for text in results)
    return adds_a_leaf and any(name.startswith("x") for name in program.constant_inputs)


def can_train_a_graph(program):
    """Otherwise MXNet's backward pass raises, or adds uninitialized memory to a gradient.

    It does the latter for what only the other branch of a `cond` reads, and for an unused argument.
    """
    broken = ["cond", "open-ended loop", "unused result", "table in a body", "batch norm in a body"]
    is_sound = lacks(*broken, "whole table", "input as output")(program)
    return is_sound and not adds_rows(program) and not may_lose_a_gradient(program)


def can_train_a_file(program):
    """An imported table gets a dense buffer, which MXNet's sparse lookup then refuses."""
    return can_train_a_graph(program) and lacks("lookup")(program)


def hidden_unless(trains):
    def hides(program, key):
        # MXNet moves BatchNorm's statistics in `backward`: in reverse order, and only where that reaches.
        moves_otherwise = may_skip_parameters(program) or not lacks(
            "batch norm twice", "batch norm in a body"
        )(program)
        shows_statistics = "_running_" in str(key[2]) or key[:2] == ("after training", "output")
        if "batch norm" in features(program) and moves_otherwise and shows_statistics:
            return True
        return key[0] != "at first" and not trains(program)

    return hides


def routes(mxnet):
    def eager(program, prefix):
        return mxnet("eager", program, can_train_eagerly(program))

    def hybridized(program, prefix):
        return mxnet("hybridized", program, can_train_a_graph(program))

    def on_our_file(program, prefix):
        running.export(mx, program, prefix)
        return mxnet("imported", program, prefix, can_train_a_file(program))

    def on_its_file(program, prefix):
        mxnet("export", program, prefix)
        return running.imported(mx, program, prefix)

    def recording_a_write(program, prefix):
        return mxnet("eager", program)

    is_symbolic = lacks("padding", "cond or while_loop in a loop", "array syntax")
    return [
        Route("MXNet eager", eager, hides=hidden_unless(can_train_eagerly), is_asked=is_defined),
        Route(
            "MXNet recording a write",
            recording_a_write,
            must_refuse_to_record,
            is_asked=must_refuse_to_record,
        ),
        Route(
            "MXNet hybridized",
            hybridized,
            hides=hidden_unless(can_train_a_graph),
            is_asked=is_symbolic,
            excuses=CANNOT_TRACE,
        ),
        Route(
            "MXNet on our file", on_our_file, export_refusal, hidden_unless(can_train_a_file), runs_as_a_graph
        ),
        Route(
            "gluonjax on MXNet's file",
            on_its_file,
            hides=hidden_in_a_file,
            is_asked=is_symbolic,
            excuses=CANNOT_TRACE,
        ),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mxnet", required=True, help="a Python that has MXNet 1.9.1")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=300, help="how many programs")
    parser.add_argument("--shrink", type=int, default=3, help="how many failures to make small")
    options = parser.parse_args()
    mxnet = MXNet(options.mxnet)
    try:
        seeds = range(options.first, options.first + options.count)
        counts, failures = check(seeds, [*ROUTES, *routes(mxnet)], options.shrink)
    finally:
        mxnet.close()
    print(f"{summary(counts)}\n{len(failures)} disagreement(s)")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
