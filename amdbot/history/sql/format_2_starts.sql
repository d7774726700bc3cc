-- The jobs that experiments have asked for, noted before the request is sent. `sha` is the PR commit that pays,
-- `jobs` is 0 once the request is known to have failed, and `run` is the provider's id once it is known.
CREATE TABLE starts (key TEXT PRIMARY KEY, sha TEXT NOT NULL, jobs INTEGER NOT NULL, at REAL NOT NULL, run BLOB);
