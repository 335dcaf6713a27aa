"""Two samples of one population pass. benchmarks/gate_study.py does the same with 100 splits of any table."""

import numpy as np
import pandas as pd
import pytest

import synth_assets as sa

# At the stated 1% per run, two alarms in 20 runs come less than once in 50 studies.
SPLITS, ALARMS = 20, 1


def test_halves_of_a_real_table_pass_at_200_rows(ames):
    shuffles = (ames.sample(400, random_state=split) for split in range(SPLITS))
    assert sum(not sa.evaluate(rows[:200], rows[200:]).passed for rows in shuffles) <= ALARMS


def test_halves_pass_at_10000_rows(town, failing):
    assert failing(sa.evaluate(town(10_000, 0), town(10_000, 1))) == {}


@pytest.mark.parametrize(("real", "synthetic"), [(150, 20_000), (5000, 30)])
def test_tables_of_very_different_sizes_pass(town, failing, real, synthetic):
    assert failing(sa.evaluate(town(real, 2), town(synthetic, 3))) == {}


def owners(seed):
    """60 owners of 30 nearly equal rows each: 1,800 rows that tell as much as 60."""
    rng = np.random.default_rng(seed)
    values = np.repeat(rng.normal(size=(60, 3)), 30, axis=0) + rng.normal(0, 0.1, (1800, 3))
    frame = pd.DataFrame(values, columns=["a", "b", "c"])
    return frame.assign(
        kind=np.repeat(rng.choice(["p", "q", "r"], 60), 30), owner_id=np.arange(60).repeat(30) + 60 * seed
    )


def test_noise_counts_units(failing):
    by_owner = {"privacy": {"unit": "owner_id"}}
    assert sum(not sa.evaluate(owners(2 * i), owners(2 * i + 1), **by_owner).passed for i in range(SPLITS)) <= ALARMS
    assert "ks" in failing(sa.evaluate(owners(0), owners(1), columns={"owner_id": "drop"}))


def test_units_whose_rows_are_unlike_do_not_blunt_the_gates(town, failing):
    real = town(3000, 4).assign(owner_id=np.maximum(np.arange(3000), 600))
    shifted = town(3000, 5).assign(owner_id=np.arange(3000), garden=lambda rows: rows.garden * 1.4)
    assert "ks" in failing(sa.evaluate(real, shifted, privacy={"unit": "owner_id"}))


def test_many_small_levels_pass_though_the_source_chose_which_to_pool(failing):
    def codes(seed):
        rng = np.random.default_rng(seed)
        return pd.DataFrame({"text": rng.integers(400, size=1200).astype(str), "number": rng.integers(400, size=1200)})

    assert failing(sa.evaluate(codes(0), codes(1), columns={"text": "category", "number": "code"})) == {}
