"""ALSOLIKED["OPTIONS"]: the model and weights, which the store is made to match."""

from typing import TYPE_CHECKING, Any

from alsoliked.django.conf import Conf, SettingsError
from alsoliked.errors import InputError

if TYPE_CHECKING:
    from alsoliked.live.store import Store
    from alsoliked.models.configuration import Settings


def wanted_settings(conf: Conf) -> "Settings | None":
    """None where no options are given, so that a check need not load the engine."""
    if conf.options is None:
        return None
    from alsoliked.live.settings import StoredSettings, split_options

    try:
        options = {str(name): value for name, value in conf.options.items()}
        kept = split_options(None, options)[0]
        if unkept := options.keys() - kept.keys() - {"threads", "model"}:
            raise InputError(f'"{min(unkept)}" is for reading files.')
        return StoredSettings().with_options(kept).resolved
    except InputError as error:
        raise SettingsError(f'ALSOLIKED["OPTIONS"]: {error}', "E004") from None


def option_changes(store: "Store", conf: Conf) -> list[dict[str, Any]]:
    """The calls of `configure` that would make the store match. What is left out is a default."""
    from alsoliked.models.configuration import settings_from

    wanted, held = wanted_settings(conf) or settings_from(), store.settings
    # Unless it is given, the scale is whatever the first ratings made it.
    unmanaged = {"threads"} if (conf.options or {}).get("scale") else {"threads", "scale"}
    changes: dict[str, Any] = {
        name: getattr(wanted.rules, name)
        for name in wanted.rules.__struct_fields__
        if name not in unmanaged and getattr(wanted.rules, name) != getattr(held.rules, name)
    }
    if wanted.model != held.model:
        changes["model"] = wanted.model
    # Weights are otherwise added to those that were there.
    dropped = (held.rules.weights or {}).keys() - (wanted.rules.weights or {}).keys()
    return [{"weights": None}, changes] if dropped else [changes] if changes else []


def apply_options(store: "Store", conf: Conf) -> bool:
    """Returns whether the store had to change."""
    steps = option_changes(store, conf)
    for changes in steps:
        store.configure(**changes)
    return bool(steps)
