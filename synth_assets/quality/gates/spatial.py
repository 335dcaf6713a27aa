"""The `spatial` gate: points lie where the source's do, and carry what the source's carry there."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from synth_assets.quality.comparison import Comparison
from synth_assets.quality.departures import Departures, each, of_columns
from synth_assets.quality.gates.conditional import mean_gaps
from synth_assets.quality.samples import MIN_ROWS, Sample
from synth_assets.quality.statistics.means import members_by_level
from synth_assets.quality.statistics.noise import deviates, pooled, share_noise
from synth_assets.quality.statistics.ripley import pair_shares
from synth_assets.quality.statistics.variation import binned, joint_shares, level_shares, total_variation
from synth_assets.quality.statistics.zones import zones
from synth_assets.space.moran import morans_i_with_variance, nearest_neighbours

TOLERANCE = 0.1
LOCAL_MEAN_FACTOR = 2  # a zone's mean, in standard deviations: a zone is a far smaller slice than half a table
OFF_MAP_FACTOR = 0.5
ON_MAP = 0.99  # a point is off the map if it is further from a real site than this share of the sites are from the next
FOLDS = 10  # of the units, each held out in turn

ZONE_SITES = 40  # the fewest real sites in a zone: a few of the model's cells, below which it promises nothing
DENSITY_DEPTH, MEAN_DEPTH, LABEL_DEPTH = 6, 4, 3  # at most 64, 16 and 8 zones
PAIR_SHARES = (0.003, 0.01, 0.03, 0.1, 0.3)  # of the pairs of real sites, that Ripley's radii hold
PAIRED_POINTS = 2000

PATTERN_ADVICE = "Use `method: chain`, and add under `covariates` what drives the column from place to place."
PLACEMENT_ADVICE = "Check `location` and its CRS. A lower `privacy.min_group` gives finer cells, and `within` a border."


def measure(both: Comparison, risk: float, tolerance: float = TOLERANCE) -> list[Departures]:
    both = both.located()
    sites = distinct_sites(both.real)
    if min(len(sites), len(both.synthetic)) < MIN_ROWS or not both.is_possible:
        return []
    risk /= 6
    depth = int(np.clip(np.log2(len(sites) / ZONE_SITES), 1, DENSITY_DEPTH))
    real, synthetic = zones(both.real.points, both.synthetic.points, depth)

    def coarser(most: int) -> tuple[np.ndarray, np.ndarray]:
        return real >> max(depth - most, 0), synthetic >> max(depth - most, 0)

    patterns = [
        _moran(both, risk, tolerance),
        _local_means(both, coarser(MEAN_DEPTH), risk, LOCAL_MEAN_FACTOR * tolerance),
        _local_labels(both, coarser(LABEL_DEPTH), risk, tolerance),
    ]
    if both.config.at:  # the points are the user's own
        return patterns
    return [
        *patterns,
        _density(both, (real, synthetic), risk, tolerance),
        _ripley(both, sites, risk, tolerance),
        _off_map(both, sites, risk, OFF_MAP_FACTOR * tolerance),
    ]


def distinct_sites(sample: Sample) -> np.ndarray:
    """In the sample's own random order."""
    return sample.points[np.sort(np.unique(sample.points, axis=0, return_index=True)[1])]


