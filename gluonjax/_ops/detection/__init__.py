"""Object detection: boxes, anchors, proposals, and pooling over regions."""

from gluonjax._ops.detection import boxes, multibox, proposals, regions, suppression  # noqa: F401
