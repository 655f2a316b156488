"""A weighted sum of item similarities, as one table whose explanations name each input."""

from collections.abc import Iterator

import numpy as np

from alsoliked.data.histories import Histories
from alsoliked.data.lazy import lazy
from alsoliked.data.preferences import Preferences
from alsoliked.errors import InputError, suggestion
from alsoliked.kernels.arrays import CSR, Array
from alsoliked.kernels.lists import Lists
from alsoliked.kernels.sparse import transposed
from alsoliked.models.dataset import Dataset
from alsoliked.models.item_table import ItemTable
from alsoliked.models.knn.settings import Blend, Input
from alsoliked.models.knn.sums import ByContent, Sum
from alsoliked.models.scorer import Contributions
from alsoliked.models.settings import neighbour_count
from alsoliked.models.similarity import Similarity
from alsoliked.notices import notice

# Enough to order items that few people share, without swamping what many people do.
CONTENT_WEIGHT = 0.2


class Blending:
    """A blend's inputs over a data set. Making one reads the events; the rest can wait."""

    def __init__(self, model: Blend, data: Dataset, source: str) -> None:
        self._model, self._data, self._source = model, data, source
        content = () if data.terms is None else (Input(by="content", weight=CONTENT_WEIGHT),)
        self.inputs = model.inputs or (Input(), *content)
        self._vectors = [self._vectors_of(place, one) for place, one in enumerate(self.inputs)]

    def scorer(self) -> "BlendTable":
        neighbours = neighbour_count(self._model.neighbors)
        table = self._data.keep_csr("blend", lambda: self._sum().table(neighbours))
        return BlendTable(self._source, table, neighbours, self)

    @lazy
    def unpruned(self) -> Sum:
        return self._sum()

    def _sum(self) -> Sum:
        data, parts = self._data, []
        for one, vectors in zip(self.inputs, self._vectors, strict=True):
            comparison = one.comparison(self._model.shrink)
            measure, shrink = comparison.resolved_measure(), comparison.shrink
            if vectors is None:
                parts.append(data.given.between_items(measure, shrink))
                continue
            by_item, threads = transposed(vectors, len(data.items)), data.rules.threads
            if one.by == "content" and measure.name == "cosine" and measure.built_in and not shrink:
                parts.append(ByContent(by_item, vectors.height, threads))
            else:
                parts.append(
                    Similarity(by_item, vectors.height, measure, shrink, threads, turned=vectors)
                )
        return Sum([one.weight for one in self.inputs], parts)

    def _vectors_of(self, place: int, one: Input) -> CSR | None:
        """The items of each person, basket or term; None for the data set's own people."""
        if one.by == "user" and one.types is None:
            return None
        build = self._by_term if one.by == "content" else self._by_owner
        return self._data.keep_csr(f"input{place}", lambda: build(one))

    def _by_term(self, one: Input) -> CSR:
        if (terms := self._data.terms) is None:
            return self._lacking(
                f'The input "{one.label}" needs a catalogue with tags, categories or text. '
                "Pass catalog (--catalog FILE)."
            )
        return transposed(terms, int(terms.columns.max()) + 1)

    def _by_owner(self, one: Input) -> CSR:
        data, events = self._data, self._data.events
        assert events is not None
        if one.by == "basket" and events.basket is None:
            return self._lacking(
                f'The input "{one.label}" needs baskets. Name the order column with '
                "basket_column (--basket-column)."
            )
        if one.types is not None:
            known = [name for name in data.preferences.summary.types if name]
            for name in set(one.types) - set(known) if not data.quiet else ():
                hint = suggestion(name, known) if known else "The events have no types."
                notice(f'No event has the type "{name}", which an input names. {hint}')
            events = events.take(events.of_types(one.types))
        if one.by == "basket" or not len(events.users):
            events = events.by_basket()
        own = Dataset(Preferences.from_events(events, data.rules, quiet=True))
        measure = one.comparison(0).resolved_measure()
        return own.given.item_vectors(own.preferences.for_tables.histories, measure)

    def _lacking(self, message: str) -> CSR:
        if not self._data.quiet:
            raise InputError(message)
        return Lists.empty(0, 0).packed()


class BlendTable(ItemTable):
    def __init__(self, source: str, table: CSR, neighbours: int, blending: Blending) -> None:
        super().__init__(source, table, neighbours, lambda: blending.unpruned)
        self._blending = blending

    def explain(self, history: Histories, items: Array) -> list[list[Contributions]]:
        """Each of the table's reasons, divided among the inputs as its entry was."""
        whole = super().explain(history, items)
        if not any(whole):
            return whole
        seeds = np.unique(np.concatenate([parts[0].numbers for parts in whole if parts]))
        inputs = self._blending.inputs
        shares = self._blending.unpruned.shares(seeds, items).astype(float)

        def divided(parts: Contributions, place: int) -> Iterator[Contributions]:
            own = shares[:, seeds.searchsorted(parts.numbers), place]
            for one, scores in zip(inputs, own / own.sum(axis=0) * parts.scores, strict=True):
                if (telling := scores != 0).any():
                    yield Contributions("item", parts.numbers[telling], scores[telling], one.label)

        return [list(divided(parts[0], at)) if parts else [] for at, parts in enumerate(whole)]
