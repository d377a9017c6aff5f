"""What `compat.install` does beside making `import mxnet` work. A plain `import gluonjax` does none of it."""
