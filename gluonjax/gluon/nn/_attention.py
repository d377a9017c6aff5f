"""Multi-head attention, and its cache of keys and values."""

from typing import Any, NamedTuple

from gluonjax import ndarray
from gluonjax._core.errors import located
from gluonjax._ops import OPERATORS
from gluonjax._runtime.dispatch import invoke
from gluonjax._runtime.flavours import for_mode
from gluonjax.gluon.block import HybridBlock
from gluonjax.gluon.nn._dense import Dense


class KeyValueCache(NamedTuple):
    """What `MultiHeadAttention.begin_cache` gives. The layer writes to its arrays in place.

    Args:
        keys, values: (batch, key-value heads, slots, size of a head).
        length: how many slots are filled, as an int32 array of shape (1,).
    """

    keys: Any
    values: Any
    length: Any


class MultiHeadAttention(HybridBlock):
    """Projects its inputs to heads, applies `contrib.attention`, and projects the result.

    Call it as `layer(query, key=None, value=None, mask=None, cache=None)`, on arrays of (batch, length,
    features). `key` is by default `query`, and `value` is `key`. The result is (batch, length, units).
    `mask` broadcasts to (batch, heads, length, source length), and is 1 where a query may look.
    With a `cache`, the new keys and values are appended to it, and the source is all of its slots.

    The projections are the Dense layers `query`, `key`, `value` and `output`.

    Args:
        units: the width of the result, and of all heads together.
        num_heads: how many heads the queries have. It must divide `units`.
        num_kv_heads: how many the keys and values have, if groups of query heads share them.
        causal: whether each position sees only itself and earlier ones.
        use_bias: whether the projections have biases.
        dtype, weight_initializer: as for Dense.
        in_units: the features of each input. If it is 0, the first call settles them.
        **kwargs: `prefix` and `params`, as for Block.

    >>> from gluonjax import gluon, nd
    >>> layer = gluon.nn.MultiHeadAttention(16, num_heads=4, causal=True)
    >>> layer.initialize()
    >>> cache = layer.begin_cache(batch_size=2, max_length=10)
    >>> layer(nd.ones((2, 3, 16)), cache=cache).shape, int(cache.length.asscalar())
    ((2, 3, 16), 3)
    """

    def __init__(
        self,
        units: int,
        num_heads: int,
        *,
        num_kv_heads: int | None = None,
        causal: bool = False,
        use_bias: bool = True,
        dtype: Any = "float32",
        weight_initializer: Any = None,
        in_units: int = 0,
        **kwargs: Any,
    ) -> None:
        groups = num_heads if num_kv_heads is None else num_kv_heads
        if min(units, num_heads, groups) < 1 or units % num_heads or num_heads % groups:
            problem = "num_heads must divide units, and num_kv_heads must divide num_heads"
            raise ValueError(located(f"{problem}, but they are {num_heads}, {units} and {groups}."))
        super().__init__(**kwargs)
        self._heads, self._groups, self._size, self._causal = num_heads, groups, units // num_heads, causal

        def projection(name: str, width: int, features: int) -> Dense:
            common = {"use_bias": use_bias, "dtype": dtype, "weight_initializer": weight_initializer}
            return Dense(width, flatten=False, in_units=features, prefix=f"{name}_", **common)

        with self.name_scope():
            self.query = projection("query", units, in_units)
            self.key = projection("key", groups * self._size, in_units)
            self.value = projection("value", groups * self._size, in_units)
            self.output = projection("output", units, units)

    def begin_cache(
        self, batch_size: int, max_length: int, ctx: Any = None, dtype: Any = None
    ) -> KeyValueCache:
        """An empty cache with `max_length` slots for each of `batch_size` sequences.

        `ctx` and `dtype` are by default those of the layer's weights.
        """
        if min(batch_size, max_length) < 1:
            raise ValueError(located(f"A cache needs positive sizes, not {batch_size} and {max_length}."))
        weight = next(iter(self.key.collect_params().values()))
        ctx, shape = ctx or weight.list_ctx()[0], (batch_size, self._groups, max_length, self._size)
        keys, values = (ndarray.zeros(shape, ctx, dtype or weight.dtype) for _ in range(2))
        return KeyValueCache(
            *(for_mode(each, weight) for each in (keys, values, ndarray.zeros(1, ctx, "int32")))
        )

    def hybrid_forward(
        self, F: Any, query: Any, key: Any = None, value: Any = None, mask: Any = None, cache: Any = None
    ) -> Any:
        key = query if key is None else key
        queries = F.reshape(self.query(query), shape=(0, 0, self._heads, self._size))
        keys, values = (
            F.reshape(projected, shape=(0, 0, self._groups, self._size))
            for projected in (self.key(key), self.value(key if value is None else value))
        )
        if cache is None:
            mixed = F.contrib.attention(queries, keys, values, mask, self._causal)
        elif key is not query:
            raise ValueError(located("A cache is for attention of a sequence to itself: leave out `key`."))
        else:
            mixed = self._with_cache(queries, keys, values, mask, cache)
        return self.output(F.reshape(mixed, shape=(0, 0, -3)))

    def _with_cache(self, queries: Any, keys: Any, values: Any, mask: Any, cache: Any) -> Any:
        if not isinstance(cache, tuple | list) or len(cache) != 3:
            raise TypeError(located(f"cache must be what begin_cache() gives, not a {type(cache).__name__}."))
        (all_keys, all_values, length), kind = cache, type(queries)
        for whole, new in ((all_keys, keys), (all_values, values)):
            invoke(OPERATORS["_fill_slots"], [whole, new, length], {}, kind, in_place=True)
        inputs = [queries, all_keys, all_values, length, *([] if mask is None else [mask])]
        attrs = {"use_mask": mask is not None, "causal": self._causal}
        (mixed,) = invoke(OPERATORS["_cached_attention"], inputs, attrs, kind)
        invoke(OPERATORS["_count_slots"], [length, all_keys, keys], {}, kind, in_place=True)
        return mixed

    def __repr__(self) -> str:
        return self._listing(self._children.items()).replace("(", f"({self._heads} heads,", 1)
