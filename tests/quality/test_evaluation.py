import json
import pickle

import numpy as np
import pandas as pd
import pytest

import synth_assets as sa

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def table(rows, seed):
    rng = np.random.default_rng(seed)
    size = rng.normal(size=rows)
    return pd.DataFrame(
        {
            "lon": rng.uniform(10, 11, rows).round(5),
            "lat": rng.uniform(50, 51, rows).round(5),
            "size": size,
            "value": size + rng.normal(size=rows),
            "kind": rng.choice(["a", "b", "c"], rows),
            "sold": rng.random(rows) < 0.3,
            "when": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
            "constant": 7.5,
            "nothing": np.nan,
            "sparse": np.where(np.arange(rows) < 2, 1.5, np.nan),
            "wild": np.where(np.arange(rows) % 50 == 0, np.inf, rng.normal(size=rows)),
        }
    )


@pytest.fixture(scope="module")
def shifted():
    return table(3000, 0), table(3000, 1).assign(when=lambda rows: rows.when.clip(upper=pd.Timestamp("2022-03-15")))


def test_gates_json_has_the_promised_shape(shifted):
    verdict = sa.evaluate(*shifted)
    written = json.loads(verdict.to_json())
    assert written["passed"] is False
    assert list(written["gates"]) == ["ks", "frobenius", "conditional", "spatial", "tail", "rules", "privacy"]
    for gate in written["gates"].values():
        assert gate["passed"] == (gate["value"] <= gate["threshold"])
        assert gate["detail"]
    assert set(written["measures"]) == {"detection", "utility", "sliced_wasserstein", "unseen_combinations"}
    assert all(figure.halves is not None for figure in verdict.gates["ks"].figures)
    assert pickle.loads(pickle.dumps(verdict)) == verdict == sa.evaluate(*shifted)


def test_a_gate_takes_a_tolerance_or_only_warns(shifted):
    assert [gate.name for gate in sa.evaluate(*shifted).failures] == ["ks"]
    widened = sa.evaluate(*shifted, gates={"ks": 0.2})
    assert widened.passed
    assert widened.gates["ks"].threshold == 0.2
    warned = sa.evaluate(*shifted, gates={"ks": "warn"})
    assert warned.passed
    assert not warned.gates["ks"].passed


def test_no_tolerance_goes_below_sampling_noise():
    none = dict.fromkeys(["ks", "frobenius", "conditional", "spatial", "tail", "rules", "privacy"], 0)
    assert sa.evaluate(table(1000, 0), table(1000, 1), gates=none).passed


@pytest.mark.parametrize(
    "columns",
    [["size"], ["kind"], ["constant"], ["lon", "lat"], ["kind", "sold"], ["when", "nothing"], ["sparse", "wild"]],
    ids="+".join,
)
def test_tables_with_little_to_compare(columns):
    real, drawn, holdout = (table(400, seed)[columns] for seed in range(3))
    assert json.loads(sa.evaluate(real, drawn, holdout=holdout).to_json())["passed"]


@pytest.mark.parametrize(("real", "synthetic"), [(12, 500), (500, 1), (30, 30)])
def test_tiny_tables(real, synthetic):
    assert json.loads(sa.evaluate(table(real, 0), table(synthetic, 1), holdout=table(3, 2)).to_json())["passed"]


@pytest.mark.parametrize("lost", [["value"], ["kind"], ["lon", "lat"]], ids="+".join)
def test_a_column_that_came_out_null_fails(lost):
    drawn = table(500, 1)
    drawn[lost] = drawn[lost].where(pd.Series(False, drawn.index), axis=0)
    verdict = sa.evaluate(table(500, 0), drawn)
    assert "nulls" in json.loads(verdict.to_json())["gates"]["ks"]["detail"]
    assert not verdict.passed


def test_an_empty_table_is_refused():
    with pytest.raises(sa.InputError, match="no rows"):
        sa.evaluate(table(100, 0), table(100, 1)[:0])


def test_a_verdict_quotes_no_extreme_or_rare_level():
    real = table(500, 0)
    real.loc[0, ["value", "kind"]] = 987_654.321, "Zanzibar"
    for drawn in (real, table(500, 1).assign(value=2e6)):
        text = sa.evaluate(real, drawn).to_json()
        assert "Zanzibar" not in text
        assert "987654" not in text
        assert "9.88e+05" not in text


def test_one_real_extreme_does_not_hide_a_fault():
    """Unprotected, it would make the standard deviation so large that every mean looked right."""
    real, drawn = table(2000, 0), table(2000, 1)
    real.loc[0, "value"] = 1e9
    drawn["value"] += np.where(drawn.kind == "a", 1, -0.5)
    assert "value where kind is a" in sa.evaluate(real, drawn).gates["conditional"].detail
