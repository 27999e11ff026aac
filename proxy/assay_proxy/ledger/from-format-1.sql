-- Format 1 knew one time, which serves as the steady time too.

ALTER TABLE blocks ADD COLUMN steady_time REAL NOT NULL DEFAULT 0;
UPDATE blocks SET steady_time = time;
DROP INDEX blocks_in_order;
CREATE INDEX blocks_in_order ON blocks (steady_time);

ALTER TABLE folded ADD COLUMN steady_time REAL NOT NULL DEFAULT 0;
UPDATE folded SET steady_time = time;

-- It knew no places, and counted neither lost work nor minutes.

ALTER TABLE workers RENAME TO placed_workers;
ALTER TABLE tallies RENAME TO placed_tallies;

CREATE TABLE new_workers (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    algorithm TEXT NOT NULL,
    last_day INTEGER NOT NULL,
    port TEXT NOT NULL,
    route TEXT NOT NULL,
    upstream TEXT NOT NULL,
    split TEXT NOT NULL,
    UNIQUE (name, algorithm, port, route, upstream, split)
);
INSERT INTO new_workers SELECT *, '', '', '', '' FROM placed_workers;
DROP TABLE placed_workers;
ALTER TABLE new_workers RENAME TO placed_workers;

CREATE TABLE new_recent (
    start INTEGER NOT NULL,
    algorithm TEXT NOT NULL,
    name TEXT NOT NULL,
    accepted INTEGER NOT NULL,
    work TEXT NOT NULL,
    rejected INTEGER NOT NULL,
    stale INTEGER NOT NULL,
    duplicate INTEGER NOT NULL,
    low_difficulty INTEGER NOT NULL,
    upstream_accepted INTEGER NOT NULL,
    upstream_work TEXT NOT NULL,
    upstream_rejected INTEGER NOT NULL,
    upstream_unanswered INTEGER NOT NULL,
    upstream_lost_work TEXT NOT NULL,
    minutes INTEGER NOT NULL,
    port TEXT NOT NULL,
    route TEXT NOT NULL,
    upstream TEXT NOT NULL,
    split TEXT NOT NULL,
    PRIMARY KEY (start, algorithm, port, route, upstream, split, name)
) WITHOUT ROWID;
INSERT INTO new_recent SELECT *, '0', 0, '', '', '', '' FROM recent;
DROP TABLE recent;
ALTER TABLE new_recent RENAME TO recent;

ALTER TABLE placed_tallies ADD COLUMN upstream_lost_work TEXT NOT NULL DEFAULT '0';
ALTER TABLE placed_tallies ADD COLUMN minutes INTEGER NOT NULL DEFAULT 0;

-- It knew no chains, and neither followed blocks nor kept best shares.

ALTER TABLE shifts ADD COLUMN chain TEXT NOT NULL DEFAULT '';

ALTER TABLE blocks ADD COLUMN id TEXT NOT NULL DEFAULT '';
ALTER TABLE blocks ADD COLUMN chain TEXT NOT NULL DEFAULT '';
ALTER TABLE blocks ADD COLUMN parent_chain TEXT NOT NULL DEFAULT '';
ALTER TABLE blocks ADD COLUMN height INTEGER;
ALTER TABLE blocks ADD COLUMN paid TEXT NOT NULL DEFAULT '{}';
ALTER TABLE blocks ADD COLUMN owed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE blocks ADD COLUMN maturity INTEGER NOT NULL DEFAULT 0;
ALTER TABLE blocks ADD COLUMN state TEXT;
ALTER TABLE blocks ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;

CREATE TABLE best_shares (
    port TEXT NOT NULL,
    worker TEXT NOT NULL,
    difficulty REAL NOT NULL,
    time REAL NOT NULL,
    PRIMARY KEY (port, worker)
) WITHOUT ROWID;