def radii(sites: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
    """Distances within which these shares of the pairs of sites lie, to two digits so that none is a real one."""
    return np.array([float(f"{r:.2g}") for r in np.quantile(pdist(sites[: PAIRED_POINTS // 2]), shares)])


def one_per_site(both: Comparison) -> tuple[Sample, Sample]:
    """Samples of equal size, since what is near depends on density. A site's own rows are not its neighbours."""
    real, synthetic = both.real, both.synthetic
    if both.layout.schema.site:
        real, synthetic = (s.take(np.sort(np.unique(s.units, return_index=True)[1])) for s in (real, synthetic))
    return real.head(len(synthetic)), synthetic.head(len(real))


def _moran(both: Comparison, risk: float, tolerance: float) -> Departures:
    samples = one_per_site(both)
    (real, a), (synthetic, b) = (morans_i_with_variance(s.values, nearest_neighbours(s.points)) for s in samples)
    compared = replace(both, real=samples[0]).related
    error = np.sqrt(a * samples[0].design_effects + b * samples[1].design_effects)
    return Departures(
        "moran",
        "Gap in Moran's I",
        np.where(compared, np.abs(real - synthetic), np.nan),
        tolerance,
        deviates(each(risk, compared)) * error,
        PATTERN_ADVICE,
        of_columns(both.layout.measures),
        real,
        synthetic,
    )


def _local_means(both: Comparison, zone: tuple[np.ndarray, np.ndarray], risk: float, tolerance: float) -> Departures:
    names = both.layout.measures
    return replace(
        mean_gaps(both, [[members_by_level(z[:, None], [2**MEAN_DEPTH])] for z in zone], both.related, risk, tolerance),
        measure="local_mean",
        title="Gap in a zone's mean, in standard deviations",
        advice=PATTERN_ADVICE,
        subject=lambda number, j: ((names[j],), f"{names[j]} in zone {number + 1}"),
    )


def _local_labels(both: Comparison, zone: tuple[np.ndarray, np.ndarray], risk: float, tolerance: float) -> Departures:
    samples = both.real, both.synthetic
    labels = binned(both.real.labels, both.synthetic.labels)
    real, synthetic = (joint_shares(z, codes) for z, codes in zip(zone, labels, strict=True))
    n, m = (
        np.minimum(rows, s.independent_rows(z[:, None]))
        for s, z, rows in zip(samples, zone, both.label_rows, strict=True)
    )
    distances, noise = total_variation(real, synthetic, n, m, each(risk, n))
    noise += both.layout.borderline
    title = "Total variation of levels by zone"
    return Departures(
        "local_labels", title, distances, tolerance, noise, PATTERN_ADVICE, of_columns(both.layout.labels)
    )


def _density(both: Comparison, zone: tuple[np.ndarray, np.ndarray], risk: float, tolerance: float) -> Departures:
    n, m = (s.independent_rows(z[:, None]) for s, z in zip((both.real, both.synthetic), zone, strict=True))
    real, synthetic = (level_shares(z, 2**DENSITY_DEPTH) for z in zone)
    distance, noise = total_variation(real, synthetic, n, m, risk)
    return Departures("density", "Total variation of points by zone", distance, tolerance, noise, PLACEMENT_ADVICE)


def _ripley(both: Comparison, sites: np.ndarray, risk: float, tolerance: float) -> Departures:
    """Compared as Besag's L, the square root of K: the gap is then a relative error in distance."""
    samples = [sample.head(PAIRED_POINTS) for sample in one_per_site(both)]
    reach = radii(sites, PAIR_SHARES)
    (real, a), (synthetic, b) = (pair_shares(sample.points, reach) for sample in samples)
    effects = [len(sample) / sample.independent_rows(sample.points, ordered=True).min() for sample in samples]
    compared = (np.multiply(PAIR_SHARES, len(sites)) >= ZONE_SITES) & (real > 0)
    level = np.where(compared, (real + synthetic) / 2, np.nan)
    unit = "units" if samples[0].points.shape[1] == 2 else "m"
    return Departures(
        "ripley",
        "Relative gap in Ripley's L",
        np.abs(np.sqrt(synthetic) - np.sqrt(real)) / np.sqrt(level),
        tolerance,
        deviates(each(risk, compared)) * np.sqrt(a * effects[0] + b * effects[1]) / (2 * level),
        PLACEMENT_ADVICE,
        lambda j: ((), f"the share of pairs within {reach[j]:,.10g} {unit}"),
        real,
        synthetic,
    )


def _off_map(both: Comparison, sites: np.ndarray, risk: float, tolerance: float) -> Departures:
    tree = KDTree(sites)
    reach = np.quantile(tree.query(sites, [2])[0], ON_MAP)
    if both.real.crowding > 1:  # one unit's points, such as a storm's track, lie nearer each other than a new unit's do
        points, fold = both.real.points, both.real.units % FOLDS
        gaps = [KDTree(points[fold != k]).query(points[fold == k])[0] for k in range(FOLDS)]
        reach = max(reach, np.quantile(np.concatenate(gaps), ON_MAP))
    off = tree.query(both.synthetic.points, distance_upper_bound=2 * reach)[0] > reach * (1 + 1e-9)
    n, m = min(len(sites), len(both.real) / both.real.crowding), both.synthetic.independent_rows(off[:, None])
    return Departures(
        "off_map",
        "Excess share of points off the map",
        max(off.mean() - (1 - ON_MAP), 0),
        tolerance,
        share_noise(pooled(1 - ON_MAP, off.mean(), n, m), n, m, 2 * risk),
        PLACEMENT_ADVICE,
        real=1 - ON_MAP,
        synthetic=off.mean(),
    )
