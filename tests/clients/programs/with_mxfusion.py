"""MXFusion: probabilistic models in float64, with much linear algebra."""

import numpy as np
from mxfusion import Model, Variable
from mxfusion.common import config
from mxfusion.components.distributions import Normal
from mxfusion.components.distributions.gp.kernels import RBF
from mxfusion.components.variables import PositiveTransformation
from mxfusion.inference import MAP, GradBasedInference, ModulePredictionAlgorithm, TransferInference
from mxfusion.modules.gp_modules import GPRegression
from mxnet import nd

from tests.clients.programs.staging import run_stage


def array(values):
    return nd.array(values, dtype="float64")


def normal():
    model = Model()
    model.mean = Variable(initial_value=0.0)
    model.variance = Variable(transformation=PositiveTransformation(), initial_value=1.0)
    model.y = Normal.define_variable(mean=model.mean, variance=model.variance, shape=(200,))
    fit = GradBasedInference(MAP(model, observed=[model.y]))
    fit.run(y=array(np.random.normal(3, 2, 200)), learning_rate=0.1, max_iter=300)
    return np.array([fit.params[each].asscalar() for each in (model.mean, model.variance)])


def gaussian_process():
    x = np.random.uniform(-3, 3, (200, 1))
    model = Model()
    model.count = Variable()
    model.x = Variable(shape=(model.count, 1))
    model.noise = Variable(shape=(1,), transformation=PositiveTransformation(), initial_value=0.01)
    model.kernel = RBF(input_dim=1, variance=1, lengthscale=1)
    model.y = GPRegression.define_variable(model.x, model.kernel, model.noise, shape=(model.count, 1))
    fit = GradBasedInference(MAP(model, observed=[model.x, model.y]))
    fit.run(
        x=array(x), y=array(np.sin(x) + np.random.normal(0, 0.05, x.shape)), max_iter=200, learning_rate=0.05
    )
    predicting = ModulePredictionAlgorithm(model, observed=[model.x], target_variables=[model.y])
    mean, variance = TransferInference(predicting, fit.params).run(x=array(np.linspace(-4, 4, 50)[:, None]))[
        0
    ]
    return mean.asnumpy(), variance.asnumpy()


def run(shared, own):
    config.DEFAULT_DTYPE = "float64"
    mean, variance = gaussian_process()
    return {"output estimate": normal(), "output mean": mean, "output variance": variance}


if __name__ == "__main__":
    run_stage(run)
