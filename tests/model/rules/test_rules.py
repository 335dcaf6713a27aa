"""Each kind of rule is planted, must be found, and must hold in drawn rows by a check written here."""

import numpy as np
import pandas as pd
import pytest

import synth_assets as sa
from synth_assets.config import Config
from synth_assets.model.rules import find_rules
from synth_assets.tables.ingest import ingest
from tests.towns import GRID, METHODS, ks

ROWS = 1500


def amounts(rng, names, decimals=2):
    return pd.DataFrame({name: rng.gamma(3, 10 * (k + 1), ROWS).round(decimals) for k, name in enumerate(names)})


def moments(rng):
    return pd.Timestamp("2019-01-01") + pd.to_timedelta(rng.integers(0, 4 * 365 * 86_400, ROWS), "s")


def sum_of_several(rng):
    real = amounts(rng, ["fare", "tip", "toll", "tax", "rebate"])
    real["total"] = real.eval("fare + tip + toll + tax - rebate").round(2)
    return real, lambda rows: rows.eval("abs(fare + tip + toll + tax - rebate - total) < 0.001")


def affine_map(rng):
    real = pd.DataFrame({"celsius": rng.normal(12, 8, ROWS).round(1)})
    real["fahrenheit"] = (1.8 * real.celsius + 32).round(2)
    return real, lambda rows: rows.eval("abs(1.8 * celsius + 32 - fahrenheit) < 0.1")


def product(rng):
    real = amounts(rng, ["width", "depth"], 1)
    real["area"] = (real.width * real.depth).round(2)
    return real, lambda rows: rows.eval("abs(width * depth - area) < 0.006")


def ratio(rng):
    real = amounts(rng, ["people", "hectares"], 0) + 5
    real["density"] = (real.people / real.hectares).round(4)
    return real, lambda rows: rows.eval("abs(people / hectares - density) < 0.0001")


def date_parts(rng):
    at = moments(rng)
    real = pd.DataFrame({"at": at, "year": at.year, "hour": at.hour, "weekday": at.day_name()})

    def holds(rows):
        at = rows["at"].dt
        return (rows.year == at.year) & (rows.hour == at.hour) & (rows.weekday == at.day_name())

    return real, holds


def ordering(rng):
    built = rng.integers(1900, 2015, ROWS)
    real = pd.DataFrame({"built": built, "sold": np.minimum(built + rng.geometric(0.05, ROWS) - 1, 2024)})
    return real, lambda rows: rows.built <= rows.sold


def ordering_past_a_sentinel(rng):
    real = ordering(rng)[0].rename(columns={"sold": "renovated"})
    real.loc[rng.random(ROWS) < 0.7, "renovated"] = 0
    return real, lambda rows: (rows.built <= rows.renovated) | (rows.renovated == 0)


def ordered_times(rng):
    start = moments(rng)
    real = pd.DataFrame({"start": start, "end": start + pd.to_timedelta(rng.integers(60, 3000, ROWS), "s")})
    return real, lambda rows: rows.start < rows.end


def look_ups(rng):
    town = rng.integers(0, 30, ROWS)
    county, rate = {f"t{k}": f"c{k % 4}" for k in range(30)}, {f"t{k}": 1 + (k * 7 % 30) / 8 for k in range(30)}
    real = pd.DataFrame({"town": [f"t{k}" for k in town]})
    real = real.assign(county=real.town.map(county), rate=real.town.map(rate))
    return real, lambda rows: (rows.county == rows.town.map(county)) & (rows.rate == rows.town.map(rate))


def forced_by_a_class(rng):
    real = amounts(rng, ["garage_area", "garage_age"]).assign(garage=rng.choice(["no", "built", "detached"], ROWS))
    real.loc[real.garage == "no", ["garage_area", "garage_age"]] = 0, np.nan
    return real, lambda rows: (rows.garage != "no") | (rows.garage_area == 0) & rows.garage_age.isna()


def null_together(rng):
    real = amounts(rng, ["wind", "gust", "rain"])
    real.loc[rng.random(ROWS) < 0.3, ["wind", "gust"]] = np.nan
    return real, lambda rows: rows.wind.isna() == rows.gust.isna()


