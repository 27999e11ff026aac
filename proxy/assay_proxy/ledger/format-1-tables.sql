-- Two tables in the shape that format 1 gave them, for programs that were written for it.
-- A name has a row in workers for each of its places.
CREATE VIEW workers AS SELECT id, name, algorithm, last_day FROM placed_workers;
CREATE TRIGGER add_worker INSTEAD OF INSERT ON workers BEGIN
    INSERT INTO placed_workers VALUES (new.id, new.name, new.algorithm, new.last_day, '', '', '', '');
END;

CREATE VIEW tallies AS
SELECT span, start, worker, accepted, work, rejected, stale, duplicate, low_difficulty,
    upstream_accepted, upstream_work, upstream_rejected, upstream_unanswered
FROM placed_tallies;
CREATE TRIGGER add_tally INSTEAD OF INSERT ON tallies BEGIN
    INSERT INTO placed_tallies VALUES (
        new.span, new.start, new.worker, new.accepted, new.work, new.rejected, new.stale,
        new.duplicate, new.low_difficulty, new.upstream_accepted, new.upstream_work,
        new.upstream_rejected, new.upstream_unanswered, '0', 0
    );
END;
