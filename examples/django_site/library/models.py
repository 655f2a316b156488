from django.db import models
from django.urls import reverse


class Work(models.Model):
    title = models.CharField(max_length=200)
    in_stock = models.BooleanField(default=True)

    class Meta:
        abstract = True

    def __str__(self):
        return self.title

    def get_absolute_url(self):
        return reverse(self._meta.model_name, args=[self.pk])


class Book(Work):
    pass


class Movie(Work):
    pass
