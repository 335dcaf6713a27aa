"""`mix` sets the shares of a category, and each level keeps the rows that it has unsteered."""

import pytest

import synth_assets as sa
from tests.model.steering.likeness import unlike


def test_shares_are_exact_and_the_rest_follows(model, population):
    drawn = model.sample(20_000, mix={"kind": {"villa": 0.6, "flat": 0.4}}, geometry=False)
    assert drawn.kind.value_counts().to_dict() == {"villa": 12_000, "flat": 8000}
    assert drawn.kind.head(100).nunique() == 2
    for kind, rows in drawn.groupby("kind"):
        assert unlike(rows, population[population.kind == kind]) == []


def test_levels_left_out_share_the_rest_as_they_do_unsteered(model, population):
    counts = model.sample(20_000, mix={"kind": {"flat": 0.5}}).kind.value_counts()
    assert counts.flat == 10_000
    usual = (population.kind[population.kind != "flat"] == "villa").mean()
    assert counts.villa / 10_000 == pytest.approx(usual, abs=0.01)  # four standard errors


def test_with_where(model):
    drawn = model.sample(999, mix={"kind": dict.fromkeys(["villa", "flat", "terrace"], 0.33)}, where="price > 3e5")
    assert drawn.kind.value_counts().tolist() == [333] * 3
    assert drawn.price.min() > 3e5


def test_levels_may_be_spelt_as_text(homes):
    model = sa.fit(homes[["price"]].assign(has_loft=homes.loft > 0, rooms=(homes.ground // 40).astype(int)))
    assert model.sample(100, mix={"has_loft": {"true": 0.9}}).has_loft.sum() == 90
    assert (model.sample(100, mix={"rooms": {"2": 0.7}}).rooms == 2).sum() == 70


@pytest.mark.parametrize(
    ("mix", "message"),
    [
        ({"kind": {"villa": 0.7, "flat": 0.7}}, "add up to 1.4"),
        ({"kind": {"villa": 30}}, "from 0 to 1"),
        ({"kind": {"vila": 1}}, 'Did you mean "villa"'),
        ({"kind": {"villa": 0.2, "flat": 0.2, "terrace": 0.2}}, "none of the levels in mix"),
        ({"kind": {"villa": 1}, "loft": {0: 1}}, "one column"),
        ({"home_id": {1: 1}}, "not a category"),
        ({"villa": 0.5}, "shares of a category's levels"),
    ],
)
def test_refusals(model, mix, message):
    with pytest.raises(sa.InputError, match=message):
        model.sample(10, mix=mix)
