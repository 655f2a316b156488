"""Taking people and objects out of the store."""

from typing import TYPE_CHECKING

from django.db import connections, transaction

from alsoliked.django.storage import InProject, storage

if TYPE_CHECKING:
    from alsoliked.live.store import Store


def remove(users: list[str], items: list[str], using: str | None = None) -> None:
    from alsoliked.live.events.checking import LONGEST_ID

    users, items = ([key for key in keys if len(key) <= LONGEST_ID] for keys in (users, items))

    def work(store: "Store") -> None:
        store.delete_items(items)
        if users:
            store.forget(users)

    def scrub() -> None:
        place.use(lambda store: store.scrub())

    place = storage()
    place.erase(work, using)
    connection = connections[place.conf.database]
    is_joined = isinstance(place, InProject) and connection.in_atomic_block
    if users and is_joined and connection.vendor == "sqlite":
        transaction.on_commit(scrub, connection.alias, robust=True)
