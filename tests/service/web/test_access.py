import httpx
import pytest

from amdbot.config import Profile, Settings
from amdbot.history import History, history_file
from amdbot.service.http.web.addresses import page_of
from tests.history.seeding import CI, job
from tests.render.reports import report

PASSWORD = "pässword: long"
KEY = ("anyone", PASSWORD)
PUBLIC = Profile(bot={"public": True})
PAGES = [
    "",
    "index.html",
    "grid.html",
    "flaky.html",
    "runners.html",
    "figures.html",
    "prs.html",
    "platform-1.html",
    "search.html",
    "search.html?q=e",
]


def describe(repo, profile):
    with History(history_file(Settings.load(), repo)) as history:
        history.describe(repo, profile=profile)


@pytest.fixture(autouse=True)
def repositories():
    """All that belongs to the private one has `secret` in it."""
    for repo, word, pr in [("o/open", "known", 1), ("secret/secret", "secret", 2)]:
        with History(history_file(Settings.load(), repo)) as history:
            CI(history, repo).run(job(word, failing={word: word}, runner=word), workflow=word)
            history.save_report(report(pr=pr, title=word))


def get(url, **options):
    return httpx.get(url, trust_env=False, verify=False, **options)


def test_with_no_password_and_nothing_public_there_are_no_pages(serve):
    site = serve()
    for path in ["/", "/ci/", "/ci/o/open/", "/ci/secret/secret/pr-2.html"]:
        answer = get(site + path, auth=("", ""))
        assert answer.status_code == 404 and "Set AMDBOT_WEB_PASSWORD" in answer.text


@pytest.mark.parametrize("password", [None, PASSWORD])
def test_a_public_repository_shows_nothing_of_another_not_even_that_it_exists(serve, password):
    describe("o/open", PUBLIC)
    site = serve(password)
    for path in ["/", *(f"/ci/o/open/{page}" for page in [*PAGES, "pr-1.html"])]:
        answer = get(site + path)
        assert answer.status_code == 200 and "o/open" in answer.text and "secret" not in answer.text
    assert get(f"{site}/ci/o/open/pr-2.html").status_code == 404
    private, missing = get(f"{site}/ci/secret/secret/"), get(f"{site}/ci/no/such/")
    assert (private.status_code, private.text) == (missing.status_code, missing.text)
    assert private.status_code == get(f"{site}/ci/").status_code == (401 if password else 404)


@pytest.mark.parametrize("password", [None, PASSWORD])
def test_searches_and_the_pages_of_tests_causes_and_runners_follow_the_same_rules(serve, password):
    describe("o/open", PUBLIC)
    site = serve(password)
    for subject in ("test", "cause", "runner"):
        assert get(f"{site}/ci/o/open/{page_of(subject, 'known')}").status_code == 200
        assert get(f"{site}/ci/o/open/{page_of(subject, 'secret')}").status_code == 404
    assert "Error: secret" not in get(f"{site}/ci/o/open/search.html?q=secret").text
    refusal = get(f"{site}/ci/no/such/")
    for page in ["search.html?q=secret", *(page_of(each, "secret") for each in ("test", "cause", "runner"))]:
        answer = get(url := f"{site}/ci/secret/secret/{page}")
        assert (answer.status_code, answer.text) == (refusal.status_code, refusal.text)
        assert ("Error: secret" in get(url, auth=KEY).text) == bool(password)


def test_a_search_that_is_too_long_is_refused_and_odd_bytes_are_text(serve):
    page = f"{serve(PASSWORD)}/ci/o/open/search.html"
    answer = get(page, params={"q": "x" * 501}, auth=KEY)
    assert answer.status_code == 400 and "500 characters at most" in answer.text
    for typed in ["%ff%fe", "a%00b", "%25", "%27", "9" * 30]:
        answer = get(f"{page}?q={typed}", auth=KEY)
        assert answer.status_code == 200 and 'class="found"' not in answer.text


def test_a_repository_that_stops_being_public_is_closed_at_once(serve):
    describe("o/open", PUBLIC)
    page = f"{serve()}/ci/O/Open/"
    assert get(page).status_code == 200
    describe("o/open", Profile())
    assert get(page).status_code == 404


def test_the_password_opens_every_repository_each_with_its_own_data(serve):
    site = serve(PASSWORD)
    listing = get(site, auth=KEY, follow_redirects=True).text
    assert "o/open" in listing and "secret/secret" in listing
    assert "Error: secret" in get(f"{site}/ci/secret/secret", auth=KEY, follow_redirects=True).text
    assert not any("secret" in get(f"{site}/ci/o/open/{page}", auth=KEY).text for page in PAGES)


def test_anything_but_the_password_is_asked_for_it(serve):
    page = f"{serve(PASSWORD)}/ci/secret/secret/"
    answers = [get(page, auth=auth) for auth in [None, ("a", ""), ("a", PASSWORD[:-1]), (PASSWORD, "")]]
    answers += [
        get(page, headers={"Authorization": value}) for value in [b"Basic", b"Basic \xe9=", b"Bearer x"]
    ]
    for answer in answers:
        assert answer.status_code == 401 and answer.headers["www-authenticate"].startswith("Basic")


def test_pages_are_read_only_and_odd_addresses_make_no_files(serve):
    site, home = serve(PASSWORD), Settings.load().home
    assert httpx.post(f"{site}/ci/o/open/", auth=KEY, trust_env=False).status_code == 405
    odd = [
        "no/such/",
        "%2e%2e/%2e%2e/",
        "o/%00/",
        "o/open/history.db",
        "o/open/index-2.html",
        "o/open/grid-0.html",
    ]
    for path in [*odd, f"o/open/pr-{'9' * 30}.html", "o/open/platform-99.html", "o/open/pr.html"]:
        assert get(f"{site}/ci/{path}", auth=KEY).status_code == 404
    assert len(list(home.rglob("history.db"))) == 2


def test_a_page_may_not_be_framed_cached_or_load_anything(serve):
    headers = get(f"{serve(PASSWORD)}/ci/o/open/", auth=KEY).headers
    assert headers["cache-control"] == "no-store"
    assert "default-src 'none'" in (policy := headers["content-security-policy"])
    assert "frame-ancestors 'none'" in policy and "unsafe" not in policy


def test_a_damaged_history_closes_only_its_own_pages_and_shows_no_path(serve):
    describe("o/open", PUBLIC)
    history_file(Settings.load(), "secret/secret").write_bytes(b"garbage " * 99)
    site = serve(PASSWORD)
    assert get(site).status_code == 200 and get(f"{site}/ci/secret/secret/").status_code == 401
    answer = get(f"{site}/ci/secret/secret/", auth=KEY)
    assert answer.status_code == 503 and "history.db" not in answer.text


@pytest.mark.parametrize("edit", ["public = no", "publik = false", "public = false"])
def test_an_edit_to_the_server_s_profile_closes_the_pages_even_if_mistyped(
    serve, monkeypatch, tmp_path, edit
):
    describe("o/open", PUBLIC)
    (tmp_path / "profile.toml").write_text("[bot]\npublic = true")
    monkeypatch.setenv("AMDBOT_PROFILE", str(tmp_path / "profile.toml"))
    site = serve()
    assert get(f"{site}/ci/o/open/").status_code == 200
    (tmp_path / "profile.toml").write_text(f"[bot]\n{edit}")
    assert get(f"{site}/ci/o/open/").status_code == 404
