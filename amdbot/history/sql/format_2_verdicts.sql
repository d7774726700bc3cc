-- Each verdict that a failure of an open PR was given, as it was first given: one that is taken back stays.
-- `job` is the provider's id, `test` is empty outside the tests, and `reason` is the kind that decided.
CREATE TABLE verdicts (
    pr INTEGER NOT NULL, sha TEXT NOT NULL, platform TEXT NOT NULL, fingerprint TEXT NOT NULL,
    test TEXT NOT NULL, related TEXT NOT NULL, reason TEXT NOT NULL, at REAL NOT NULL, job BLOB NOT NULL,
    title TEXT, headline TEXT NOT NULL, url TEXT,
    PRIMARY KEY (pr, sha, platform, fingerprint, test, related)
);
CREATE INDEX verdicts_by_time ON verdicts (at);

-- When a PR was merged into the default branch.
CREATE TABLE merges (pr INTEGER PRIMARY KEY, at REAL NOT NULL);

-- In these, `value` is compressed JSON, and `at` is when it last changed.
CREATE TABLE known_issues (key TEXT PRIMARY KEY, test TEXT NOT NULL, at REAL NOT NULL, value BLOB NOT NULL);
CREATE TABLE disputes (key TEXT PRIMARY KEY, pr INTEGER NOT NULL, at REAL NOT NULL, value BLOB NOT NULL);
CREATE TABLE posted_gates (pr INTEGER PRIMARY KEY, at REAL NOT NULL, value BLOB NOT NULL);
