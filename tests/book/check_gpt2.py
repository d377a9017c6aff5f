"""The GPT-2 example beside `transformers`, on the published weights. `make gpt2` runs this."""

import nbclient
import nbformat
import numpy as np
import torch
import transformers

from gluonjax import nd
from tests.onnx.models import GPT2
from tests.support import ROOT, assert_close

MODEL = "distilbert/distilgpt2"


def test_the_logits_and_the_greedy_tokens_are_those_of_transformers():
    (net, tokenizer), theirs = GPT2["load"](MODEL), transformers.GPT2LMHeadModel.from_pretrained(MODEL).eval()
    prompt = tokenizer.encode("A compiler turns the blocks of a network into a graph, and then").ids
    wanted = theirs.generate(torch.tensor([prompt]), max_new_tokens=60, do_sample=False)
    assert prompt + GPT2["generate"](net, prompt, wanted.shape[1] - len(prompt)) == wanted[0].tolist()
    ids, logits = nd.array(wanted.numpy(), dtype="int32"), theirs(wanted).logits.detach().numpy()
    assert_close(net(ids), logits, rtol=0, atol=1e-3)
    caches = net.begin_cache(1, 128)
    one_by_one = [net(ids[:, at : at + 1], caches).asnumpy() for at in range(ids.shape[1])]
    assert_close(np.concatenate(one_by_one, 1), logits, rtol=0, atol=1e-3)


def test_the_notebook_runs():
    notebook = nbformat.read(ROOT / "notebooks" / "gpt2.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": ROOT / "notebooks"}}).execute()
    assert "into a graph" in str(notebook.cells[-1].outputs)
