"""The digest, posted to a loopback server that stands for Slack and Teams."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from typer.testing import CliRunner

from amdbot.cli.history import app
from amdbot.config import Settings
from amdbot.errors import AmdbotError
from amdbot.history import History, history_file
from amdbot.model import Line
from tests.history.seeding import CI, SITE, failure, job

SECRET = "T0/B0/made_up_secret"
LOUD = "<!channel> @here `x` <https://a.example|y> [z](https://a.example) <at>me</at> &"


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.posts.append(body)
        status, text = self.server.answers.pop(0) if self.server.answers else (200, "ok")
        if status:
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Hook) as started:
        started.posts, started.answers = [], []
        started.url = f"http://127.0.0.1:{started.server_port}/{SECRET}"
        threading.Thread(target=started.serve_forever, args=[0.01], daemon=True).start()
        yield started
        started.shutdown()


@pytest.fixture
def ci():
    with History(history_file(Settings.load(), "o/r")) as history:
        yield CI(history)


def post(**webhooks):
    env = {f"AMDBOT_{name.upper()}_WEBHOOK": address for name, address in webhooks.items()}
    return CliRunner().invoke(app, ["--digest", "--post"], env=env, catch_exceptions=False)


def sections(body):
    return [block["text"] for block in json.loads(body)["blocks"]]


def text_runs(body):
    [attachment] = json.loads(body)["attachments"]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert {block["type"] for block in attachment["content"]["body"]} == {"RichTextBlock"}
    return [run for block in attachment["content"]["body"] for run in block["inlines"]]


def test_log_text_stays_text_and_only_our_own_links_are_links(ci, server):
    loud = failure("fp", LOUD, headline=Line(line=1, text=LOUD), summary=LOUD)
    ci.run(job(LOUD, failures=[loud]), workflow=LOUD)
    post(slack=server.url, teams=server.url)
    slack, teams = server.posts
    text = "\n".join(section["text"] for section in sections(slack))
    assert all(section["verbatim"] for section in sections(slack)) and "&lt;!channel&gt;" in text
    links = re.findall("<(.*?)>", text)
    links += [run["selectAction"]["url"] for run in text_runs(teams) if "selectAction" in run]
    assert len(links) == 2 and all(link.startswith(SITE) for link in links)
    assert not re.search("@here|://a.example|<at>", text + "".join(run["text"] for run in text_runs(teams)))


def test_a_large_digest_is_cut_to_each_limit_and_says_by_how_much(ci, server):
    failing = {f"test_{n}_{'é' * 300}": f"{chr(0x4E00 + n)} {'&' * 300}" for n in range(80)}
    ci.run(job(failing=failing))
    post(slack=server.url, teams=server.url)
    slack, teams = server.posts
    sizes = [len(section["text"]) for section in sections(slack)]
    assert len(sizes) <= 50 and max(sizes) <= 3000 and sum(sizes) <= 12_000 and len(teams) <= 20_000
    for body in (slack, teams):
        shown = int(re.search(rb"New: (\d+) of 80", body)[1])
        assert shown == body.count(b"Error: ") > 0


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((404, "no_service"), r"answered 404 \(no_service\)"),
        ((400, f'{{"error": {{"code": "BadRequest", "message": "{SECRET}"}}}}'), r"400 \(BadRequest\)"),
        ((403, "made_up_secret"), r"403\. Check"),
        ((500, ""), "500. Try again later"),
        ((302, ""), "answered 302"),
        ((200, "<html>Sign in</html>"), "with a web page"),
        ((0, ""), "gave no answer"),
    ],
)
def test_a_failed_post_is_an_error_without_the_address_and_the_other_chat_is_served(
    ci, server, answer, message
):
    ci.spell("x")
    server.answers = [answer, (202, "")]
    with pytest.raises(AmdbotError, match=f"not sent to Slack.*AMDBOT_SLACK_WEBHOOK.*{message}") as raised:
        post(slack=server.url, teams=server.url)
    assert not re.search("made_up|127.0.0.1|Teams", str(raised.value))
    assert len(server.posts) == 2 and text_runs(server.posts[1])


def test_a_rate_limit_is_waited_out(ci, server):
    ci.spell("x")
    server.answers = [(429, "rate_limited")]
    assert "Sent to Slack." in post(slack=f"{server.url}\n").stderr and len(server.posts) == 2


@pytest.mark.parametrize(
    "address", [None, SECRET, f"ftp://127.0.0.1/{SECRET}", f"http://127.0.0.1:x/{SECRET}"]
)
def test_a_missing_or_bad_address_is_named_by_its_variable(ci, address):
    with pytest.raises(AmdbotError, match="AMDBOT_TEAMS_WEBHOOK") as raised:
        post(teams=address)
    assert "made_up" not in str(raised.value)
