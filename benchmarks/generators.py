"""The peers' generators. This file is a script for each peer's own interpreter, so it imports nothing of the project.

python generators.py NAME JOBS.json
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

Draw = Callable[[int], pd.DataFrame]
PROBE_ROWS = 5000


def fit_sdv(real: pd.DataFrame, labels: list[str]) -> Draw:
    from sdv.metadata import Metadata
    from sdv.single_table import GaussianCopulaSynthesizer

    # The types are stated because SDV would otherwise invent coordinates, as it does names.
    types = {name: {"sdtype": "categorical" if name in labels else "numerical"} for name in real}
    synthesizer = GaussianCopulaSynthesizer(Metadata.load_from_dict({"tables": {"real": {"columns": types}}}))
    synthesizer.fit({"real": real})
    return lambda rows: synthesizer.sample(rows)["real"]


def fit_cart(real: pd.DataFrame, labels: list[str]) -> Draw:
    from synthpop import Synthesiser

    synthesiser = Synthesiser(random_seed=0, column_order=list(real))
    synthesiser.fit(real)
    return synthesiser.generate


def fit_recipe(real: pd.DataFrame, labels: list[str]) -> Draw:
    """The textbook Gaussian copula: 2 sin(πρ/6), clipped eigenvalues, Cholesky, then each column's own quantiles."""
    from scipy.stats import norm

    numbers, levels = real.copy(), {}
    for name in labels:
        numbers[name], levels[name] = pd.factorize(real[name])
    latent = 2 * np.sin(np.pi / 6 * np.nan_to_num(numbers.corr(method="spearman").to_numpy()))
    spectrum, basis = np.linalg.eigh(latent)
    covariance = basis @ np.diag(np.maximum(spectrum, 1e-6)) @ basis.T
    spread = np.sqrt(np.diag(covariance))
    lower = np.linalg.cholesky(covariance / spread / spread[:, None])
    observed = {name: np.sort(numbers[name].dropna().to_numpy(float)) for name in real}
    rng = np.random.default_rng(0)

    def draw(rows: int) -> pd.DataFrame:
        uniforms = norm.cdf(lower @ rng.standard_normal((len(lower), rows)))
        columns = {name: np.quantile(observed[name], u) for name, u in zip(observed, uniforms, strict=True)}
        for name in labels:
            columns[name] = pd.Categorical.from_codes(np.rint(columns[name]).astype(int), levels[name])
        return pd.DataFrame(columns)

    return draw


GENERATORS = {"SDV": fit_sdv, "CART": fit_cart, "Recipe": fit_recipe}


def read(path: Path | str, labels: list[str]) -> pd.DataFrame:
    """Tables travel as CSV, which every peer's pandas reads."""
    return pd.read_csv(path, dtype=dict.fromkeys(labels, str), keep_default_na=False, na_values=[""])


def work(name: str, job: dict[str, Any]) -> dict[str, float]:
    """Fit and draw. A job with `patience` is timed on no more rows than the generator draws in that many seconds."""
    real, rows = read(job["source"], job["labels"]), job["rows"]
    start = time.perf_counter()
    draw = GENERATORS[name](real, job["labels"])
    fitted = time.perf_counter()
    if job["patience"]:
        draw(PROBE_ROWS)
        affordable = PROBE_ROWS * job["patience"] / (time.perf_counter() - fitted)
        rows = min(rows, max(int(round(affordable, -3)), PROBE_ROWS))
    probed = time.perf_counter()
    drawn = draw(rows)
    seconds = time.perf_counter() - probed
    if job["sample"]:
        drawn.to_csv(job["sample"], index=False)
    return {"fit_seconds": fitted - start, "rows": len(drawn), "seconds": seconds}


def main(name: str, path: Path) -> None:
    jobs = json.loads(path.read_text())
    numbers = pd.DataFrame(np.random.default_rng(0).random((100, 2)), columns=["a", "b"])
    GENERATORS[name](numbers, [])(10)  # so that no timing includes the imports
    path.write_text(json.dumps([work(name, job) for job in jobs]))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
