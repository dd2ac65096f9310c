"""What a reader's record allows it. The agents ask here, so that none of them has a policy of its own."""

from curbside.cases.evidence import Read
from curbside.config import Config


def is_validated(read: Read, config: Config) -> bool:
    return read.standing(config.min_auroc) == "passed"


def has_failed(read: Read, config: Config) -> bool:
    return read.standing(config.min_auroc) == "failed"


def is_allowed(read: Read, config: Config) -> bool:
    """The settings may give a voice to a reader that has failed, but never on an image that it declined."""
    return not has_failed(read, config) or (config.allow_failed_readers and not read.out_of_distribution)


def outranks(read: Read, other: Read, config: Config) -> bool:
    order = ["failed", "unmeasured", "passed"]
    return order.index(read.standing(config.min_auroc)) > order.index(other.standing(config.min_auroc))


def settles(read: Read | None, config: Config) -> bool:
    """Whether no further reader is needed."""
    return bool(read and read.probabilities and not has_failed(read, config))
