alsoliked import shop.db "$EXAMPLES/orders.csv"
port=$(python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
alsoliked serve shop.db --port "$port" &
trap 'kill $!' EXIT
get() { curl --silent --fail --noproxy '*' --retry 90 --retry-delay 1 --retry-connrefused "127.0.0.1:$port$1"; }
get /health/ready
get / | grep -i '<title>'
get /client/alsoliked.js | grep pageVisitor
get '/v1/recommend?user=17' | grep Biscuits
