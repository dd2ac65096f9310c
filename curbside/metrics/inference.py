"""Old names, until the stress tests use `curbside.stats`."""

from curbside.metrics.paired import compare, pairs  # noqa: F401
from curbside.stats.comparisons import exact_mcnemar, kappa, sign_test  # noqa: F401
from curbside.stats.comparisons import kappa_band as band  # noqa: F401
from curbside.stats.intervals import Interval, cases_needed, difference_interval  # noqa: F401
from curbside.stats.intervals import mean_interval as interval  # noqa: F401