KINDS = [
    *(sum_of_several, affine_map, product, ratio, date_parts, ordering, ordering_past_a_sentinel, ordered_times),
    *(look_ups, forced_by_a_class, null_together),
]


def found_in(real, **keys):
    config = Config(**keys)
    return find_rules(ingest(real, config), config).all


@pytest.mark.parametrize("kind", KINDS)
def test_a_planted_rule_is_found_with_no_exception(rng, kind):
    real, _ = kind(rng)
    rules = found_in(real.assign(other=rng.normal(0, 1000, ROWS)))
    assert {name for rule in rules for name in rule.columns} == set(real) - {"rain"}
    assert not any(rule.exceptions or rule.declared for rule in rules)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_found_rule_holds_in_every_row_and_bends_no_marginal(rng, kind, method):
    real, holds = kind(rng)
    drawn = sa.fit(real, method=method).sample(20_000)
    assert holds(drawn).all()
    for name in real.select_dtypes("number"):
        assert ks(real[name], drawn[name]) < 0.05, name  # the gate's tolerance
        assert drawn[name].isna().mean() == pytest.approx(real[name].isna().mean(), abs=0.02)


def test_the_control_keeps_no_rule(rng):
    real, holds = sum_of_several(rng)
    assert holds(sa.fit(real, method="independent").sample()).mean() < 0.01


def test_no_rule_is_found_in_columns_that_are_merely_correlated(rng):
    real = pd.DataFrame(rng.normal(size=(ROWS, 1)) + 0.3 * rng.normal(size=(ROWS, 12)), columns=list("abcdefghijkl"))
    assert found_in(real.round(2).assign(kind=rng.choice(["p", "q", "r"], ROWS), sign=real.a + real.b > 0)) == ()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("kind", "column", "slip"), [(sum_of_several, "total", 7), (ordering, "sold", -90)])
def test_a_found_rule_keeps_its_rate_of_exceptions(rng, kind, column, slip, method):
    real, holds = kind(rng)
    real.loc[:11, column] += slip
    (rule,) = (rule for rule in found_in(real) if rule.exceptions)
    assert rule.exceptions == (~holds(real)).sum()
    drawn = sa.fit(real, method=method).sample(50_000)
    # Twelve rows give the rate to within about half.
    assert (~holds(drawn)).mean() == pytest.approx((~holds(real)).mean(), rel=0.5)


@pytest.mark.parametrize("method", METHODS)
def test_a_declared_formula_and_comparison_hold_in_every_row(rng, method):
    real = amounts(rng, ["east", "north", "load"]).query("load > east + north / 2")
    real["reach"] = np.hypot(real.east, real.north).round(2)
    rules = ["reach = sqrt(east * east + north * north)", "load > east + north / 2"]
    drawn = sa.fit(real, method=method, rules=rules).sample(20_000)
    assert np.abs(np.hypot(drawn.east, drawn.north) - drawn.reach).max() < 0.0051
    assert drawn.eval("load > east + north / 2").all()
    assert max(ks(real[name], drawn[name]) for name in real) < 0.05


@pytest.mark.parametrize("method", METHODS)
def test_a_declared_rule_that_the_source_breaks_is_counted_and_then_holds(rng, method):
    real, holds = ordering(rng)
    real.loc[:36, "sold"] = real.built - 3
    model = sa.fit(real, method=method, rules="built <= sold")
    assert any("built <= sold" in note and "37 rows" in note for note in model.notes)
    assert holds(model.sample(20_000)).all()


@pytest.mark.parametrize(
    ("rule", "message"), [("sold < built", "fails in 1,500 of"), ("bilt <= sold", 'Did you mean "built"')]
)
def test_a_declared_rule_that_cannot_be_meant_is_refused(rng, rule, message):
    with pytest.raises(sa.InputError, match=message):
        sa.fit(ordering(rng)[0], rules=rule)


def test_an_ordering_piles_no_rows_on_its_edge(rng):
    """Clipping or swapping would leave many rows with the two equal, or widen the gap."""
    real, _ = ordering(rng)
    drawn = sa.fit(real).sample(20_000)
    assert ks(real.sold - real.built, drawn.sold - drawn.built) < 0.05


