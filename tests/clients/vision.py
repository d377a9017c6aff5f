"""gluoncv and gluoncv2."""

from dataclasses import replace
from functools import partial
from unittest import mock

import gluoncv
import mxnet as mx
import numpy as np
from gluoncv.model_zoo.ssd.target import SSDTargetGenerator
from gluoncv2 import model_provider

from tests.clients.kit import Handover, Model, numbered, seeded, uniform

NO_BASE = {"pretrained_base": False}


def cv(task, name, shape, options=None, **more):
    build = partial(gluoncv.model_zoo.get_model, name, **options or {})
    return Model("gluoncv", task, name, build, uniform(*shape) if isinstance(shape, tuple) else shape, **more)


def cv2(task, name, shape, options=None, **more):
    build = partial(model_provider.get_model, name, **options or {})
    return Model("gluoncv2", task, name, build, uniform(*shape), **more)


def image(size, batch=1):
    return (batch, 3, size, size)


def true_boxes():
    return mx.nd.array([[[4, 6, 40, 50], [30, 20, 60, 44]]]), mx.nd.array([[[3], [7]]])


def yolo_call(net, images):
    """In training, YOLO takes its targets and gives its losses."""
    if not mx.autograd.is_recording():
        ids, scores, boxes = net(images)
        # Scores that differ only by rounding may come in either order, so classes and boxes decide it.
        order = np.lexsort([*boxes[0].asnumpy().T, ids[0, :, 0].asnumpy()])
        return [each[0, order.tolist()] for each in (ids, scores, boxes)]
    boxes, ids = true_boxes()
    with mx.autograd.pause(train_mode=True):
        _, anchors, offsets, maps, *_ = net(images)
        generator = gluoncv.model_zoo.yolo.yolo_target.YOLOV3PrefetchTargetGenerator(len(net.classes))
    with mx.autograd.pause():
        targets = generator(images, maps, anchors, offsets, boxes, ids, None)
    return net(images, boxes, *targets)


class FirstRegions(mx.gluon.HybridBlock):
    """Stands in for the random choice of regions: two are the true boxes, and the others background."""

    def hybrid_forward(self, F, regions, scores, boxes):
        chosen = F.concat(boxes + 1, F.slice_axis(regions, axis=1, begin=0, end=6), dim=1)
        position = F.arange(8).reshape((1, 8))
        return F.stop_gradient(chosen), (position < 2) * 2 - 1, position.clip(0, 1)


def rcnn(name, size):
    def build():
        net = gluoncv.model_zoo.get_model(name, **NO_BASE)
        net._num_sample = net._rpn_test_post_nms = net.rpn._test_post_nms = net.rpn._train_post_nms = 8
        net._rcnn_max_dets = 5
        if net.num_stages > 1:  # MXNet's CPU ROIAlign leaves the regions of other levels uninitialized
            net._roi_mode = "pool"
        net.set_nms(0.5, 40, post_nms=5)
        net._children["sampler"] = vars(net)["sampler"] = FirstRegions()
        net.target_generator._max_pos = net.target_generator._box_encoder._max_pos = 2
        return net

    def call(net, images):
        return net(images, *true_boxes()) if mx.autograd.is_recording() else net(images)

    return Model("gluoncv", "detection", name, build, uniform(*image(size)), call)


def smooth(check):
    """Softplus for the backbone's ReLUs. On tiny maps, one that rounding flips moves a gradient by 2e-2."""
    activation = mx.sym.Activation

    def softened(data, act_type, **more):
        return activation(data, act_type="softrelu" if act_type == "relu" else act_type, **more)

    def build():
        with mock.patch.object(mx.sym, "Activation", softened):  # gluoncv traces the backbone here
            return check.build()

    return replace(check, build=build)


def pair_of_images(rng):
    return uniform(*image(127))(rng) + uniform(*image(287))(rng)


def small_ssd():
    return gluoncv.model_zoo.get_model("ssd_300_mobilenet0.25_voc", **NO_BASE)


def save_ssd(folder):
    Model("", "", "ssd", small_ssd, uniform(*image(128))).prepare(folder / "weights")


def saved_ssd(folder):
    net = small_ssd()
    net.load_parameters(str(folder / "weights.params"))
    return net


def photos(count):
    rng = seeded("photos")
    label = np.array([[10, 12, 70, 90, 3, 0], [50, 40, 120, 88, 7, 0]], "float32")
    return [(mx.nd.array(rng.randint(0, 256, (128, 128, 3)), dtype="uint8"), label) for _ in range(count)]


