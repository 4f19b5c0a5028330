"""Fuzzing a pass: a plan that is made without running anything, and its campaign in workers."""

from kernelsight.fuzz.campaigns.campaign import run_campaign
from kernelsight.fuzz.campaigns.plan import FuzzOptions, FuzzPlan, make_plan
from kernelsight.fuzz.campaigns.report import FuzzFinding, FuzzProgress, FuzzReport

__all__ = [
    "FuzzFinding",
    "FuzzOptions",
    "FuzzPlan",
    "FuzzProgress",
    "FuzzReport",
    "make_plan",
    "run_campaign",
]
