alsoliked import "$POSTGRES_URL" "$EXAMPLES/orders.csv"
alsoliked recommend "$POSTGRES_URL" --user 17 | grep Biscuits
