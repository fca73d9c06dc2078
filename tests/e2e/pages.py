"""Reads a report's page, as written or as a browser has built it, and runs the commands in it."""
import os
import subprocess
from html.parser import HTMLParser

from adapters import run
from harness import BUILD

EMPTY = {"meta", "img", "br", "link", "input"}


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.elements, self.open, self.text = [], [], ""
        self.feed(markup)
        assert self.open == []

    def handle_starttag(self, tag, attrs):
        self.elements.append({"tag": tag, "attributes": dict(attrs), "text": ""})
        if tag not in EMPTY:
            self.open.append(self.elements[-1])

    def handle_endtag(self, tag):
        assert self.open.pop()["tag"] == tag

    def handle_data(self, data):
        self.text += data
        for element in self.open:
            element["text"] += data

    def count(self, tag):
        return sum(element["tag"] == tag for element in self.elements)

    def text_of(self, name):
        """Of each element with this id or class."""
        return [element["text"] for element in self.elements
                if name in (element["attributes"].get("id"), element["attributes"].get("class"))]

    def loads_nothing(self):
        attributes = [pair for element in self.elements for pair in element["attributes"].items()]
        style = "".join(element["text"] for element in self.elements if element["tag"] == "style")
        return not (self.count("script") or "url(" in style or "@import" in style or any(
            name == "src" or name.startswith("on") or name == "href" and value[0] != "#"
            for name, value in attributes))


def in_browser(path, folder):
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
             "--disable-background-networking",
             "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
             f"--user-data-dir={folder}/browser"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    return Page(run("chromium", *flags, "--dump-dom", path.as_uri(), errors="replace"))


def run_printed(command, folder):
    """As when it is pasted into a shell."""
    return subprocess.run(["bash", "-c", command], cwd=folder, capture_output=True,
                          env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"})
