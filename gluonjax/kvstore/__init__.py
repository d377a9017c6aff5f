"""Key-value stores, which sum arrays over contexts and over the processes of a job."""

from gluonjax.kvstore.base import KVStoreBase, create
from gluonjax.kvstore.kvstore import KVStore

__all__ = ["KVStore", "KVStoreBase", "create"]
