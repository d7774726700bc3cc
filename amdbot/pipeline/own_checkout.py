"""Tells the user who asked how their checkout differs from the commit that CI tested."""

from amdbot.model import Report
from amdbot.prose import code, count
from amdbot.providers import Target
from amdbot.providers.checkout import Checkout


def with_checkout(report: Report, target: Target) -> Report:
    """The report as it is shown. What is stored or posted says nothing of anyone's checkout."""
    warnings = checkout_warnings(target, report.sha)
    update = {
        "coverage_warnings": warnings + report.coverage_warnings,
        "notes": [*target.remarks, *report.notes],
    }
    return report.model_copy(update=update)


def is_push_unseen(target: Target, sha: str) -> bool:
    """The checkout has pushed past this commit, or over it, and the host may not show that yet."""
    if target.sha or target.local is None or target.local.pushed in (None, sha):
        return False
    return bool(Checkout(target.local.folder).count(sha, target.local.pushed or ""))


def checkout_warnings(target: Target, sha: str | None) -> list[str]:
    """Prose. `sha` is the commit that CI tests."""
    if (local := target.local) is None or sha is None:
        return []
    checkout, is_head = Checkout(local.folder), local.name == "HEAD"
    ref = "HEAD" if is_head else f"refs/heads/{local.name}"
    branch, tested = f"Your local {code(local.name)}", f"{code(sha[:7])}, which this report is of"
    ahead, behind = checkout.count(sha, ref), checkout.count(ref, sha)
    found = []
    if ahead is None or behind is None:
        found.append(f"{branch} is not at {tested}: that commit has not been fetched.")
    elif ahead and behind:
        counts = f"it has {count(ahead, 'commit')} more, and lacks {behind}"
        found.append(f"{branch} differs from {tested}: {counts}. CI has not tested what you have.")
    elif ahead:
        found.append(
            f"{branch} is {count(ahead, 'commit')} ahead of {tested}. CI has not tested what you have."
        )
    elif behind:
        found.append(f"{branch} is {count(behind, 'commit')} behind {tested}.")
    if (is_head or checkout.current_branch == local.name) and checkout.has_edits:
        found.append("Your checkout has uncommitted edits, which CI has not tested.")
    return found
