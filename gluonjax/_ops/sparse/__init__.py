"""How operators treat sparse inputs. Importing this gives entries of the table their sparse traits."""

from gluonjax._ops.sparse import arithmetic, products, storage  # noqa: F401
