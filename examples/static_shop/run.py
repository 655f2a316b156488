"""Build the shop's pages and its store in a temporary folder, and serve both until Ctrl-C."""

import argparse
import csv
import functools
import html
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import Template

import alsoliked

HERE = Path(__file__).parent


def make_store(path):
    # The catalogue has a cost too, which no browser can see.
    shown = {"public_fields": ["price", "image", "url"]}
    with alsoliked.connect(path) as shop:
        shop.import_events(HERE / "orders.csv", catalog=HERE / "products.csv")
        shop.set_shelf("home", title="Picked for you", n=6, **shown)
        shop.set_shelf("small", n=6, where="price < :top", **shown)
        shop.set_shelf(
            "together", title="Bought together", ask="similar_items", by="basket", n=3, **shown
        )


def build_site(folder, service):
    """Any static site generator would do."""

    def filled(page, values):
        return Template((HERE / "pages" / page).read_text("utf-8")).substitute(values)

    def write(name, page, **values):
        values = {"sku": "", "service": service, **values}
        text = filled("layout.html", values | {"content": filled(page, values)})
        (folder / name).write_text(text, "utf-8")

    shutil.copytree(HERE / "site", folder)
    with (HERE / "products.csv").open(encoding="utf-8") as file:
        products = [{k: html.escape(v) for k, v in row.items()} for row in csv.DictReader(file)]
    for product in products:
        write(f"{product['sku']}.html", "product.html", **product)
    links = "".join(f'<li><a href="{each["url"]}">{each["title"]}</a></li>' for each in products)
    write("index.html", "index.html", title="Home", links=links)
    write("basket.html", "basket.html", title="Basket")


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8001, help="the shop's")
    parser.add_argument("--service-port", type=int, default=8000)
    ports = parser.parse_args()
    shop, key = f"http://localhost:{ports.port}", secrets.token_hex(12)
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    with tempfile.TemporaryDirectory() as folder:
        site, store = Path(folder, "site"), Path(folder, "shop.db")
        handler = functools.partial(QuietHandler, directory=site)
        try:
            pages = ThreadingHTTPServer(("127.0.0.1", ports.port), handler)
        except OSError as error:
            sys.exit(f"Port {ports.port}: {error.strerror}. Choose another with --port.")
        make_store(store)
        build_site(site, f"http://127.0.0.1:{ports.service_port}")
        threading.Thread(target=pages.serve_forever, daemon=True).start()

        print(f"Once the service is ready, open the shop at {shop}")
        print(f"The service's own page asks for this key: {key}", flush=True)
        command = [sys.executable, "-m", "alsoliked", "serve", store]
        command += ["--port", str(ports.service_port), "--allow-origin", shop]
        command += ["--allow-origin", shop.replace("localhost", "127.0.0.1")]
        keys = {"ALSOLIKED_API_KEY": key, "ALSOLIKED_TOKEN_SECRET": secrets.token_hex(32)}
        with subprocess.Popen(command, env=os.environ | keys) as service:
            try:
                sys.exit(service.wait())
            except KeyboardInterrupt:
                service.terminate()
                service.wait()


if __name__ == "__main__":
    main()
