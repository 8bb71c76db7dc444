"""The options that selection and networks share."""

from dataclasses import dataclass
from typing import Any

from ordhinge._backend import thread_count
from ordhinge._cuda_backend import device_number, open_device
from ordhinge._inputs.options import check_choice, check_count, check_share
from ordhinge.knockoffs import cluster

RULES = ("fdr", "changepoint", "gaps")
MAX_DRAWS = 10_000


def is_published(rule: str) -> bool:
    return rule != RULES[0]


def describe_cut(rule: str, fdr: float | None) -> str:
    if is_published(rule):
        return f"by the {rule} rule, which has no error control"
    return f"at a false discovery rate of {fdr:g}"


@dataclass(frozen=True)
class Settings:
    rule: str
    fdr: float
    n_draws: int
    max_entries: int | None
    n_jobs: int | None
    device: str
    progress: bool | None

    def __post_init__(self) -> None:
        check_choice(self.rule, "rule", RULES)
        check_share(self.fdr, "fdr")
        if check_count(self.n_draws, "n_draws") > MAX_DRAWS:
            raise ValueError(f"n_draws is {self.n_draws:,}, over the limit of {MAX_DRAWS:,}.")
        if self.max_entries is not None:
            check_count(self.max_entries, "max_entries")
        thread_count(self.n_jobs)
        # On a cluster it is the workers that need the GPU.
        if device_number(self.device) is not None and not cluster.active_backend():
            open_device(self.device)

    @property
    def threads(self) -> int:
        return thread_count(self.n_jobs)

    def allowed_groups(self, groups: Any) -> Any:
        """The caller's `groups`; or False, for independent rows, under a published rule."""
        if not is_published(self.rule):
            return groups
        if groups is not None and groups is not False:
            raise ValueError(
                f"groups needs rule='fdr': the published rule {self.rule!r} treats every row as "
                "independent."
            )
        return False
