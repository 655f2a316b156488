python -c 'import sys, polars; polars.read_csv(sys.argv[1]).write_parquet("orders.parquet")' "$EXAMPLES/orders.csv"
# A JVM that starts quickly, on loopback.
export JAVA_TOOL_OPTIONS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dspark.ui.enabled=false' SPARK_LOCAL_IP=127.0.0.1
alsoliked recommend orders.parquet --all --model item-knn --spark 'local[1]' --output lists
python -c 'import polars; print(*polars.read_parquet("lists/*.parquet").filter(user=17)["item"])' | grep Biscuits
