"""Twenty steps of whole models: the loss curve, then what the trained model predicts."""

import mxnet as mx

from kit import case, fill, fit, ints, rand, stack, weights


def in_both_modes(train, rng):
    seed = rng.randint(2**31)
    out = {}
    for hybrid in (False, True):
        rng.seed(seed)
        out["hybridized" if hybrid else "imperative"] = train(hybrid)
    return out


@case(slack=10)
def mlp(rng):
    def train(hybrid):
        nn = mx.gluon.nn
        x, y = rand(rng, 40, 6), ints(rng, 3, 40)
        net = fill(
            stack(nn.Dense(12, activation="relu"), nn.Dense(8, activation="tanh"), nn.Dense(3)), rng, x
        )
        net.hybridize(hybrid)
        batches = list(mx.gluon.data.DataLoader(mx.gluon.data.ArrayDataset(x, y), batch_size=16))
        loss = mx.gluon.loss.SoftmaxCrossEntropyLoss()
        trainer = mx.gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.02, "wd": 1e-3})
        curve = fit(trainer, lambda t: loss(net(batches[t % 3][0]), batches[t % 3][1]), 16)
        accuracy = mx.metric.Accuracy()
        accuracy.update([y], [net(x)])
        return {"curve": curve, "prediction": net(x[:3]), "accuracy": accuracy.get()}

    return in_both_modes(train, rng)


@case(slack=10)
def conv_net_with_batchnorm(rng):
    def train(hybrid):
        nn = mx.gluon.nn
        x, y = rand(rng, 16, 2, 8, 8), ints(rng, 4, 16)
        net = stack(
            nn.Conv2D(4, 3, padding=1, use_bias=False),
            nn.BatchNorm(),
            nn.Activation("softrelu"),
            nn.AvgPool2D(),
            nn.Conv2D(6, 3),
            nn.BatchNorm(momentum=0.8),
            nn.Activation("tanh"),
            nn.GlobalAvgPool2D(),
            nn.Dense(4),
        )
        fill(net, rng, x).hybridize(hybrid)
        loss = mx.gluon.loss.SoftmaxCrossEntropyLoss()
        schedule = mx.lr_scheduler.MultiFactorScheduler([12], 0.3, base_lr=0.1)
        trainer = mx.gluon.Trainer(
            net.collect_params(),
            "sgd",
            {"learning_rate": 0.1, "momentum": 0.9, "wd": 1e-3, "lr_scheduler": schedule},
        )
        curve = fit(trainer, lambda t: loss(net(x[t % 2 :: 2]), y[t % 2 :: 2]), 8)
        return {"curve": curve, "prediction": net(x[:3]), "statistics": weights(net[5])}

    return in_both_modes(train, rng)


@case(slack=10)
def lstm_language_model(rng):
    class Model(mx.gluon.Block):
        def __init__(self):
            super().__init__()
            with self.name_scope():
                self.embed = mx.gluon.nn.Embedding(9, 6)
                self.lstm = mx.gluon.rnn.LSTM(6, 2)
                self.decode = mx.gluon.nn.Dense(9, in_units=6, params=self.embed.params)

        def forward(self, tokens, state):
            hidden, state = self.lstm(self.embed(tokens), state)
            return self.decode(hidden.reshape((-1, 6))), state

    def train(hybrid):
        text = mx.nd.tile(ints(rng, 9, 7, 3), (15, 1))
        model = Model()
        state = model.lstm.begin_state(batch_size=3)
        fill(model, rng, text[:5], state).hybridize(hybrid)
        params = model.collect_params()
        trainer = mx.gluon.Trainer(params, "sgd", {"learning_rate": 2.0})
        loss, curve = mx.gluon.loss.SoftmaxCELoss(), []
        for t in range(0, 100, 5):
            with mx.autograd.record():
                scores, state = model(text[t : t + 5], [s.detach() for s in state])
                value = loss(scores, text[t + 1 : t + 6].reshape(-1)).mean()
            value.backward()
            mx.gluon.utils.clip_global_norm([p.grad() for p in params.values()], 0.25)
            trainer.step(1)
            curve.append(value.detach())
        return {"curve": mx.nd.concat(*curve, dim=0), "state": state}

    return in_both_modes(train, rng)


@case(slack=10)
def sparse_matrix_factorisation(rng):
    class Factors(mx.gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.users = mx.gluon.nn.Embedding(30, 3, sparse_grad=True)
            self.items = mx.gluon.nn.Embedding(12, 3, sparse_grad=True)

        def hybrid_forward(self, F, user, item):
            return F.sum(self.users(user) * self.items(item), axis=1)

    def train(hybrid):
        user, item, rating = ints(rng, 24, 4, 10), ints(rng, 12, 4, 10), rand(rng, 4, 10, lo=0, hi=2)
        net = fill(Factors(), rng)
        net.hybridize(hybrid)
        loss = mx.gluon.loss.L2Loss()
        trainer = mx.gluon.Trainer(net.collect_params(), "adagrad", {"learning_rate": 0.2})
        curve = fit(trainer, lambda t: loss(net(user[t % 4], item[t % 4]), rating[t % 4]), 10)
        return {"curve": curve, "factors": weights(net)}

    return in_both_modes(train, rng)
