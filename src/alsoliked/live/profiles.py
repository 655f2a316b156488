"""People's fields, as lists read them from a store."""

from collections.abc import Mapping

from alsoliked.data.fields import Fields
from alsoliked.data.ids import Id, clean_id
from alsoliked.live.db import people
from alsoliked.live.db.database import Database
from alsoliked.live.db.session import Session
from alsoliked.models.dataset import Dataset
from alsoliked.ranking.segments import Profiles, Segments


class StoredProfiles(Profiles):
    """A person's own count at once. Everyone's are read once for each table."""

    def __init__(self, database: Database) -> None:
        super().__init__()
        self._database = database

    def everyone(self) -> Mapping[str, Fields]:
        return self._database.use(people.all_fields)

    def prepare(self, session: Session, new: Dataset, old: Dataset) -> None:
        if (used := self._segments.get(old)) is not None:
            segments = self._segments[new] = Segments(new.preferences, people.all_fields(session))
            segments.prepare_as(used)

    def of(self, user: Id) -> Fields:
        name = clean_id(user)
        found = self._database.use(lambda on: people.fields_of(on, [people.key_of(on, name)]))
        return next(iter(found.values()), {})
