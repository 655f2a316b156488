"""Small files in the shapes of common exports, each with the list that is right for it."""

import json
import shlex
from pathlib import Path

import pytest

from alsoliked.cli.app import run

CASES = Path(__file__).with_name("cases")
SHOPIFY = "08-orders.csv --catalog 08-shopify-products-not-for-sale.csv"


@pytest.fixture
def ask(monkeypatch, capsys):
    monkeypatch.chdir(CASES)

    def answer(command):
        with pytest.raises(SystemExit) as stop:
            run([*shlex.split(command), "--format", "json"])
        assert not stop.value.code
        return json.loads(capsys.readouterr().out)

    return answer


@pytest.mark.parametrize(
    ("command", "right"),
    [
        ("01-events.csv --catalog 01-catalogue-unknown-columns.csv", "101 3, 102 2, 103 1"),
        ("05-item-first-no-header.csv", "B0ZZ00TEA1 5, B0ZZ00MUG2 4, B0ZZ00POT3 3"),
        ("06-shopify-orders-blank-sku.csv", "Beeswax Candle 3, MUG-1 2, APR-1 1, Cork Coaster 1"),
        (f"{SHOPIFY} --max-per-group all", "TEE-S 3, TEE-M 2, SOCK-1 1"),
        (f"{SHOPIFY} --max-per-group 1", "TEE-S 3, SOCK-1 1"),
        ("10-minus-ten-to-ten.csv", "j1 3, j2 2"),
        ("11-likes-with-value-zero.jsonl", "lamp 3, rug 2, vase 1"),
        ("11-likes-with-value-zero.jsonl --amount-column none", "lamp 3, rug 2, vase 1"),
        ("12-zero-one-purchased.csv", "rug 2, lamp 1"),
        ("12-zero-one-liked.csv", "rug 2, lamp 1"),
        ("12-zero-one-clicked.csv", "rug 2, lamp 1"),
        ("13-time-second-no-header.csv", "lamp 3, rug 2, vase 1"),
        ("14-event-weights.csv", "lamp 2, clock 1, stool 1"),
        ("15-plural-header.csv", "301 3, 302 1, 303 1"),
        ("18-t-dat.csv --days 7", "sandal 2"),
        ("18-transaction-dt.csv --days 7", "sandal 2"),
        ("19-anonymous-visitors.jsonl", "vase 3, lamp 2, rug 1"),
        ("19-nested-order-products.jsonl", "lamp 2, rug 2, vase 1"),
        (
            "19-nested-order-products.jsonl --item-column properties.product_id",
            "lamp 2, rug 2, vase 1",
        ),
        ("21-woocommerce-orders.csv", "Hoodie 4, Cap 2, Socks - Red, Large 1"),
    ],
)
def test_popular_items(ask, command, right):
    assert (
        ", ".join(f"{top['item']} {top['score']:g}" for top in ask(f"popular {command}")) == right
    )


@pytest.mark.parametrize(
    ("command", "right"),
    [
        ("similar-items 02-restarting-order-numbers.csv tea --by basket", ["honey"]),
        ("similar-items 03-na-user-in-visit-log.csv 501", ["502"]),
        ("similar-items 17-negative-ids.csv -501", ["502", "503"]),
        ("similar-items 17-negative-ids.csv -n 1 --explain -501 --exclude -501", ["502"]),
        ("similar-users 17-negative-ids.csv -11", ["12"]),
    ],
)
def test_similar_items_and_people(ask, command, right):
    assert [each.get("item") or each["user"] for each in ask(command)] == right


@pytest.mark.parametrize(
    ("command", "titles"),
    [
        ("01-events.csv --catalog 01-catalogue-typed-headers.tsv -n 1", ["The Tin Orchard"]),
        (
            "07-orders.csv --catalog 07-shopify-products-no-skus.csv",
            ["Speckled Mug", "Linen Apron"],
        ),
        (f"{SHOPIFY} --max-per-group all", ["Moss Tee", "Moss Tee", "Trail Sock"]),
        (
            "20-several-descriptions.csv --catalog 20-several-descriptions.csv",
            ["STRIPED EGG CUP", "OWL DOORSTOP"],
        ),
        (
            "06-shopify-orders-blank-sku.csv --catalog 06-shopify-orders-blank-sku.csv -n 2",
            ["Beeswax Candle", "Speckled Mug"],
        ),
    ],
)
def test_titles(ask, command, titles):
    assert [top["title"] for top in ask(f"popular {command}")] == titles


@pytest.mark.parametrize(
    ("file", "counts"),
    [
        ("02-restarting-order-numbers.csv", {"users": 3, "baskets": 6}),
        ("03-na-user-in-visit-log.csv", {"users": 9, "skipped": 0}),
        ("04-household-id.csv", {"users": 3, "baskets": 6}),
        ("06-shopify-orders-blank-sku.csv", {"rows": 7, "items": 4}),
        ("19-nested-order-products.jsonl", {"rows": 6, "skipped": 0, "baskets": 2}),
    ],
)
def test_counts(ask, file, counts):
    facts = ask(f"inspect {file}")
    assert {name: facts[name] for name in counts} == counts


@pytest.mark.parametrize("mark", ["zero", "minus-one"])
def test_a_mark_for_not_rated_is_no_rating(ask, mark):
    facts = ask(f"inspect 09-{mark}-means-not-rated.csv")
    assert facts["ratings"] == {"lowest": 5, "highest": 10, "scale": 10, "like_threshold": 7}
    assert {kind["type"]: kind["events"] for kind in facts["types"]} == {"rating": 5, "unrated": 8}


def test_a_trackers_words_have_weights(ask):
    weights = {
        kind["type"]: kind["weight"] for kind in ask("inspect 14-event-weights.csv")["types"]
    }
    assert weights == {
        "impression": 0,
        "purchase": 1,
        "remove_from_cart": 0,
        "view": 0.1,
        "view_item": 0.1,
    }
