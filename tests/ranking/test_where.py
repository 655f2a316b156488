"""`where` picks the items that plain Python would, and points at what it cannot read."""

import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

import alsoliked
from alsoliked.data.catalog import BLANK, Catalog
from alsoliked.data.ids import Ids
from alsoliked.ranking.where.masks import Scope, passing
from alsoliked.ranking.where.syntax import parse
from tests.helpers import ids
from tests.ranking import outdoors

TODAY = datetime.datetime.now(datetime.UTC).date()
NOON = datetime.datetime(2027, 3, 1, 12, tzinfo=datetime.UTC)
ITEMS = {
    "a": {"price": 10, "was": 20, "brand": "Acme", "sizes": ["S", "M"], "sale": True, "at": NOON},
    "b": {"price": 19.5, "was": 19.5, "brand": "O'Neill", "sizes": ["M"], "sale": False},
    "c": {"price": 100, "brand": "acme", "Pack Size": "10", "at": datetime.date(2027, 3, 2)},
    "d": {"price": "call us", "added": TODAY - datetime.timedelta(days=3)},
    "e": {"price": -1, "added": TODAY - datetime.timedelta(days=40)},
    "f": {},
}
CATALOG = Catalog(Ids(list(ITEMS)), [BLANK.with_fields(fields) for fields in ITEMS.values()])


def chosen(text, item=None, catalog=CATALOG, **values):
    mask = passing(parse(text), Scope(catalog, values, item))
    return "".join(name for name, passes in zip(catalog.items.texts, mask, strict=True) if passes)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("price < 19.5", "ae"),
        ("price <= 19.5", "abe"),
        ("20 < price", "c"),
        ("price = 10.0", "a"),
        ("price = -1", "e"),
        ("price = 'Call Us'", "d"),
        ("price between 10 and 20", "ab"),
        ("price not between 10 and 20", "cdef"),
        ("price < was", "a"),
        ("was - price >= 10 or price * 2 = 200", "ac"),
        ("price / 0 > 1", ""),
        ('BRAND == "ACME"', "ac"),
        ("brand = 'O''Neill'", "b"),
        ("brand != 'Acme'", "bdef"),
        ("brand in ('Acme', 'Nobody')", "ac"),
        ("brand not in ['Acme']", "bdef"),
        ("brand in ()", ""),
        ("brand is null", "def"),
        ("sizes is not null", "ab"),
        ("'s' in sizes", "a"),
        ("sizes in ('M', 'L')", "ab"),
        ("sale", "a"),
        ("not sale", "bcdef"),
        ("sale = false", "b"),
        ("pack_size = 10", "c"),
        ("`Pack Size` = '10'", "c"),
        ("id in ('b', 'f')", "bf"),
        ("at = '2027-03-01'", "a"),
        ("at > '2027-03-01'", "c"),
        ("at < '2027-03-01T13:30+01:00'", "a"),
        ("added > today - 30", "d"),
        ("price > 50 or price > 0 and sale", "ac"),
        ("(price > 50 or price > 0) AND NOT sale", "bc"),
        ("1 = 1", "abcdef"),
    ],
)
def test_a_condition_picks_these_items(text, expected):
    assert chosen(text) == expected


def test_values_are_read_as_the_fields_kind_and_never_as_syntax():
    assert chosen("price < :top", top=15) == chosen("price < :top", top="15") == "ae"
    assert chosen("brand in :brands", brands=["O'Neill", "x"]) == "b"
    assert chosen("brand = :brand", brand="x' or '1' = '1") == ""
    assert chosen("sale = :sale", sale="true") == "a"
    optional = ":brand is null or brand = :brand"
    assert (chosen(optional, brand=None), chosen(optional, brand="acme")) == ("abcdef", "ac")
    assert chosen(":age >= 18 or sale", age="9") == "a"


def test_the_item_asked_about_lends_its_fields():
    assert chosen("price < item.price * 0.6", item=1) == "ae"
    assert chosen("sizes in item.sizes and id != item.id", item=0) == "b"
    assert chosen("price < item.price", item=5) == chosen("price < item.price", item=-1) == ""


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("prise < 20", 1, 'Did you mean "price"? Choose from: Pack Size, added, at, brand'),
        ("price < 20 and", 15, "a field or a value"),
        ("price < 20 && sale", 12, "as words"),
        ("brand = 'Acme", 9, "never closed"),
        ("brand = Acme", 9, "unknown field 'Acme'"),
        ("brand = null", 9, "is null"),
        ("(price < 20", 12, "bracket"),
        ("price < :top", 9, 'values has no "top"'),
        ("was < 'cheap'", 7, "field of numbers"),
        ("brand > 5", 9, "field of text"),
        ("at > 2027", 6, "'2027-03-01'"),
        ("brand", 1, "true or false"),
        ("price < item.price", 9, "about no item"),
        ("(price < 1) + 2 > 0", 2, "not a condition"),
        ("__import__('os').system('x')", 11, "should come here"),
        ("(" * 21 + "sale" + ")" * 21, 21, "20 deep"),
        ("not " * 400 + "sale", 81, "20 deep"),
    ],
)
def test_a_mistake_is_pointed_at(text, place, words):
    with pytest.raises(alsoliked.InputError) as error:
        chosen(text)
    first, shown, pointer = str(error.value).split("\n")
    assert first.startswith(f"where, at character {place}: ") and words in first
    assert shown[pointer.index("^") :].startswith(text[place - 1 : place + 5])