def test_a_look_up_holds_no_entry_of_too_few_units(rng):
    real, _ = look_ups(rng)
    real["owner_id"] = np.where(real.town == "t0", rng.integers(0, 3, ROWS), rng.integers(3, 500, ROWS))
    real.loc[real.town == "t0", "rate"] = 2.0625
    drawn = sa.fit(real, privacy={"unit": "owner_id"}).sample(20_000)
    assert "t0" not in set(drawn.town)
    assert np.mean(drawn.rate == 2.0625) < 0.001


@pytest.mark.parametrize("method", METHODS)
def test_indicator_columns_keep_one_flag_a_row_and_their_shares(rng, method):
    real = pd.get_dummies(rng.integers(0, 8, ROWS), prefix="is", dtype=int)
    drawn = sa.fit(real, method=method).sample(20_000)
    assert (drawn.sum(axis=1) == 1).all()
    assert drawn.mean().tolist() == pytest.approx(real.mean().tolist(), abs=0.05)  # the gate's tolerance


def test_a_declared_rule_can_name_a_coordinate(houses):
    drawn = sa.fit(houses, location=GRID, rules="ward = 'west' OR x >= 500000").sample(20_000)
    assert ((drawn.ward == "west") | (drawn.x >= 500_000)).all()


@pytest.mark.parametrize("rows", [5, 9, 14])
def test_a_table_of_barely_one_group_is_drawn(houses, rows):
    assert len(sa.fit(houses.head(rows), location=GRID).sample(1000)) == 1000


@pytest.mark.parametrize("seed", range(3))
def test_near_copies_of_a_column_keep_their_marginals_when_rules_reject_rows(seed):
    """Spot and forward rates of two currencies that move together, with the cross rates that they imply."""
    rng, real = np.random.default_rng(seed), pd.DataFrame()
    common, own = rng.normal(size=(2, 276))
    for months in (0, 1, 3):
        pound, euro = (
            (np.exp(log) * rng.normal(1, 0.002, 276)).round(4) for log in (0.15 * common, 0.02 * own - 0.2 * common)
        )
        real = real.assign(**{f"pound{months}": pound, f"euro{months}": euro, f"cross{months}": 1 / pound / euro})
    drawn = sa.fit(real).sample(20_000)
    assert max(ks(real[name], drawn[name]) for name in real) < 0.098  # the 1% point for 276 rows


def test_no_formula_is_found_that_whole_numbers_only_come_near():
    """A move is 2 × start - 0.5 to within half a unit, and yet no function of the start."""
    real = pd.DataFrame([(1, 2, 1), (1, 3, 2), (2, 1, 3), (2, 3, 4)] * 300, columns=["start", "end", "move"])
    assert ks(real.move, sa.fit(real).sample(20_000).move) < 0.05


def test_a_look_up_holds_for_its_known_keys_when_rare_keys_are_pooled(rng):
    number = np.concatenate([rng.integers(0, 40, 1500), np.arange(100, 250)])
    real = pd.DataFrame({"parish": [f"p{k}" for k in number], "diocese": [f"d{k % 25}" for k in number]})
    drawn = sa.fit(real, columns={"parish": "category"}).sample(50_000).query("parish != '(other)'")
    assert (drawn.diocese.str[1:].astype(int) == drawn.parish.str[1:].astype(int) % 25).all()


def test_a_derived_column_repeats_the_sources_common_values_to_the_last_digit(rng):
    weeks = rng.choice([2, 3, 5, 8, 13], ROWS)
    real = pd.DataFrame({"weeks": weeks, "log_weeks": np.log(weeks).astype(np.float32).astype(float)})
    assert set(sa.fit(real).sample(5000).log_weeks) == set(real.log_weeks)


def test_a_derived_column_far_from_zero_gathers_no_rows_on_a_common_value(rng):
    elapsed = np.where(rng.random(ROWS) < 0.05, 1000 / 7, rng.uniform(0, 5000, ROWS))
    drawn = sa.fit(pd.DataFrame({"elapsed": elapsed, "clock": elapsed + 1e9 + 1 / 3})).sample(20_000)
    assert (drawn.clock - drawn.elapsed).to_numpy() == pytest.approx(1e9 + 1 / 3, abs=0.1)
