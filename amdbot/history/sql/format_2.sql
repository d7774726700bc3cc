-- A provider's id moves to `external_id`. The old ids stay as the file's own row numbers, so the large
-- tables are not rewritten.
ALTER TABLE runs ADD COLUMN external_id BLOB;
UPDATE runs SET external_id = id;
CREATE UNIQUE INDEX runs_by_external_id ON runs (external_id);

ALTER TABLE jobs ADD COLUMN external_id BLOB;
UPDATE jobs SET external_id = id;
CREATE UNIQUE INDEX jobs_by_external_id ON jobs (external_id);

CREATE INDEX copies_by_job ON copies (job_id);

ALTER TABLE rounds RENAME TO platform_runs;
DROP INDEX rounds_by_run;
CREATE INDEX platform_runs_by_run ON platform_runs (run_id);

ALTER TABLE jobs RENAME COLUMN colour TO result;
UPDATE jobs SET result = iif(result = 'green', 'passed', 'failed') WHERE result NOT NULL;

ALTER TABLE runs RENAME COLUMN lane TO run_kind;
ALTER TABLE platform_runs RENAME COLUMN lane TO run_kind;
ALTER TABLE results RENAME COLUMN lane TO run_kind;
ALTER TABLE causes RENAME COLUMN lane TO run_kind;
ALTER TABLE measurements RENAME COLUMN lane TO run_kind;

-- `runs`, `platforms` and `trackers` refer to a workflow by `label`: its name, and its path too if another
-- has that name. `named_at` dates the run that gave the name.
CREATE TABLE workflows (
    path TEXT PRIMARY KEY, external_id BLOB, name TEXT NOT NULL, label TEXT NOT NULL UNIQUE,
    named_at INTEGER NOT NULL
);

-- A JSON list of the names and titles that format 1 opened this workflow's issues under.
ALTER TABLE trackers ADD COLUMN former_keys TEXT NOT NULL DEFAULT '[]';

-- What each PR's comment last showed, which the next report is held against. `reports` has the last look.
CREATE TABLE posted_reports (pr INTEGER PRIMARY KEY, at REAL NOT NULL, report BLOB NOT NULL);
INSERT INTO posted_reports SELECT pr, at, report FROM reports;

CREATE INDEX jobs_by_runner ON jobs (runner, at);
CREATE INDEX runs_by_pr ON runs (pr, at) WHERE pr NOT NULL;
CREATE INDEX runs_by_sha ON runs (sha);

-- The search for a break's culprit. `culprit_sha` and `culprit_pr` are set once runs have confirmed one.
-- `tests` is a JSON list, and `at` the time of the last change.
CREATE TABLE bisections (
    cause TEXT NOT NULL, green_sha TEXT NOT NULL, red_sha TEXT NOT NULL, at REAL NOT NULL,
    state TEXT NOT NULL, fingerprint TEXT NOT NULL, tests TEXT NOT NULL, culprit_sha TEXT, culprit_pr INTEGER,
    bisection BLOB NOT NULL,
    PRIMARY KEY (cause, green_sha, red_sha)
);
