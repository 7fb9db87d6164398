"""Subclasses, state, and what ceras does where Keras has no answer."""

import numpy as np
import pytest

import ceras
from ceras import metrics, ops
from ceras.graph.node import Kind, topological
from ceras.session import as_node
from ceras.session.engine import engine
from ceras.session.scopes import changed_context
from tests.support.oracle import assert_close

LABELS = np.array([0, 2, 1, 2])
ONE_HOT = np.eye(3)[LABELS]


class Peak(metrics.Metric):
    def __init__(self, floor=0.0, name=None):
        super().__init__(name=name)
        self.floor = floor
        self.mean = metrics.Mean()
        self.peak = self.add_weight(name="peak", initializer=ceras.initializers.Constant(floor))

    def update_state(self, values):
        self.peak.assign(ops.maximum(self.peak, ops.max(values)))
        self.mean.update_state(values)

    def result(self):
        return {"peak": self.peak, "mean": self.mean.result()}

    def reset_states(self):
        super().reset_states()
        self.peak.assign(self.floor)


def test_a_subclass_with_an_inner_metric_and_the_old_reset():
    metric = Peak(-5.0)
    assert [x.path for x in metric.variables] == ["peak/peak", "mean/total", "mean/count"]
    assert_close(metric(np.array([-3.0, -1.0])), {"peak": -1, "mean": -2})
    metric.reset_state()
    assert_close(metric.variables, [-5, 0, 0])
    copy = metrics.deserialize(metrics.serialize(metric), {"Peak": Peak})
    assert (copy.floor, copy.name) == (-5.0, "peak")


def test_the_old_reset_runs_an_override_of_the_new_one():
    class Primed(metrics.Sum):
        def reset_state(self):
            self.total.assign(7)

    metric = Primed()
    metric.reset_states()
    assert metric.result() == 7


def test_a_reset_leaves_nothing_to_launch():
    metric = metrics.AUC()
    ceras.function(metric.update_state)(ONE_HOT, ONE_HOT)
    metric.reset_state()
    assert not engine._pending


def test_stateless_methods_leave_the_state():
    metric = metrics.Mean()
    metric.update_state(9.0)
    state = metric.stateless_update_state(metric.stateless_reset_state(), [1.0, 2.0])
    assert_close([state, metric.stateless_result(state), metric.result()], [3, 2, 1.5, 9])


def test_state_keeps_its_precision_inside_a_float16_layer():
    metric = metrics.Sum()
    with changed_context(compute_dtype="float16"):
        assert metric(100001.0).numpy() == 100001


def test_a_variable_given_to_a_wrapper_is_not_its_state():
    threshold = ceras.Variable(0.5)
    metrics.MeanMetricWrapper(metrics.binary_accuracy, threshold=threshold).reset_state()
    assert threshold == 0.5


@pytest.mark.parametrize(
    "metric", [metrics.Mean(), metrics.F1Score(), metrics.R2Score(), metrics.AUC(multi_label=True)]
)
def test_the_result_before_any_batch_is_zero(metric):
    assert metric.result() == 0


def test_an_empty_batch_changes_nothing():
    metric = metrics.MeanAbsoluteError()
    metric.update_state([[1.0]], [[3.0]])
    assert metric(np.zeros((0, 1)), np.zeros((0, 1)), np.zeros(0)) == 2


def test_top_k_misses_on_nan_and_on_labels_that_are_no_class():
    scores = [[np.nan, np.nan, np.nan], [-1, -2, -3], [3, 2, 1]]
    hits = metrics.sparse_top_k_categorical_accuracy([0, 7, 1], scores, k=2)
    assert hits.tolist() == [0, 0, 1]


def test_accuracy_needs_no_softmax():
    hits = metrics.sparse_categorical_accuracy(LABELS, ops.softmax(ONE_HOT))
    assert Kind.COMPOSITE not in {node.kind for node in topological([as_node(hits)])}
    assert hits.tolist() == [1, 1, 1, 1]


def test_iou_weighs_whole_images_and_warns_of_lost_fractions():
    y_true, y_pred = np.ones((2, 2)), np.array([[1, 1], [0, 0]])
    assert_close(metrics.BinaryIoU([1], dtype="float32")(y_true, y_pred, [1.5, 0.5]), 0.75)
    with pytest.warns(UserWarning, match="float32"):
        metrics.BinaryIoU()(y_true, y_pred, [1.5, 0.5])


def test_an_f_score_of_one_output_asks_for_a_threshold():
    with pytest.warns(UserWarning, match="threshold=0.5"):
        metrics.F1Score()([0, 1], [[0.1], [0.9]])


def with_two_widths(metric):
    metric.update_state(ONE_HOT, ONE_HOT)
    metric.update_state(ONE_HOT[:, :1], ONE_HOT[:, :1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.categorical_accuracy(LABELS, ONE_HOT), "`sparse_categorical_accuracy`"),
        (lambda: metrics.sparse_categorical_accuracy(ONE_HOT, ONE_HOT), "`categorical_accuracy`"),
        (lambda: metrics.Precision()(LABELS, ONE_HOT), "to_categorical"),
        (lambda: metrics.F1Score()(LABELS, ONE_HOT), "to_categorical"),
        (lambda: metrics.R2Score()(LABELS, LABELS), r"\(batch, outputs\)"),
        (lambda: metrics.MeanIoU(3)(LABELS, ONE_HOT), "sparse_y_pred=False"),
        (lambda: metrics.Recall(class_id=3)(ONE_HOT, ONE_HOT), "not a column"),
        (lambda: metrics.Mean()(LABELS, [1, 2]), "each sample"),
        (lambda: metrics.AUC(label_weights=[1, 2])(ONE_HOT, ONE_HOT), "label_weights"),
        (lambda: metrics.AUC(multi_label=True)(LABELS, LABELS), r"\(batch, labels\)"),
        (lambda: with_two_widths(metrics.AUC(multi_label=True)), "for 3 labels"),
        (lambda: with_two_widths(metrics.F1Score()), r"\(batch, 3\)"),
        (lambda: metrics.AUC(curve="DET"), "ROC"),
        (lambda: metrics.AUC(num_thresholds=1), "at least 2"),
        (lambda: metrics.AUC(num_labels=2), "multi_label"),
        (lambda: metrics.Precision(thresholds=[0.5, 2]), "from 0 to 1"),
        (lambda: metrics.Precision(top_k=0), "at least 1"),
        (lambda: metrics.RecallAtPrecision(90), "from 0 to 1"),
        (lambda: metrics.F1Score(average="binary"), "macro"),
        (lambda: metrics.IoU(2, [2]), "from 0 to 1"),
        (lambda: metrics.Mean().stateless_result([1.0]), "2 variables"),
        (lambda: metrics.get("precission"), "precision"),
    ],
)
def test_bad_input_names_the_cure(call, message):
    with pytest.raises(ValueError, match=message):
        call()
