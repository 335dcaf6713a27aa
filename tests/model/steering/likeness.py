"""Whether two samples of the homes come from one distribution."""

from scipy import stats

RISK = 1e-4  # of each two-sample test. Seeds are fixed, so this only sets how small a bias shows


def unlike(first, second, columns=("lon", "lat", "ground", "loft", "price", "garden")):
    """The columns in which two samples differ by more than chance."""
    filled = ((first[name].fillna(-1), second[name].fillna(-1)) for name in columns)
    return [name for name, pair in zip(columns, filled, strict=True) if stats.ks_2samp(*pair).pvalue < RISK]
