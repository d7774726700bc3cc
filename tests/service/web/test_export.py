import re
import subprocess
import sys

import pytest

from amdbot.demo.history import record_example
from amdbot.errors import AmdbotError
from amdbot.history import health_of
from amdbot.service.http.web import write_site
from amdbot.service.http.web.site import PER_PAGE
from tests.history.seeding import CI, job
from tests.render.reports import report


@pytest.mark.parametrize("seed", range(3))
def test_what_the_example_plants_is_found_whatever_chance_adds(history, seed):
    record_example(history, seed)
    with health_of(history) as health:
        broken = "test/registered/core/test_kv_cache.py::TestKVCache::test_evict"
        flaky = "test/registered/prefill_only/test_reward_models.py"
        [planted] = [found for found in health.breaks if found.tests == [broken]]
        assert planted.ranking.suspects[0].commit.title == "Free evicted pages in one batch"
        assert any(found.image_change for found in health.breaks)
        assert {flake.test for flake in health.flakes()} == {flaky, "test/registered/lora/test_lora.py"}
        assert [runner.name for runner in health.runners if runner.sick] == ["mi325-runner-3"]


def test_an_empty_history_does_not_claim_that_main_is_green(history, tmp_path):
    page = write_site(history, tmp_path / "site").read_text()
    assert "No run is recorded yet" in page and "Nothing is broken" not in page


def test_a_long_list_goes_on_over_further_pages(history, tmp_path):
    how_many = PER_PAGE["index"] + 1
    CI(history).run(job(failing={f"t{n}": f"fp{n}" for n in range(how_many)}))
    first = write_site(history, tmp_path / "site").read_text()
    both = first + (tmp_path / "site" / "index-2.html").read_text()
    assert 'href="index-2.html"' in first and len(set(re.findall(r"Error: fp\d+", both))) == how_many


def test_a_new_export_removes_its_own_stale_pages_and_nothing_else(history, tmp_path):
    history.save_report(report(pr=7, generated_at="2020-01-01T00:00:00Z"))
    site = write_site(history, tmp_path / "site").parent
    (site / "notes.html").write_text("mine")
    assert (site / "pr-7.html").exists()
    history.prune(1)
    write_site(history, site)
    assert not (site / "pr-7.html").exists() and (site / "notes.html").read_text() == "mine"


def test_someone_elses_page_is_not_overwritten(history, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(AmdbotError, match=r"index\.html is not a page that amdbot wrote"):
        write_site(history, tmp_path)
    assert [file.read_text() for file in tmp_path.glob("*.html")] == ["mine"]
    with pytest.raises(AmdbotError, match="Cannot write the pages"):
        write_site(history, tmp_path / "index.html")


def test_an_export_needs_no_web_server():
    check = "import sys, amdbot.demo.web; sys.exit(bool({'fastapi', 'dbos'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
