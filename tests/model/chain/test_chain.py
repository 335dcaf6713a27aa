"""What the default method keeps that a Gaussian copula cannot. Each table's truth is in the line that makes it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score

import synth_assets as sa
from tests.towns import both_extreme, spearman

ROWS = 4000


def drawn_from(real, rows=20_000, **keys):
    return sa.fit(pd.DataFrame(real), **keys).sample(rows)


def test_a_curve_with_no_rank_correlation(rng):
    dose = rng.uniform(-2, 2, ROWS)
    drawn = drawn_from({"dose": dose, "effect": dose**2 + rng.normal(0, 0.3, ROWS)})
    assert (drawn.effect - drawn.dose**2).std() == pytest.approx(0.3, rel=0.2)  # 1.7 if they were unrelated


def test_a_spread_that_depends_on_another_column(rng):
    load = rng.uniform(1, 5, ROWS)
    drawn = drawn_from({"load": load, "error": load * rng.normal(size=ROWS)})
    assert (drawn.error / drawn.load).groupby(drawn.load // 1).std().tolist() == pytest.approx([1] * 4, abs=0.12)


def test_two_modes_for_one_value_of_another_column(rng):
    time = rng.uniform(1, 3, ROWS)
    drawn = drawn_from({"time": time, "offset": rng.choice([-1, 1], ROWS) * time + rng.normal(0, 0.1, ROWS)})
    assert np.mean((drawn.offset.abs() - drawn.time).abs() < 0.3) > 0.9  # the truth is 0.997, and 0.28 if unrelated


def test_an_interaction_of_labels_that_no_pair_shows(rng):
    soil, crop = rng.choice(["clay", "sand"], ROWS), rng.choice(["oats", "rye"], ROWS)
    drawn = drawn_from({"soil": soil, "crop": crop, "gain": rng.normal(3.0 * ((soil == "clay") ^ (crop == "rye")))})
    assert drawn.groupby(["soil", "crop"]).gain.mean().tolist() == pytest.approx([3, 0, 0, 3], abs=0.25)


@pytest.mark.parametrize("state", [np.nan, 0.0])
def test_nulls_and_point_masses_depend_on_the_rest_of_the_row(rng, state):
    age = rng.uniform(20, 80, ROWS).round(1)
    chance = np.where(age < 40, 0.7, np.where(age < 60, 0.05, 0.4))
    drawn = drawn_from({"age": age, "income": np.where(rng.random(ROWS) < chance, state, rng.gamma(5, 200, ROWS))})
    shares = (drawn.income.fillna(0) == 0).groupby(drawn.age // 20).mean()
    assert shares.tolist() == pytest.approx([0.7, 0.05, 0.4], abs=0.05)  # a standard error is 0.013


def test_a_label_with_hundreds_of_levels_keeps_its_shares_and_its_effects(rng):
    level, effect = rng.choice(400, 12_000, p=rng.dirichlet(np.full(400, 10))), rng.normal(size=400)
    real = pd.DataFrame({"product": [f"p{k}" for k in level], "price": rng.normal(effect[level], 0.5)})
    drawn = drawn_from(real, 100_000, columns={"product": "category"})
    of_real, of_drawn = (frame.groupby("product").price.agg(["size", "mean"]) for frame in (real, drawn))
    assert len(of_drawn) >= 395
    assert (of_real["size"] / len(real) - of_drawn["size"] / len(drawn)).abs().sum() / 2 < 0.03
    assert of_real["mean"].corr(of_drawn["mean"]) > 0.95


def test_two_labels_with_many_levels_go_together(rng):
    origin = rng.integers(0, 120, 6000)
    step = rng.choice([0, 1, 2], 6000, p=[0.5, 0.3, 0.2])
    labels = {"origin": origin.astype(str), "goal": ((7 * origin + step) % 120).astype(str)}
    drawn = drawn_from(labels, columns=dict.fromkeys(labels, "category")).astype(int)
    assert np.mean((drawn.goal - 7 * drawn.origin) % 120 < 3) > 0.8  # the truth is 1, and 0.025 if unrelated


def test_extremes_come_together_where_only_the_upper_tail_is_linked(rng):
    storm = np.where(rng.random(ROWS) < 0.06, rng.exponential(2, ROWS) + 1, 0)
    real = pd.DataFrame({"wave": storm + rng.normal(size=ROWS), "surge": storm + rng.normal(size=ROWS)})
    truth = both_extreme(real, "wave", "surge")
    assert both_extreme(drawn_from(real), "wave", "surge") == pytest.approx(truth, abs=0.06)
    assert both_extreme(drawn_from(real, method="copula", family="gaussian"), "wave", "surge") < truth - 0.15


def test_a_linear_table_comes_out_as_the_gaussian_copula_would_have_it(rng):
    real = pd.DataFrame(rng.normal(size=(ROWS, 6)) @ rng.normal(size=(6, 6)), columns=list("abcdef"))
    assert (drawn_from(real).corr("spearman") - real.corr("spearman")).abs().max().max() < 0.04


@pytest.mark.parametrize("rows", [60, 300])
def test_no_relation_is_invented_in_a_small_table_of_noise(rng, rows):
    real = pd.DataFrame(rng.normal(size=(rows, 8)), columns=list("abcdefgh"))
    pairs = np.triu_indices(8, 1)
    of_real, of_drawn = (frame.corr().to_numpy()[pairs] for frame in (real, drawn_from(real)))
    assert np.mean(of_drawn**2) < 1.2 * np.mean(of_real**2)


def test_no_relation_is_invented_among_columns_of_few_values(rng):
    """A balanced experiment: every pair of its factors has a correlation of exactly 0."""
    real = pd.DataFrame(np.indices((5, 4, 3, 2)).reshape(4, -1).T, columns=["dose", "hour", "panel", "treated"])
    real["score"] = rng.normal(size=len(real))
    assert (drawn_from(real).corr() - real.corr()).abs().max().max() < 2 / len(real) ** 0.5  # two standard errors


def test_more_predictors_are_harder_to_detect(rng):
    """Every column mixes four factors, so in no order do two columns say all there is to know of the next."""
    both = pd.DataFrame(rng.normal(size=(ROWS, 4)) @ rng.normal(1, 1, (4, 8)) + rng.normal(0, 0.3, (ROWS, 8)))
    real, unseen = (half.rename(columns="m{}".format) for half in (both[::2], both[1::2]))

    def detection(**keys):
        rows = pd.concat([unseen, sa.fit(real, **keys).sample()])
        trees = HistGradientBoostingClassifier(max_iter=40, learning_rate=0.2)
        return cross_val_score(trees, rows, np.arange(ROWS) < len(unseen), cv=2, scoring="roc_auc").mean()

    none, two, every = detection(method="independent"), detection(predictors=2), detection()
    assert none - 0.03 > two > every + 0.03  # a standard error is 0.01
    assert every < detection(method="copula") + 0.03  # which is the true model here


def test_with_no_predictors_columns_are_independent(rng):
    size = rng.normal(size=ROWS)
    drawn = drawn_from({"size": size, "value": size + rng.normal(size=ROWS)}, predictors=0)
    assert abs(spearman(drawn, "size", "value")) < 0.03
