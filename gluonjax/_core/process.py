"""Whether this process may use XLA."""

from gluonjax._core.errors import MXNetError, located


class Process:
    """XLA's threads do not survive a fork, so a child that called into it would wait for ever."""

    uses_xla = False
    is_forked = False

    @classmethod
    def check_xla(cls) -> None:
        if cls.is_forked:
            raise MXNetError(
                located(
                    "This operation needs XLA, which cannot run in a process that was forked after XLA had "
                    "started. There, arrays must be on a CPU, and cannot be handed to JAX. "
                    "Use threads, or the 'spawn' start method."
                )
            )
        cls.uses_xla = True
