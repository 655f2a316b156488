"""The image's health check, which has no curl: exits with 0 if the service on a port is ready."""

import sys
from http.client import HTTPConnection

connection = HTTPConnection("127.0.0.1", int(sys.argv[1]), timeout=4)
connection.request("GET", "/health/ready")
sys.exit(connection.getresponse().status != 200)