def test_a_long_condition_is_refused_and_one_at_the_limits_works():
    with pytest.raises(alsoliked.InputError, match="2,000 is the most"):
        chosen("sale or " * 250 + "sale")
    assert chosen("sale or " * 249 + "sale") == chosen("(" * 20 + "sale" + ")" * 20) == "a"


@given(
    st.lists(
        st.sampled_from(
            [
                "price",
                "brand",
                "(",
                ")",
                ",",
                "<",
                "=",
                "in",
                "not",
                "and",
                "is",
                "null",
                "1",
                "'a'",
                ":x",
                "-",
                "[",
                "]",
            ]
        )
    )
)
def test_any_run_of_words_gives_a_mask_or_a_message(words):
    try:
        assert set(chosen(" ".join(words), x=[1, 2])) <= set(ITEMS)
    except alsoliked.InputError as error:
        assert "^" in str(error)


VALUES = st.none() | st.integers(0, 300) | st.sampled_from(["x", "y", ["x", "z"], ["w"]])


@given(st.lists(VALUES, min_size=6, max_size=6), st.dictionaries(st.integers(0, 5), VALUES))
def test_an_amended_column_equals_one_built_afresh(before, changes):
    def entry(value):
        return BLANK.with_fields({"x": value, "y": 1})

    old = Catalog(CATALOG.items, list(map(entry, before)))
    old.column("x")
    new = old.with_entries({number: entry(value) for number, value in changes.items()})
    values = [changes.get(number, value) for number, value in enumerate(before)]
    scope = Scope(new, {}, lenient=True)
    assert passing(parse("x is null"), scope).tolist() == [value is None for value in values]
    for limit in {value for value in values if isinstance(value, int)}:
        expected = [isinstance(value, int) and value <= limit for value in values]
        assert passing(parse(f"x <= {limit}"), scope).tolist() == expected
    if any(has_x := [value in ("x", ["x", "z"]) for value in values]):
        assert passing(parse("x = 'x'"), scope).tolist() == has_x


@pytest.fixture(scope="module")
def shop():
    return outdoors.fitted(neighbors=5)


def test_where_comes_before_the_cut_in_every_kind_of_list(shop):
    rows = outdoors.catalog()
    cheap = [r["item"] for r in rows if (r["price"] or 99) < 30 and r["category"] == "Maps"]
    where = {"where": "price < :top and category = 'maps'", "values": {"top": 30}}
    assert len(shop.recommend("u1", 5, **where)) == 5
    assert shop.recommend("u1", 5, **where) == shop.recommend("u1", 5, only=cheap)
    assert shop.similar_items("i1", **where) == shop.similar_items("i1", only=cheap)
    assert shop.recommend_all(3, **where).equals(shop.recommend_all(3, only=cheap))
    assert shop.popular(**where) != shop.popular(where=where["where"], values={"top": 60})
    assert "i7" not in ids(shop.popular(200, where="id is not null"))


def test_cheaper_alternatives_are_one_call(shop):
    prices = {row["item"]: row["price"] for row in outdoors.catalog()}
    for item in ("i1", "i2"):
        cheaper = [other for other, price in prices.items() if price and price < prices[item]]
        listed = shop.similar_items(iter([item]), where="price < item.price")
        assert listed and listed == shop.similar_items(item, only=cheaper)


def test_fields_come_with_their_types_and_survive_saving(shop, tmp_path):
    shop.save(tmp_path / "shop.model")
    for model in (shop, alsoliked.load(tmp_path / "shop.model")):
        (result,) = model.popular(only="i3", fields=["Price", "added", "brand", "categories"])
        assert result.fields == {
            "Price": outdoors.catalog()[3]["price"],
            "added": datetime.date(2026, 1, 4),
            "brand": None,
            "categories": ["Tents"],
        }
    assert {"price", "brand", "added"} <= shop.popular(fields="*")[0].fields.keys()
    assert shop.popular()[0].fields is None
    frame = shop.recommend_all(1, fields=["price", "title"])
    assert frame["price"][0] == shop.recommend(frame["user"][0], fields="price")[0].fields["price"]
    with pytest.raises(alsoliked.InputError, match='Did you mean "price"'):
        shop.popular(fields="prices")
