"""From ids in order to model instances, with the queryset's filter applied before the cut."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeAlias, TypeVar

from django.db.models import Manager, Model, QuerySet

from alsoliked.django import compat
from alsoliked.django.conf import conf
from alsoliked.django.fetching import fetch, is_plain
from alsoliked.django.registry import Registration, concrete
from alsoliked.errors import InputError

Instance = TypeVar("Instance", bound=Model)
Among: TypeAlias = "type[Instance] | QuerySet[Instance] | Manager[Instance]"
Best = Callable[[int], list[str]]
"""The first so many ids of a ranking."""
BestOf = Callable[[int, list[str]], list[str]]
"""The same, among only these ids."""
Narrowed = Callable[[int, list[str] | None, Sequence[str]], list[str]]
"""The same, among only these ids if any are given, and without those."""
First = Callable[[int | None], list[str]]
"""The first so many ids of a list; or, always for None, the whole of it."""

# A filter is first tried on the list's length, half as many again, and this many more.
SPARE_CANDIDATES = 5
# A filter that passes fewer than one in this many of them may have few rows in all.
NARROW = 10
# Testing a candidate costs about as much as listing this many of the keys that pass.
KEYS_PER_CANDIDATE = 4
# How much further to read a list in which too few ids were of the right model.
DEEPER = 8
# Below SQLite's limit on parameters.
KEYS_PER_QUERY = 10_000


class Candidates(Generic[Instance]):
    """The objects that a list may hold."""

    def __init__(self, among: "Among[Instance]", registration: Registration | None = None) -> None:
        source: Any = among
        if isinstance(source, type) and issubclass(source, Model) and not source._meta.abstract:
            source = source._default_manager
        self._is_plain = isinstance(source, Manager) and is_plain(source)
        self._source: Any = source if self._is_plain else _queryset(source)
        self.registration = registration = registration or conf().registry.of(self._source.model)
        is_child = concrete(self._source.model) is not concrete(registration.model)
        self.is_filtered = is_child or (not self._is_plain and compat.is_filtered(self._source))
        self._is_plain &= not is_child

    @staticmethod
    def of_users(among: "Among[Any] | None") -> "Candidates[Any]":
        users = conf().users
        candidates = Candidates(users.model if among is None else among, users)
        if not issubclass(model := candidates._source.model, users.model):
            wanted, given = users.model._meta.label, model._meta.label
            raise InputError(f"Give a queryset of {wanted}, not {given}.")
        return candidates

    def page(
        self, best: Best, offset: int, stop: int, best_of: BestOf | None = None
    ) -> dict[str, Instance]:
        """In one query if most rows pass and there is no offset."""
        # With no filter, a row is missing only if it went without a signal, as by raw SQL.
        depth = stop + stop // 2 + SPARE_CANDIDATES if self.is_filtered else stop
        tried = best(depth)
        objects = {} if offset else self.load(tried)
        keys = self.present(tried) if offset else list(objects)
        while len(keys) < stop and len(tried) == depth:
            is_narrow = len(keys) * NARROW < depth
            depth = _enough_for(stop, len(keys), depth)
            if is_narrow and best_of and (passing := self._passing(depth)) is not None:
                keys = best_of(stop, passing)
                break
            keys = self.present(tried := best(depth))
        return self._completed(objects, keys[offset:stop])

    def page_under_rules(self, best: Narrowed, offset: int, stop: int) -> dict[str, Instance]:
        """For a ranking in which one object can take another's place, as a variant does.

        So those that fail the filter are not just passed over: it is made again without them.
        """
        depth, dropped = stop + stop // 2 + SPARE_CANDIDATES, list[str]()
        keys = best(depth, None, dropped)
        objects = {} if offset else self.load(keys)
        passed = set(self.present(keys) if offset else objects)
        while not passed.issuperset(keys[:stop]):
            dropped += (failed := [key for key in keys if key not in passed])
            if 2 * len(dropped) > len(keys):
                passing = self._passing(_enough_for(stop, len(keys) - len(failed), depth))
                if passing is not None:
                    return self._completed(objects, best(stop, passing, ())[offset:stop])
                depth *= 2
            if not passed.issuperset((keys := best(depth, None, dropped))[:stop]):
                passed.update(self.present([key for key in keys if key not in passed]))
        return self._completed(objects, keys[offset:stop])

    def _completed(self, objects: dict[str, Instance], keys: list[str]) -> dict[str, Instance]:
        """Those of these keys, of which some may be loaded already."""
        if missing := [key for key in keys if key not in objects]:
            objects |= self.load(missing)
        return {key: objects[key] for key in keys if key in objects}

    def _passing(self, depth: int) -> list[str] | None:
        """Every key that passes; None if there are so many that testing `depth` is less work."""
        limit = depth * KEYS_PER_CANDIDATE
        pks = self._pks(self._source.order_by()[:limit])
        return list(map(self.registration.key_of, pks)) if len(pks) < limit else None

    def page_of(self, first: First, offset: int, n: int | None) -> list[Instance]:
        """From a list in an order of its own, which may hold other models too."""
        check_page(offset, 1 if n is None else n)

        def own(keys: list[str]) -> list[str]:
            return [key for key in keys if key.startswith(self.registration.prefix)]

        def best(length: int) -> list[str]:
            depth = length
            while len(kept := own(keys := first(depth))) < length and len(keys) == depth:
                depth *= DEEPER
            return kept[:length]

        if n is None:
            return list(self.load(own(first(None))).values())[offset:]
        return list(self.page(best, offset, offset + n).values())

    def load(self, keys: list[str]) -> dict[str, Instance]:
        """Those that there are, in order."""
        key_of, attname = self.registration.key_of, self.registration.attname
        objects = fetch(self._source, self.registration.pks(keys)) if self._is_plain else None
        if objects is None:
            objects = [one for part in self._parts(keys) for one in part]
        found = {key_of(getattr(one, attname)): one for one in objects}
        return {key: found[key] for key in keys if key in found}

    def present(self, keys: list[str]) -> list[str]:
        """Those that have a row, in order."""
        found = {
            self.registration.key_of(pk) for part in self._parts(keys) for pk in self._pks(part)
        }
        return [key for key in keys if key in found]

    def _pks(self, queryset: "QuerySet[Instance]") -> list[Any]:
        return list(
            queryset.prefetch_related(None).values_list(self.registration.attname, flat=True)
        )

    def _parts(self, keys: list[str]) -> Iterable["QuerySet[Instance]"]:
        pks, lookup = self.registration.pks(keys), f"{self.registration.attname}__in"
        for start in range(0, len(pks), KEYS_PER_QUERY):
            yield self._source.filter(**{lookup: pks[start : start + KEYS_PER_QUERY]}).order_by()


def _enough_for(wanted: int, passed: int, tried: int) -> int:
    """Twice what the share that passed would need. With none, half a row stands in."""
    return 4 * wanted * tried // max(1, 2 * passed)


def check_page(offset: int, n: int) -> None:
    if not (type(offset) is type(n) is int and offset >= 0 and n > 0):
        from alsoliked.ranking.stages.request import at_least

        at_least(0, offset, "offset")
        at_least(1, n, "n")


def _queryset(among: Any) -> "QuerySet[Any]":
    if not isinstance(among, QuerySet | Manager):
        raise InputError(
            f"Give a model or a queryset, such as Book or Book.objects.filter(...), "
            f"not {'an instance of ' * (not isinstance(among, type))}{_name(among)}."
        )
    queryset: QuerySet[Any] = among.all() if isinstance(among, Manager) else among
    if not compat.can_be_filtered(queryset):
        raise InputError(
            "A queryset that is sliced, combined or distinct by field cannot be filtered further. "
            'Use n= for the length, or pass Model.objects.filter(pk__in=queryset.values("pk")).'
        )
    if not compat.yields_instances(queryset):
        raise InputError("A list holds model instances. Leave out values() or values_list().")
    return queryset


def _name(value: object) -> str:
    return (value if isinstance(value, type) else type(value)).__name__


def load_mixed(keys: list[str]) -> dict[str, Model]:
    """Objects of any model, in order, at one query for each model among them."""
    found: dict[str, Model] = {}
    for registration in conf().registry:
        own = [key for key in keys if key.startswith(registration.prefix)]
        found |= Candidates(registration.model).load(own)
    return {key: found[key] for key in keys if key in found}


def page_of_mixed(keys: list[str], offset: int, n: int | None) -> list[Model]:
    """Only as many are loaded as the page needs, unless some of those are gone or hidden."""
    check_page(offset, 1 if n is None else n)
    stop = len(keys) if n is None else offset + n
    objects = load_mixed(keys[:stop])
    if len(objects) < stop:
        objects |= load_mixed(keys[stop:])
    return list(objects.values())[offset:stop]
