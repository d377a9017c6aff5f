"""The programs of a compiled step: its gradients, its whole update, and its parts when it accumulates."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gluonjax._core.cache import BoundedCache
from gluonjax._execution.program import Observer, Program
from gluonjax._graph.ir import Entry, Graph, Node, variable
from gluonjax._graph.passes.mode import resolve_mode
from gluonjax._graph.passes.state import thread_state
from gluonjax._ops import OPERATORS
from gluonjax._ops.attributes import Slot
from gluonjax._ops.differentiation import Head
from gluonjax.gluon._training.buckets import Buckets
from gluonjax.optimizer._plans import Recipe


class StepOptions(NamedTuple):
    max_norm: float | None
    ignore_stale: bool
    parts: int
    returns_norm: bool
    buckets: Buckets | None = None

    @property
    def clipping(self) -> dict[str, Any] | None:
        """The attributes of the operator that finds the gradients' norm, if it is needed."""
        wanted = self.max_norm is not None or self.returns_norm
        return {"max_norm": self.max_norm or 1.0} if wanted else None


class Layout(NamedTuple):
    """Which of a graph's inputs are trained."""

    indices: tuple[int, ...]
    """The parameters' positions in the trainer."""
    positions: tuple[tuple[int, ...], ...]
    """For each, the inputs that are its value. There are two if `fn` also closes over that."""
    grad_stypes: tuple[str, ...]
    scales_loss: bool
    """If so, the scale is one more runtime number."""
    adds_to_buffers: bool
    """Whether a parameter has `grad_req="add"`. The gradients then go through the buffers."""


def _apply(name: str, *inputs: Entry, **attrs: Any) -> Entry:
    return Entry(Node(OPERATORS[name], inputs, attrs))


