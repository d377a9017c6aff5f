"""One model of each source file of gluoncv's and gluoncv2's zoos, built and traced but not run."""

from functools import partial

import gluoncv
from gluoncv2 import model_provider

from tests.clients.kit import Structure

# On MXNet itself these fail to build or to trace on one image, or they download their backbones.
LEFT_OUT = {
    "gluoncv": """
        siamrpn_alexnet_v2_otb15 resnet18_v1b_kinetics400 i3d_resnet50_v1_ucf101 inceptionv3_ucf101
        inceptionv1_ucf101 vgg16_ucf101 custom_mask_rcnn_fpn custom_faster_rcnn_fpn mobilenet1.0_int8""",
    "gluoncv2": """
        quartznet5x5_en_ls jasperdr10x5_en jasper5x3 nvpattexp116bazel76 voca8flame visemenet20
        simplepose_mobile_resnet18_coco simplepose_resnet18_coco alphapose_fastseresnet101b_coco
        superpointnet lednet_cityscapes fpenet_cityscapes bisenet_resnet18_celebamaskhq dabnet_cityscapes
        cgnet_cityscapes ntsnet_cub isqrtcovresnet18 fractalnet_cifar10 wrn20_10_1bit_cifar10
        efficientnet_edge_small_b irevnet301""",
}


def first_of_each_file(models):
    return {build.__module__: name for name, build in reversed(models.items())}.values()


def without_weights(name):
    try:
        return gluoncv.model_zoo.get_model(name, pretrained_base=False)
    except (TypeError, Warning):
        return gluoncv.model_zoo.get_model(name)


def input_shape(name, net):
    if name.startswith(("c3d", "p3d", "r2plus1d")):
        return (1, 3, 16, 112, 112)
    if name.startswith(("i3d", "slowfast")):
        return (1, 3, 36 if name.startswith("slowfast") else 32, 224, 224)
    if name.startswith("fastscnn") and not hasattr(net, "in_size"):
        return (1, 3, 1024, 1024)
    size = (
        32
        if "cifar" in name
        else 300
        if "ception" in name or "ssd" in name
        else 480
        if hasattr(net, "crop_size")
        else 224
    )
    size = getattr(net, "in_size", size)
    return (1, 3, *size) if isinstance(size, tuple) else (1, 3, size, size)


CHECKS = [
    Structure(client, "structure", f"structure.{name}", partial(build, name), partial(input_shape, name))
    for client, models, build in [
        ("gluoncv", gluoncv.model_zoo.model_zoo._models, without_weights),
        ("gluoncv2", model_provider._models, model_provider.get_model),
    ]
    for name in first_of_each_file(models)
    if name not in LEFT_OUT[client].split()
]
