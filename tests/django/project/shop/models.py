import uuid

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models


class Member(AbstractBaseUser):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=50, unique=True)
    is_active = models.BooleanField(default=True)

    USERNAME_FIELD = "name"
    objects = BaseUserManager()


class Titled(models.Model):
    title = models.CharField(max_length=200, default="")

    class Meta:
        abstract = True

    def __str__(self):
        return self.title


class Shelf(models.Model):
    pass


class Book(Titled):
    in_stock = models.BooleanField(default=True)
    score = models.IntegerField(default=7)
    shelf = models.ForeignKey(Shelf, models.CASCADE, null=True, related_name="books")


class Paperback(Book):
    class Meta:
        proxy = True


class Novel(Book):
    pass


class Movie(Titled):
    pass


class Published(models.Manager):
    def get_queryset(self):
        return super().get_queryset().filter(is_published=True)


class Draft(Titled):
    is_published = models.BooleanField(default=True)
    objects = Published()


class Tag(models.Model):
    name = models.TextField(primary_key=True)


class Price(models.Model):
    amount = models.DecimalField(primary_key=True, max_digits=8, decimal_places=2)


class Slot(models.Model):
    start = models.DateTimeField(primary_key=True)


class Blob(models.Model):
    digest = models.BinaryField(primary_key=True)


class Edition(models.Model):
    pk = models.CompositePrimaryKey("book", "name")
    book = models.ForeignKey(Book, models.CASCADE)
    name = models.CharField(max_length=20)


class Cover(models.Model):
    owner = models.OneToOneField(Member, models.CASCADE, primary_key=True)


class Order(models.Model):
    customer = models.ForeignKey(Member, models.SET_NULL, null=True, to_field="name")
    placed = models.DateTimeField(null=True)
    is_paid = models.BooleanField(default=True)


class OrderLine(models.Model):
    order = models.ForeignKey(Order, models.CASCADE)
    book = models.ForeignKey(Book, models.CASCADE)
    quantity = models.IntegerField(default=1)


class Review(models.Model):
    author = models.ForeignKey(Member, models.CASCADE)
    movie = models.ForeignKey(Movie, models.CASCADE)
    stars = models.DecimalField(max_digits=3, decimal_places=1, null=True)
