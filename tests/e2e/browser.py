"""Opens a file in headless Chromium, and reads back its DOM and its pixels."""

import os
import shutil
import struct
import subprocess
import tempfile
import zlib
from html.parser import HTMLParser

from harness import need_tool

FLAGS = """
    --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --hide-scrollbars
"""
VOID = {"meta", "link", "br", "img", "input", "hr", "base", "embed", "source"}


class Element:
    def __init__(self, tag, attributes):
        self.tag = tag
        self.attributes = {key: value or "" for key, value in attributes}
        self.children = []

    @property
    def text(self):
        return "".join(one if isinstance(one, str) else one.text for one in self.children)

    def descendants(self):
        for child in self.children:
            if isinstance(child, Element):
                yield child
                yield from child.descendants()

    def all(self, tag, of_class=None):
        found = [one for one in self.descendants() if one.tag == tag]
        return [one for one in found if of_class in (None, one.attributes.get("class"))]

    def by_id(self, name):
        return next((one for one in self.descendants() if one.attributes.get("id") == name), None)

    def rows(self):
        """The text of the cells of every table within."""
        return [[cell.text for cell in row.all("td")] for row in self.all("tr") if row.all("td")]


class Tree(HTMLParser):
    """Only for a DOM that a browser wrote out, in which every element is closed."""

    def __init__(self, text):
        super().__init__()
        self.open = [Element("", [])]
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        element = Element(tag, attrs)
        self.open[-1].children.append(element)
        if tag not in VOID:
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def chromium(page, *flags):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    need_tool(program, "chromium")
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory() as profile:
        command = [program, *FLAGS.split(), *as_root, f"--user-data-dir={profile}", *flags]
        done = subprocess.run([*command, page.as_uri()], capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def dom_of(page):
    return Tree(chromium(page, "--dump-dom")).open[0]


def screenshot_of(page):
    """Rows of (red, green, blue) at half size. The picture stays beside the page."""
    file = page.with_suffix(".png")
    size = ("--window-size=1140,1000", "--force-device-scale-factor=0.5")
    chromium(page, *size, f"--screenshot={file}")
    return decode_png(file.read_bytes())


def decode_png(data):
    width, height, depth, colour = struct.unpack(">IIBB", data[16:26])
    assert depth == 8
    step = {2: 3, 6: 4}[colour]
    packed, at = b"", 8
    while at < len(data):
        size, kind = struct.unpack(">I4s", data[at : at + 8])
        packed += data[at + 8 : at + 8 + size] if kind == b"IDAT" else b""
        at += size + 12
    raw, stride = zlib.decompress(packed), width * step + 1
    rows, above = [], bytearray(step + width * step)
    for y in range(height):
        line = bytearray(step) + raw[y * stride + 1 : (y + 1) * stride]
        for x in range(step, len(line)):
            guess = predicted(raw[y * stride], line[x - step], above[x], above[x - step])
            line[x] = (line[x] + guess) % 256
        rows.append([tuple(line[x : x + 3]) for x in range(step, len(line), step)])
        above = line
    return rows


def predicted(method, left, up, corner):
    if method == 4:
        return min((left, up, corner), key=lambda near: abs(left + up - corner - near))
    return (0, left, up, (left + up) // 2)[method]
