"""The HTTP service and its page: a thin layer over a recommender or a store."""

from alsoliked.errors import import_extra

for _module in ("jwt", "prometheus_client"):
    import_extra(_module, "server")

from alsoliked.server.app import create_app  # noqa: E402
from alsoliked.server.tokens import sign_token, verify_token  # noqa: E402

__all__ = ["create_app", "sign_token", "verify_token"]
