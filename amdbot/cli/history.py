"""`amdbot history`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from amdbot.errors import AmdbotError

if TYPE_CHECKING:
    from amdbot.config import Settings
    from amdbot.history import History, Question
    from amdbot.history.queries.digest import Digest

app = typer.Typer()


@app.command("history")
def history(
    repo: Annotated[
        str | None,
        typer.Option(metavar="OWNER/NAME", help="By default the only one recorded, else this checkout's."),
    ] = None,
    test: Annotated[str | None, typer.Option(help="Results of the tests with this in their name.")] = None,
    job: Annotated[str | None, typer.Option(help="Results of the jobs with this in their name.")] = None,
    fingerprint: Annotated[str | None, typer.Option(help="Failures whose fingerprint starts so.")] = None,
    error: Annotated[
        str | None, typer.Option(metavar="WORDS", help="Failures whose error has all of these words.")
    ] = None,
    pr: Annotated[int | None, typer.Option(min=1, max=10**9, help="Results of this pull request.")] = None,
    main: Annotated[bool, typer.Option("--main", help="Only results on the default branch.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=100_000, help="The most rows to show.")] = 30,
    accuracy: Annotated[bool, typer.Option("--accuracy", help="Grade past verdicts on PRs.")] = False,
    known: Annotated[bool, typer.Option("--known", help="List the known issues.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the answer as JSON.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the CI health pages here.")] = None,
    tracker: Annotated[bool, typer.Option("--tracker", help="Print what is broken, as Markdown.")] = False,
    digest: Annotated[
        bool, typer.Option("--digest", help="What is new, still failing and fixed since the night before.")
    ] = False,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help="With --digest: a date, or a span such as 7d.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="With --digest: its last day.")] = None,
    post: Annotated[
        bool, typer.Option("--post", help="Keep --tracker's issues, or send --digest to Slack or Teams.")
    ] = False,
) -> None:
    """Show what is broken, flaky or sick, or the results of a test, a job, an error or a PR."""
    from amdbot.config import Settings
    from amdbot.history import History, Question, history_file
    from amdbot.pipeline.repositories import recorded_repository

    question = Question(test, job, fingerprint, main, error=error, pr=pr)
    _check_options(question, [accuracy, known, digest], bool(html), tracker, as_json)
    if post and not (tracker or digest):
        raise AmdbotError("--post posts the tracker issues or the digest. Add --tracker or --digest")
    if (since, until) != (None, None) and not digest:
        raise AmdbotError("--since and --until choose the digest's period. Add --digest")
    settings = Settings.load()
    repo = recorded_repository(settings, repo)
    with History(history_file(settings, repo)) as opened:
        if html:
            from amdbot.service.http.web import write_site

            print(write_site(opened, html))
        elif tracker:
            _track(opened, settings, repo, post)
        elif digest:
            _digest(opened, settings, (since, until), limit, as_json, post)
        elif accuracy or known:
            _verdicts(opened, accuracy, limit, as_json)
        elif any(question):
            _search(opened, question, limit, as_json)
        else:
            _overview(opened, limit, as_json)


def _check_options(question: "Question", views: list[bool], html: bool, tracker: bool, as_json: bool) -> None:
    if sum([*views, html or tracker or any(question)]) > 1:
        raise AmdbotError(
            "--accuracy, --known and --digest go with no other view or search. Ask for one at a time"
        )
    if sum([html, tracker, as_json or any(question)]) > 1:
        raise AmdbotError("--html and --tracker each stand alone. Drop the other options, but for --repo")
    if "" in question:
        raise AmdbotError("An empty name would match everything. Give a part of one")


def _track(history: "History", settings: "Settings", repo: str, post: bool) -> None:
    from amdbot.monitor.tracker import post_trackers, trackers
    from amdbot.providers.github import connect

    if post:
        with connect(settings, repo) as github:
            printed = post_trackers(github, history)
    else:
        printed = [tracker.body for tracker in trackers(history)]
    if printed:
        print("\n".join(printed))
    else:
        print("No workflow is known to be broken, so there is nothing to track.", file=sys.stderr)


def _digest(
    history: "History",
    settings: "Settings",
    period: tuple[str | None, str | None],
    limit: int,
    as_json: bool,
    post: bool,
) -> None:
    from amdbot.cli.history_digest import show_digest
    from amdbot.monitor.digest.message import paragraphs
    from amdbot.monitor.digest.read import read_digest

    digest = read_digest(history, *period)
    if as_json:
        _print_json(history, digest=digest)
    else:
        show_digest(paragraphs(digest, history.about(), limit))
    if post:
        _post_digest(digest, history, settings, limit)


def _post_digest(digest: "Digest", history: "History", settings: "Settings", limit: int) -> None:
    """One chat's failure does not keep it from the other."""
    from amdbot.monitor.digest.chat import chats, post_digest

    failures = []
    for chat in chats(settings):
        try:
            post_digest(chat, digest, history.about(), limit)
            print(f"Sent to {chat.name}.", file=sys.stderr)
        except AmdbotError as error:
            failures.append(f"The digest was not sent to {chat.name}. {error}")
    if failures:
        raise AmdbotError(". ".join(failures))


def _search(history: "History", question: "Question", limit: int, as_json: bool) -> None:
    from amdbot.cli import history_tables
    from amdbot.history import health_of

    with health_of(history) as health:
        entries = health.search(question, limit)
    if as_json:
        _print_json(history, results=entries)
    else:
        history_tables.show_results(entries)


def _overview(history: "History", limit: int, as_json: bool) -> None:
    from amdbot.cli import history_tables
    from amdbot.history import health_of

    with health_of(history) as health:
        if not as_json:
            history_tables.show_health(health, limit)
            return
        lists = {"breaks": health.breaks, "unexplained": health.unexplained}
        _print_json(history, **lists, flakes=health.flakes(limit), sick_runners=health.sick_runners)


def _verdicts(history: "History", accuracy: bool, limit: int, as_json: bool) -> None:
    from amdbot.cli import history_verdicts
    from amdbot.history import health_of

    with health_of(history) as health:
        if accuracy and as_json:
            _print_json(history, accuracy=health.accuracy)
        elif accuracy:
            history_verdicts.show_accuracy(health.accuracy, limit)
        elif as_json:
            _print_json(history, known_issues=health.known_issues)
        else:
            history_verdicts.show_known(health.known_issues, limit)


def _print_json(history: "History", **lists: object) -> None:
    from pydantic_core import to_jsonable_python

    answer = {"schema": 1, "repo": history.about().repo, **lists}
    print(json.dumps(to_jsonable_python(answer, inf_nan_mode="null"), indent=2))
