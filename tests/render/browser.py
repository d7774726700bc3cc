"""A comment as a browser lays it out, at the sizes that GitHub uses.

`python -m tests.render.browser PICTURE.png [WIDTH] < comment.md` takes its picture.
"""

import shutil
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.render.page import to_html

CHROMIUM = shutil.which("chromium")
DESKTOP, PHONE = 812, 390
STYLE = """
body { margin: 0; padding: 16px; color: #1f2328; background: white; overflow-wrap: break-word;
       font: 14px/1.5 "Liberation Sans", Helvetica, Arial, sans-serif; }
body > :first-child { margin-top: 0 }
p, ul, blockquote, table, pre, details { margin: 0 0 16px }
h2, h3, h4 { margin: 24px 0 16px; font-weight: 600; line-height: 1.25 }
h2 { padding-bottom: .3em; border-bottom: 1px solid #d1d9e0 }
h3 { font-size: 1.25em }
ul { padding-left: 2em }
li + li { margin-top: .25em }
a { color: #0969da }
sub { font-size: 75%; line-height: 0; position: relative; bottom: -.25em; vertical-align: baseline }
blockquote { padding: 0 1em; color: #59636e; border-left: .25em solid #d1d9e0 }
code { font: 85% "Liberation Mono", Menlo, monospace; padding: .2em .4em; border-radius: 6px;
       background: #818b981f; white-space: break-spaces }
pre { padding: 16px; overflow: auto; background: #f6f8fa; border-radius: 6px; line-height: 1.2 }
pre code { padding: 0; background: none; white-space: pre }
table { display: block; width: max-content; max-width: 100%; overflow: auto; border-collapse: collapse }
th, td { padding: 6px 13px; border: 1px solid #d1d9e0 }
tr:nth-child(2n) { background: #f6f8fa }
"""


@contextmanager
def laid_out(markdown, width=DESKTOP):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": width, "height": 200})
        page.set_content(f"<!doctype html><meta charset=utf-8><style>{STYLE}</style>{to_html(markdown)}")
        yield page
        browser.close()


if __name__ == "__main__":
    with laid_out(sys.stdin.read(), *map(int, sys.argv[2:])) as comment:
        comment.screenshot(path=sys.argv[1], full_page=True)
