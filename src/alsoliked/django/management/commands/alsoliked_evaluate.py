from typing import Any, get_args

from django.core.management.base import CommandError, CommandParser

from alsoliked.django.backends import get_backend
from alsoliked.django.management.base import StoreCommand
from alsoliked.evaluation.plan import TaskName


class Command(StoreCommand):
    help = "How good the recommendations are on your data, beside the best plain list."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--task", choices=get_args(TaskName), default="recommend")
        parser.add_argument("-n", type=int, default=10, help="The length of the lists judged.")
        parser.add_argument("--split", choices=["time", "latest", "random"])
        parser.add_argument("--holdout", type=float, help="The share held out. By default 0.2.")
        parser.add_argument("--folds", type=int, help="Hold out each of so many parts in turn.")
        parser.add_argument("--seed", type=int, default=0, help="Chooses the random split.")
        parser.add_argument("--model", help="Try this model in place of the store's own.")
        parser.add_argument("--report", metavar="FILE.html", help="Write a page with plots.")

    def handle_store(self, **options: Any) -> None:
        from alsoliked.evaluation.evaluating import evaluate

        names = ("task", "n", "split", "holdout", "folds", "seed", "model", "report")
        plan, backend = {name: options[name] for name in names}, get_backend()
        if not backend.use(lambda store: store.status()).events:
            raise CommandError("There are no events yet. Record some, or run alsoliked_import.")
        self.stdout.write(str(backend.use(lambda store: evaluate(store, **plan))))
