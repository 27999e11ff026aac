-- Format 1 knew one time, which serves as the steady time too.

ALTER TABLE blocks ADD COLUMN steady_time REAL NOT NULL DEFAULT 0;
UPDATE blocks SET steady_time = time;
DROP INDEX blocks_in_order;
CREATE INDEX blocks_in_order ON blocks (steady_time);

ALTER TABLE folded ADD COLUMN steady_time REAL NOT NULL DEFAULT 0;
UPDATE folded SET steady_time = time;
