alsoliked publish "$EXAMPLES/orders.csv" --to "$REDIS_URL" --prefix "shop$$"
redis-cli -u "$REDIS_URL" --no-auth-warning zrevrange "shop$$:recommendations:17" 0 9 | grep Biscuits
