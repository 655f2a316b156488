"""The store's own tables are not models."""

from django.db import models


class QueuedWrite(models.Model):
    """A write that the project has committed and the store has yet to take."""

    id = models.BigAutoField(primary_key=True)
    write = models.TextField()

    class Meta:
        db_table = "alsoliked_outbox"
        default_permissions = ()
