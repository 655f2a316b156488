from django.db import migrations, models


def fields():
    return [
        (
            "id",
            models.BigAutoField(
                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
            ),
        ),
        ("title", models.CharField(max_length=200)),
        ("in_stock", models.BooleanField(default=True)),
    ]


class Migration(migrations.Migration):
    initial = True
    operations = (
        migrations.CreateModel("Book", fields(), {"abstract": False}),
        migrations.CreateModel("Movie", fields(), {"abstract": False}),
    )
