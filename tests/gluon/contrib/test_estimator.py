"""Where the Estimator departs from MXNet's. The rest is in parity/cases/estimator.py."""

import pytest

from gluonjax import gluon, metric, nd
from gluonjax.gluon.contrib import estimator as est


@pytest.mark.parametrize(("name", "stops"), [("validation loss", False), ("Top1 Accuracy", True)])
def test_auto_mode_wants_accuracies_to_rise_and_the_rest_to_fall(name, stops):
    watched = metric.Loss(name)
    stopper = est.EarlyStoppingHandler(watched)
    for value in (2, 1):
        watched.update(None, [nd.array([value])])
        answer = stopper.epoch_end(None)
    assert answer is stops


def test_a_stopping_handler_keeps_its_own_limit_and_progress_is_logged(capsys):
    with pytest.warns(UserWarning, match="no trainer"):
        estimator = est.Estimator(gluon.nn.Dense(1), gluon.loss.L2Loss(), initializer="zeros")
    loader = gluon.data.DataLoader(gluon.data.ArrayDataset(nd.zeros((2, 1)), nd.ones(2)), batch_size=2)
    estimator.fit(loader, epochs=5, event_handlers=est.StoppingHandler(max_batch=1))
    assert estimator.trainer.optimizer.num_update == 1
    assert "s, training l2loss: 0.5000\n" in capsys.readouterr().out
