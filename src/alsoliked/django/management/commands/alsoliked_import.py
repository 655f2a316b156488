from typing import Any

from django.apps import apps
from django.core.exceptions import FieldError, ValidationError
from django.core.management.base import CommandError, CommandParser

from alsoliked.django.backends import get_store
from alsoliked.django.importing import EventSource
from alsoliked.django.management.base import StoreCommand

TRUTHS = {"true": True, "false": False}


class Command(StoreCommand):
    help = (
        "Import events from one of your models, such as an order line. A FIELD may follow "
        "relations, as order__customer does. Rows that were imported before count once."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("model", metavar="app.Model")
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument("--type", help="What each row is: purchase, like, view, play, ...")
        what.add_argument("--rating", metavar="FIELD", help="Each row is a rating, in this field.")
        for name, text in {
            "user": "By default the model's one foreign key to a user.",
            "item": "By default its one foreign key to a registered model.",
            "value": "An amount, such as a quantity.",
            "time": "When it happened.",
            "basket": "The order, for what is bought together. A row with one needs no user.",
        }.items():
            parser.add_argument(f"--{name}", metavar="FIELD", help=text)
        parser.add_argument(
            "--filter",
            action="append",
            default=[],
            metavar="LOOKUP=VALUE",
            help="Only such rows, as in order__status=paid. May be repeated.",
        )
        parser.add_argument(
            "--force", action="store_true", help="Add rows that were refused as imported before."
        )

    def handle_store(self, **options: Any) -> None:
        if options["rating"] and options["value"]:
            raise CommandError("A rating has no amount. Leave out --value.")
        source = EventSource(
            _queryset(options["model"], options["filter"]),
            "rating" if options["rating"] else options["type"],
            user=options["user"],
            item=options["item"],
            value=options["rating"] or options["value"],
            time=options["time"],
            basket=options["basket"],
        )
        frame, skipped = source.read()
        added, repeated, forgotten = 0, 0, 0
        if len(frame):
            how: dict[str, Any] = {"id_column": "id"} if "id" in frame else {}
            added, repeated, forgotten, _ = get_store().import_events(
                frame, force=options["force"], **how
            )
        notes = {
            "Already there": repeated,
            "Of forgotten users": forgotten,
            "With no user, item or rating": skipped,
        }
        rest = "".join(f" {what}: {count:,}." for what, count in notes.items() if count)
        if options["verbosity"]:
            self.stdout.write(f"Events imported: {added:,}.{rest}")


def _filtered(queryset: Any, lookup: str, value: Any) -> Any:
    try:
        return queryset.filter(**{lookup: value})
    except ValidationError:
        # A boolean field takes "True", but not "true".
        return queryset.filter(**{lookup: TRUTHS.get(str(value).lower(), value)})


def _queryset(label: str, filters: list[str]) -> Any:
    try:
        queryset = apps.get_model(label)._default_manager.all()
    except (LookupError, ValueError):
        raise CommandError(f'"{label}" is not an installed model. Write it as app.Model.') from None
    for condition in filters:
        lookup, equals, text = condition.partition("=")
        if not equals:
            raise CommandError(f'--filter takes LOOKUP=VALUE, not "{condition}".')
        value: Any = text.split(",") if lookup.endswith(("__in", "__range")) else text
        if lookup.endswith("__isnull"):
            value = TRUTHS.get(text.lower(), text)
        try:
            queryset = _filtered(queryset, lookup, value)
            str(queryset.query)  # Some values are checked only when the query is compiled.
        except (FieldError, ValidationError, ValueError, TypeError) as error:
            problem = " ".join(error.messages) if isinstance(error, ValidationError) else error
            raise CommandError(f"--filter {condition}: {problem}") from None
    return queryset
