import json

import alsoliked
from tests.helpers import command

ORDERS = """Order No;Customer;SKU;Event;Qty;Stars;Date;Note
1;ada;A;Purchase;2;4,5;25/03/2024;
2;;B;purchase;-1;;26/03/2024;
3;bo;;purchase;1;;26/03/2024;
4;bo;B;wish\x1b;;;27/03/2024;
"""


def test_the_facts_as_json(saved):
    done = command("inspect", saved(ORDERS), "--format", "json", "--weight", "purchase=4")
    facts = json.loads(done.stdout)
    expected = {
        "rows": 3,
        "skipped": 1,
        "skipped_because": {"blank item": 1},
        "without_user": 1,
        "users": 2,
        "items": 2,
        "baskets": 3,
        "density": 0.5,
        "negative_amounts": 1,
        "ratings": {"lowest": 4.5, "highest": 4.5, "scale": 5, "like_threshold": 3.5},
        "time": {"first": "2024-03-25T00:00:00Z", "last": "2024-03-27T00:00:00Z"},
    }
    assert {name: facts[name] for name in expected} == expected
    assert facts["types"][0] == {"type": "purchase", "weight": 4, "events": 2}
    assert facts["sources"][0]["unused"] == ["Note"]
    assert "each weighs 1: wish" in done.stderr


def test_the_facts_for_people_from_standard_input(saved):
    done = command("inspect", "-", "--catalog", saved("sku,name\nA,Aster\n"), input=ORDERS)
    for words in ("user = Customer", "3 kept, 1 skipped", "wish\\x1b: 1, weight 1", "1 titles"):
        assert words in done.stdout


def test_a_saved_model(examples, tmp_path):
    alsoliked.fit(examples / "shop.csv", model="popular").save(path := tmp_path / "shop.model")
    facts = json.loads(command("inspect", path, "--format", "json").stdout)
    assert [facts[name] for name in ("model", "rows", "users", "items")] == ["popular", 11, 5, 5]


def test_a_store(tmp_path):
    with alsoliked.connect(path := tmp_path / "shop.db", auto_refresh=False) as shop:
        assert "0 kept" in command("inspect", path).stdout
        shop.rate("ada", "Doom", 4)
        shop.like("bo", "Doom")
    facts = json.loads(command("inspect", path, "--format", "json").stdout)
    assert [facts[name] for name in ("rows", "skipped", "users", "items")] == [2, 0, 2, 1]
