-- Whether a PR was open when it was last read, at `at`. `sha` was its head then.
CREATE TABLE pulls (pr INTEGER PRIMARY KEY, sha TEXT NOT NULL, open INTEGER NOT NULL, at REAL NOT NULL);
CREATE INDEX pulls_by_sha ON pulls (sha);
