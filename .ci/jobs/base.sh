test -f "$VIRTUAL_ENV"/lib/python3*/site-packages/alsoliked/py.typed
alsoliked demo | grep Half-Life
alsoliked tune "$EXAMPLES/ratings.csv" --budget 1 --output tuned.toml
alsoliked fit "$EXAMPLES/ratings.csv" --config tuned.toml --output ratings.model
alsoliked recommend ratings.model --all --output lists.parquet
alsoliked import shop.db "$EXAMPLES/orders.csv"
alsoliked similar-items shop.db Tea --by basket -n 1 | grep Honey
if ! python -c 'import granian' 2>/dev/null; then
  (alsoliked serve shop.db 2>&1 || true) | grep -F '.[server]'
fi