class StepPrograms:
    """The programs that are made from one traced graph. Each first gives the `count` outputs of `fn`."""

    def __init__(
        self,
        graph: Graph,
        slots: int,
        written: Sequence[int],
        options: StepOptions,
        observer: Observer | None,
    ) -> None:
        self._graph, self._written = thread_state(resolve_mode(graph, training=True), written)
        self._slots, self._options, self._observer = slots, options, observer
        self.count = len(self._graph.outputs) - len(self._written)
        self._known: BoundedCache[Any, Program] = BoundedCache(16)

    def _differentiated(self, layout: Layout) -> tuple[list[Entry], list[Entry]]:
        """The trained parameters' gradients, and the graph's own outputs."""
        inputs = self._graph.inputs
        twins = {inputs[at]: Entry(inputs[first]) for first, *rest in layout.positions for at in rest}
        graph = Graph(self._graph.substitute(twins), inputs)
        wrt, scale = tuple(positions[0] for positions in layout.positions), Slot(self._slots)
        heads = [_apply("_full", shape=(1,), value=scale)] if layout.scales_loss else []
        attrs = {
            "wrt": wrt,
            "heads": (Head.GIVEN if heads else Head.ONES,),
            "primal_outputs": len(graph.outputs),
        }
        results = Node(OPERATORS["_vjp"], [*map(Entry, inputs), *heads], attrs, subgraphs=[graph]).outputs
        pairs = zip(results, layout.grad_stypes, strict=False)
        gradients = [_apply("_conform", each, stype=stype) for each, stype in pairs]
        if layout.scales_loss:
            gradients = [_apply("_div_scalar", each, scalar=scale) for each in gradients]
        return gradients, results[len(wrt) :]

    def _clipped(self, gradients: list[Entry], layout: Layout) -> tuple[list[Entry], list[Entry]]:
        """The gradients to update by, and their norm before clipping if that is to be returned."""
        if (attrs := self._options.clipping) is None or layout.adds_to_buffers:
            return gradients, []
        node = Node(OPERATORS["_clip_by_global_norm"], gradients, {"count": len(gradients), **attrs})
        norm, *clipped = node.outputs
        return gradients if self._options.max_norm is None else clipped, [
            norm
        ] if self._options.returns_norm else []

    def _keep(self, key: Any, program: Program, layout: Layout, recipe: Recipe | None = None) -> Program:
        details = {"which parameters are trained": layout.indices, "loss scaling": layout.scales_loss}
        if self._observer is not None:
            program = program.observed(self._observer, **details, **{"the update rule": recipe})
        return self._known.add(key, program)

    def gradients(self, layout: Layout) -> Program:
        """Then gives the norm, if that is wanted, and the gradients."""
        if (known := self._known.get(layout)) is not None:
            return known
        gradients, results = self._differentiated(layout)
        gradients, norm = self._clipped(gradients, layout)
        outputs = [*results[: self.count], *norm, *gradients, *results[self.count :]]
        recycled = range(self.count + len(norm), self.count + len(norm) + len(gradients))
        program = Program(Graph(outputs, self._graph.inputs), self._written, recycled=recycled)
        return self._keep(layout, program, layout)

    def whole_step(self, layout: Layout, recipe: Recipe) -> Program:
        """Takes the optimizer's states after the inputs. Then gives the norm, if that is wanted."""
        if (known := self._known.get((layout, recipe))) is not None:
            return known
        gradients, results = self._differentiated(layout)
        gradients, norm = self._clipped(gradients, layout)
        inputs, trained = self._graph.inputs, [positions[0] for positions in layout.positions]
        writes = dict(zip(self._written, results[self.count :], strict=True))
        # If `fn` has written to a weight, the update comes after that.
        weights = [writes.get(at, Entry(inputs[at])) for at in trained]
        states, updated = recipe.build(weights, gradients, [0] * (self._slots + layout.scales_loss))
        writes |= zip([*trained, *range(len(inputs), len(inputs) + len(states))], updated, strict=True)
        # JAX gives each result the first free donated array of its shape. In another order, XLA would copy.
        writes = dict(sorted(writes.items()))
        graph = Graph([*results[: self.count], *norm, *writes.values()], [*inputs, *states])
        return self._keep((layout, recipe), Program(graph, list(writes), donate_from=0), layout, recipe)

    def one_part(self, layout: Layout) -> Program:
        """Adds each dense gradient to a sum, which follows the inputs. Then gives the sparse gradients.

        Its last two numbers are the part's weight, and whether the sums are kept or started anew.
        """
        if (known := self._known.get((layout, "part"))) is not None:
            return known
        gradients, results = self._differentiated(layout)
        weight, keep = (Slot(self._slots + layout.scales_loss + at) for at in (0, 1))
        weighted = [_apply("_weighted", each, weight=weight) for each in gradients]
        sparse = [
            each for each, stype in zip(weighted, layout.grad_stypes, strict=True) if stype != "default"
        ]
        sums = {each: variable("sum") for each in weighted if each not in sparse}
        added = [_apply("_add_part", Entry(total), each, keep=keep) for each, total in sums.items()]
        inputs = [*self._graph.inputs, *sums.values()]
        graph = Graph([*results[: self.count], *sparse, *results[self.count :], *added], inputs)
        written = [*self._written, *range(len(self._graph.inputs), len(inputs))]
        return self._keep((layout, "part"), Program(graph, written, donate_from=0), layout)


class SumPrograms(StepPrograms):
    """The end of a step that has accumulated. It takes the weights, each one's terms, and `extra` inputs."""

    def __init__(self, terms: Sequence[int], extra: int, options: StepOptions) -> None:
        weights = [variable("weight") for _ in terms]
        self._terms = [[variable("gradient") for _ in range(count)] for count in terms]
        inputs = [
            *weights,
            *(node for own in self._terms for node in own),
            *(variable("") for _ in range(extra)),
        ]
        super().__init__(Graph([], inputs), 0, (), options, None)

    def _differentiated(self, layout: Layout) -> tuple[list[Entry], list[Entry]]:
        terms = [list(map(Entry, own)) for own in self._terms]
        return [own[0] if len(own) == 1 else _apply("_merge_rows", *own, capacity=0) for own in terms], []
