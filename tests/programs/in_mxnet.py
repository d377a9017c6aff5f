"""Runs under real MXNet: takes pickled calls of `running`'s routes from stdin, and pickles the answers."""

import os
import pickle
import sys
import warnings

import mxnet

from tests.programs import running

if __name__ == "__main__":
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever MXNet prints must not get among them
    warnings.simplefilter("ignore")
    while sys.stdin.buffer.peek(1):
        route, arguments = pickle.load(sys.stdin.buffer)
        try:
            answer = getattr(running, route)(mxnet, *arguments)
        except Exception as error:
            answer = RuntimeError(f"{type(error).__name__}: {error}")
        pickle.dump(answer, answers)
        answers.flush()