def detector_training(folder):
    """The loop of gluoncv's script: targets made in the loader's workers, MultiBox loss, and mAP."""
    net, batchify = saved_ssd(folder), gluoncv.data.batchify
    with mx.autograd.train_mode():
        anchors = net(mx.nd.zeros(image(128)))[2]
    resize = gluoncv.data.transforms.presets.ssd.SSDDefaultValTransform(128, 128)
    match = SSDTargetGenerator(negative_mining_ratio=-1)

    def with_targets(photo, label):
        pixels, label = resize(photo, label)
        boxes, ids = mx.nd.array(label[None, :, :4]), mx.nd.array(label[None, :, 4:5])
        return pixels, *(each[0] for each in match(anchors, None, boxes, ids)[:2]), label

    stack = batchify.Tuple(batchify.Stack(), batchify.Stack(), batchify.Stack(), batchify.Pad(pad_val=-1))
    data = mx.gluon.data.SimpleDataset(photos(2)).transform(with_targets)
    gluoncv.utils.freeze_bn(net)
    net.hybridize(static_alloc=True, static_shape=True)
    trainer = mx.gluon.Trainer(
        net.collect_params(), "sgd", {"learning_rate": 1e-5, "momentum": 0.9, "wd": 5e-4}
    )
    metric, losses = gluoncv.utils.metrics.VOC07MApMetric(0.1), []
    for batch in mx.gluon.data.DataLoader(data, 1, batchify_fn=stack, num_workers=2):
        pixels, classes, offsets, label = (each.as_in_context(mx.cpu()) for each in batch)
        with mx.autograd.record():
            scores, boxes, _ = net(pixels)
            loss, *parts = gluoncv.loss.SSDMultiBoxLoss()(scores, boxes, classes, offsets)
        mx.autograd.backward(loss)
        trainer.step(1)
        losses += parts
    net.hybridize()
    ids, scores, boxes = net(pixels)
    metric.update(boxes, ids, scores, label[:, :, :4], label[:, :, 4:5])
    return numbered("output", losses) | {"output mAP": np.array(metric.get()[1], "float64")}


def detector_export(folder):
    net = saved_ssd(folder)
    net.reset_class(["cat", "dog"], reuse_weights=["cat", "dog"])
    net.set_nms(0.45, 50, 5)
    gluoncv.utils.export_block(str(folder / "ssd"), net, data_shape=(128, 128, 3))
    again = mx.gluon.SymbolBlock.imports(
        str(folder / "ssd-symbol.json"), "data", str(folder / "ssd-0000.params")
    )
    return numbered("output", again(photos(1)[0][0].astype("float32").expand_dims(0)))


def zoo(name, size):
    build = partial(mx.gluon.model_zoo.vision.get_model, name, classes=10)
    return Model("model_zoo", "classification", name, build, uniform(*image(size)), modes=("hybridized",))


SMALL_CROP = NO_BASE | {"crop_size": 48}
CHECKS = [
    *(
        zoo(name, 64)
        for name in ("alexnet", "resnet18_v1", "resnet18_v2", "mobilenet0.25", "mobilenetv2_0.25")
    ),
    zoo("vgg11_bn", 32),
    zoo("squeezenet1.1", 224),
    zoo("densenet121", 224),
    zoo("inceptionv3", 299),
    cv("classification", "cifar_resnet20_v2", image(32, 4), batch_statistics=True),
    cv("classification", "resnet18_v1b_0.89", image(64)),
    cv("classification", "resnest14", image(64)),
    cv("classification", "mobilenetv3_small", image(64)),
    smooth(cv("detection", "ssd_300_mobilenet0.25_voc", image(128), NO_BASE)),
    cv("detection", "yolo3_mobilenet0.25_voc", image(64), NO_BASE, call=yolo_call),
    cv("detection", "center_net_resnet18_v1b_dcnv2_voc", image(64), NO_BASE, gradients=False),
    rcnn("faster_rcnn_resnet50_v1b_voc", 96),
    smooth(rcnn("mask_rcnn_fpn_resnet18_v1b_coco", 128)),
    cv("segmentation", "deeplab_resnet50_ade", image(48), SMALL_CROP),
    cv("segmentation", "psp_resnet50_ade", image(48), SMALL_CROP),
    cv("segmentation", "fastscnn_citys", image(64), {"height": 64, "width": 64}),
    cv("pose", "simple_pose_resnet18_v1b", image(64), NO_BASE),
    cv("pose", "mobile_pose_resnet18_v1b", image(64), NO_BASE),
    cv("video", "r2plus1d_resnet18_kinetics400", (1, 3, 8, 32, 32), NO_BASE),
    cv("video", "i3d_nl5_resnet50_v1_kinetics400", (1, 3, 8, 32, 32), NO_BASE),
    cv("tracking and depth", "siamrpn_alexnet_v2_otb15", pair_of_images),
    cv("tracking and depth", "monodepth2_resnet18_kitti_stereo_640x192", image(64), NO_BASE),
    Handover("gluoncv", "programs", "SSD training and mAP", save_ssd, detector_training),
    Handover("gluoncv", "programs", "reset_class and export_block", save_ssd, detector_export),
    cv2("classification", "shufflenetv2_wd2", image(224)),
    cv2("classification", "octresnet10_ad2", image(224)),
    cv2("classification", "diaresnet20_cifar10", image(32, 2)),
    cv2("classification", "wrn20_10_1bit_cifar10", image(32), modes=("eager",)),
    cv2("segmentation", "fpenet_cityscapes", image(64), {"in_size": (64, 64)}),
    cv2(
        "pose",
        "simplepose_resnet18_coco",
        image(64),
        {"in_size": (64, 64)},
        gradients=False,
        modes=("eager",),
    ),
]
