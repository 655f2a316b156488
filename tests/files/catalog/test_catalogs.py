import msgspec
import polars as pl
import pytest

from alsoliked.data.catalog import Entry
from alsoliked.errors import InputError
from alsoliked.files.catalog.reading import read_catalog
from alsoliked.files.options import ReadOptions


def entries(source, **options):
    """Without their fields, which `test_fields` has."""
    catalog = read_catalog(source, ReadOptions(**options))
    plain = (msgspec.structs.replace(entry, fields={}) for entry in catalog.entries)
    return dict(zip(catalog.items.labels, plain, strict=True))


SHIRT = Entry("Shirt, red", ("Tops", "Sale"), ("cotton", "red"), "Soft.", False, "shirt")
FIELDS = {"sku": "007", "name": "Shirt, red", "description": "Soft.", "group": "shirt"}


def test_every_field_from_a_file(saved):
    path = saved(
        "SKU;Name;Categories;Tags;Description;In stock;Group\n"
        "007;Shirt, red;Tops|Sale;cotton, red;Soft.;no;shirt\n8;;;;;;\n\nTotal;;;;;1;\n"
    )
    assert entries(path) == {"007": SHIRT, "8": Entry()}


@pytest.mark.parametrize("make", [list, pl.DataFrame])
def test_lists_in_dicts_and_frames(make):
    genres = [{"id": 1, "name": "Tops"}, {"id": 2, "name": "Sale"}]
    record = {**FIELDS, "genres": genres, "tags": ["cotton", "red"], "available": False}
    assert entries(make([record])) == {"007": SHIRT}


def test_a_dict_of_entries_and_tuples():
    assert entries({"a": {"title": "Doom"}}) == entries([("a", "Doom")]) == {"a": Entry("Doom")}
    assert entries({"a": "Doom", "b": "Myst"}) == {"a": Entry("Doom"), "b": Entry("Myst")}


def test_names_in_one_cell():
    assert entries([{"id": 1, "category": "Home, Garden", "tags": "['a, b', \"c's\"]"}]) == {
        1: Entry(categories=("Home, Garden",), tags=("a, b", "c's"))
    }


def test_the_names_in_a_list_are_not_split_again():
    assert entries([{"id": 1, "tags": ["a, b|c"]}]) == {1: Entry(tags=("a, b|c",))}


def test_sources_merge_and_tags_add_up(saved):
    films = saved("movieId,title,genres\n1,Up,A|B|C|D|E\n2,Heat,A|B|C|D|E\n", "movies.csv")
    tags = saved('userId,movieId,tag\n5,1,fun\n6,1,fun\n6,1,"sad, a bit"\n6,3,odd\n', "tags.csv")
    found = entries([films, tags])
    assert found["1"] == Entry("Up", tuple("ABCDE"), ("fun", "sad, a bit"))
    assert found["3"] == Entry(tags=("odd",))


def test_availability(saved):
    words = {
        "In Stock": True,
        "out_of_stock": False,
        "0": False,
        "12": True,
        "": True,
        "FALSE": False,
    }
    path = saved("id,availability\n" + "".join(f"i{word},{word}\n" for word in words))
    assert {id[1:]: entry.available for id, entry in entries(path).items()} == words
    path = saved("id,availability\n1,yes\n2,perhaps\n")
    with pytest.raises(InputError, match='line 3: availability "perhaps"'):
        entries(path)
    assert list(entries(path, skip_bad_rows=True)) == ["1"]


def test_an_artist_is_not_the_id_of_a_track():
    assert entries([{"artist": "Low", "id": 4, "track": "Words"}]) == {4: Entry("Words")}


def test_columns_by_option_and_the_events_options_do_not_apply(saved):
    path = saved("Nr;Titel\n1;Doom\n")
    options = {
        "catalog_item_column": "nr",
        "query": "select 1",
        "separator": "tab",
        "baskets": True,
    }
    assert entries(path, title_column="titel", **options) == {"1": Entry("Doom")}
    with pytest.raises(InputError, match='no column "genre" for --category-column'):
        entries(path, category_column="genre", **options)


@pytest.mark.parametrize(
    ("content", "words"),
    [("", "no rows"), ("id,title\n", "no rows"), ("id,sku\n1,A\n", "--catalog-item-column")],
)
def test_a_catalogue_that_cannot_be_used(saved, content, words):
    with pytest.raises(InputError, match=words):
        entries(saved(content))
