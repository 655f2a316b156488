"""The score and the reason that each object of a list carries."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from django.db.models import Model
from django.utils.text import get_text_list
from django.utils.translation import gettext, ngettext

from alsoliked.django.querysets import load_mixed

if TYPE_CHECKING:
    from alsoliked.ranking.results import Reason, Result

MOST_CAUSES = 3
_COUNTED = ("popular", "trending", "top-rated", "history")
"""The sources whose scores no object of the person's is a cause of."""
Explain = Callable[[list[str]], "list[Result]"]
"""The results for just these ids, with their reasons."""


class _Why(NamedTuple):
    because: tuple[Model, ...]
    reason: str


class Recommendation:
    """Why an object is in a list. The first look at a reason loads those of the whole list."""

    __slots__ = ("_key", "_reasons", "fields", "is_fallback", "score", "source")

    def __init__(self, result: "Result", reasons: "Reasons", is_fallback: bool = False) -> None:
        self._key, self._reasons = str(result.id), reasons
        self.score = result.score
        self.source = result.source
        """What offered it: the model's name, `trending`, `popular` and so on."""
        self.fields = result.fields
        """Those of the catalogue that `fields=` named."""
        self.is_fallback = is_fallback
        """Whether it fills in for want of enough answers to a shelf's question."""

    @property
    def because(self) -> tuple[Model, ...]:
        """Up to three objects that did most for the score, strongest first."""
        return self._reasons.load()[self._key].because

    @property
    def reason(self) -> str:
        """A phrase for people, such as "Because of Dune and Emma"."""
        return self._reasons.load()[self._key].reason

    def __str__(self) -> str:
        return self.reason

    def __repr__(self) -> str:
        return f"<Recommendation {self.score:.4g} from {self.source}>"


class Reasons:
    """Those of one list. They cost more than the list does, so they wait to be asked for."""

    def __init__(
        self, results: "list[Result]", explain: Explain, of_people: bool, has_rules: bool = False
    ) -> None:
        self._has_rules = has_rules
        self._results, self._explain, self._of_people = results, explain, of_people
        self._loaded: dict[str, _Why] | None = None

    def load(self) -> dict[str, _Why]:
        if self._loaded is None:
            self._loaded = self._work_out()
        return self._loaded

    def __getstate__(self) -> dict[str, Any]:
        """A cached list takes its reasons with it, and leaves the engine behind."""
        return {"_loaded": self.load()}

    def _work_out(self) -> dict[str, _Why]:
        parts: dict[Any, Sequence[Reason]] = {}
        counted = () if self._has_rules else _COUNTED
        if keys := [str(one.id) for one in self._results if one.source not in counted]:
            parts = {result.id: result.because or () for result in self._explain(keys)}
        causes = {key: _strongest_items(reasons) for key, reasons in parts.items()}
        objects = load_mixed(list({key for keys in causes.values() for key in keys}))
        whys = {}
        for result in self._results:
            own = () if result.source == "history" else causes.get(result.id, ())
            because = tuple(objects[key] for key in own if key in objects)
            shares: defaultdict[str, float] = defaultdict(float)
            for reason in parts.get(result.id, ()):
                shares[reason.kind] += reason.score
            phrase = self._phrase(result, because, shares)
            if shares["boost"] > 0:
                phrase = gettext("Promoted. %s") % phrase
            whys[str(result.id)] = _Why(because, phrase)
        return whys

    def _phrase(
        self, result: "Result", because: tuple[Model, ...], shares: defaultdict[str, float]
    ) -> str:
        """`shares` are the parts of the score by the kind of reason."""
        if because:
            names = get_text_list([str(cause) for cause in because], gettext("and"))
            if shares["trending"] > shares["item"]:
                return gettext("Trending, and because of %s") % names
            form = gettext("In common: %s") if self._of_people else gettext("Because of %s")
            return form % names
        if result.source == "people-like-you":
            return gettext("Popular with people like you")
        if result.source == "trending" or shares["trending"] > 0:
            return gettext("Trending")
        if shares["bought"] or shares["due"]:
            return gettext("Due again") if shares["due"] else gettext("You have had this before")
        if result.source == "history":
            return gettext("From your history")
        if result.source == "popular":
            fans = round(result.score - shares["boost"])
            return ngettext("Popular with %d person", "Popular with %d people", fans) % fans
        if result.source == "pinned":
            return gettext("Featured")
        if result.source in ("unknown", "unscored"):
            return ""
        if result.source == "top-rated":
            return gettext("Top rated")
        # A model that works from neighbours has people for reasons, and they are not named.
        return gettext("Based on similar taste")


def _strongest_items(reasons: "Sequence[Reason]") -> list[str]:
    """A blend gives one item's part once for each of its inputs."""
    totals: dict[str, float] = {}
    for reason in reasons:
        if reason.kind == "item":
            totals[str(reason.id)] = totals.get(str(reason.id), 0.0) + reason.score
    helpful = [key for key, total in totals.items() if total > 0]
    return sorted(helpful, key=lambda key: -totals[key])[:MOST_CAUSES]
