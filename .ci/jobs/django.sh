cp -r "$ROOT/examples/django_site/." .
rm -f db.sqlite3*
python manage.py migrate
python manage.py seed
python manage.py test
