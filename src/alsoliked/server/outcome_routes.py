"""Shelves' reports, and their experiments."""

from typing import Annotated, Any, TypedDict

from msgspec import Meta

from alsoliked.live.outcomes.results import Report
from alsoliked.live.outcomes.settings import ReportSettings
from alsoliked.live.store import Store
from alsoliked.server.operations import Operations
from alsoliked.server.requests import Name, Request
from alsoliked.server.store_routes import Changed

OUTCOME_ROUTES = Operations()
_EXAMPLE = {"shelf": "home", "variants": {"control": {}, "varied": {"diversity": 0.3}}}


class OfShelfName(Request, kw_only=True):
    shelf: Annotated[Name, Meta(description="The shelf's name.")]


class Period(OfShelfName, kw_only=True):
    days: Annotated[int, Meta(ge=1, le=100_000, description="Only the last so many.")] | None = None


class NewExperiment(OfShelfName, kw_only=True):
    variants: Annotated[
        dict[str, dict[str, Any] | None],
        Meta(description="By name, the settings that differ from the shelf's; null for no list."),
    ]
    shares: Annotated[dict[str, float] | None, Meta(description="By default equal.")] = None
    goal: Annotated[Name, Meta(description="The type of event that converts.")] = "purchase"


class Stop(OfShelfName, kw_only=True):
    adopt: Annotated[
        Name | bool, Meta(description="The variant to make the shelf, or true for the winner.")
    ] = False


class Stopped(TypedDict):
    adopted: str | None


class Reporting(Request, kw_only=True):
    credit_days: Annotated[float | None, Meta(description="How long a click earns credit.")] = None
    keep_days: Annotated[int | None, Meta(description="How long detail is kept.")] = None


@OUTCOME_ROUTES.on("GET", "/v1/report", pool="report")
def report(store: Store, request: Period) -> Report:
    """What a shelf showed and earned, and how its experiment stands."""
    return store.report(request.shelf, days=request.days)


@OUTCOME_ROUTES.on("PUT", "/v1/report-settings", pool="write")
def configure_reports(store: Store, request: Reporting) -> ReportSettings:
    """Change the settings that are given, and get both."""
    return store.configure_reports(credit_days=request.credit_days, keep_days=request.keep_days)


@OUTCOME_ROUTES.on("POST", "/v1/experiment", pool="write", example=_EXAMPLE)
def experiment(store: Store, request: NewExperiment) -> Changed:
    """Split people among variants of a shelf."""
    how: Any = {"shares": request.shares, "goal": request.goal}
    return {"changed": int(store.experiment(request.shelf, request.variants, **how))}


@OUTCOME_ROUTES.on("POST", "/v1/stop-experiment", pool="report")
def stop_experiment(store: Store, request: Stop) -> Stopped:
    """Give everyone the shelf again, or make a variant the shelf."""
    return {"adopted": store.stop_experiment(request.shelf, adopt=request.adopt)}
