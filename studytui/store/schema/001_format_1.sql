-- Format 1. It is released, so a change belongs in the step to a later format.

CREATE TABLE meta (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;

CREATE TABLE protocols (
    hash TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    label TEXT NOT NULL UNIQUE,
    paradigm TEXT NOT NULL,
    content TEXT NOT NULL
) STRICT;

CREATE TABLE populations (
    name TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    settings TEXT NOT NULL
) STRICT;

CREATE TABLE people (
    participant TEXT PRIMARY KEY,
    recruitment_id TEXT,
    lookup TEXT UNIQUE
) STRICT;

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    protocol TEXT NOT NULL REFERENCES protocols (hash),
    population TEXT NOT NULL REFERENCES populations (name),
    kind TEXT NOT NULL,
    participant TEXT NOT NULL,
    seat INTEGER NOT NULL,
    role TEXT NOT NULL,
    interface TEXT NOT NULL,
    schedule INTEGER NOT NULL,
    twin_key TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    parent TEXT REFERENCES sessions (id),
    chain TEXT,
    generation INTEGER,
    status TEXT NOT NULL,
    owner TEXT,
    created TEXT NOT NULL,
    version TEXT NOT NULL,
    schedule_content TEXT
) STRICT;
CREATE INDEX sessions_by_cell ON sessions (protocol, population, schedule);
CREATE INDEX sessions_by_participant ON sessions (participant);
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;
CREATE INDEX sessions_by_chain ON sessions (chain) WHERE chain IS NOT NULL;

-- Only for sessions with several seats.
CREATE TABLE seats (
    session TEXT NOT NULL REFERENCES sessions (id),
    seat INTEGER NOT NULL,
    kind TEXT NOT NULL,
    participant TEXT NOT NULL,
    PRIMARY KEY (session, seat)
) STRICT;

CREATE TABLE events (
    session TEXT NOT NULL REFERENCES sessions (id),
    seq INTEGER NOT NULL,
    time TEXT NOT NULL,
    type TEXT NOT NULL,
    page INTEGER,
    data TEXT NOT NULL,
    PRIMARY KEY (session, seq)
) STRICT;
CREATE INDEX events_by_type ON events (session, type, page);

CREATE TRIGGER events_are_append_only BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;

-- Free text, under the session that first logged it. Erased text is NULL.
CREATE TABLE texts (
    id TEXT PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions (id),
    text TEXT
) STRICT;
CREATE INDEX texts_by_session ON texts (session);

-- An experimenter's marks: a note, exclude, or include, which undoes an earlier exclude.
CREATE TABLE marks (
    id TEXT PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions (id),
    time TEXT NOT NULL,
    type TEXT NOT NULL,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX marks_by_session ON marks (session);

-- Where data went, so that a withdrawal can name what it cannot reach.
CREATE TABLE copies (
    id TEXT PRIMARY KEY,
    time TEXT NOT NULL,
    kind TEXT NOT NULL,
    path TEXT NOT NULL
) STRICT;

CREATE VIEW session_list AS
SELECT id AS session, label AS protocol, population, kind, participant, schedule, status, role,
       attempt, seat, chain, generation, parent, interface, created, version, paradigm,
       hash AS protocol_hash, twin_key
FROM sessions JOIN protocols ON hash = sessions.protocol;

-- Rows of the next three tables are only ever added, or erased by a withdrawal.

-- A person who agreed to take part in a study.
CREATE TABLE visits (
    id TEXT PRIMARY KEY,
    study TEXT NOT NULL,
    participant TEXT NOT NULL,
    session TEXT NOT NULL,
    role TEXT NOT NULL,
    consented TEXT NOT NULL,
    -- Every word of the page that they agreed to.
    consent TEXT NOT NULL,
    -- The study's [lab] table at that moment, in JSON. The rest of the visit follows it.
    terms TEXT NOT NULL
) STRICT;
CREATE INDEX visits_by_participant ON visits (participant);

-- How far a visit has come: task, closing, demographic, debrief, ending, left and paid.
CREATE TABLE visit_steps (
    visit TEXT NOT NULL,
    step TEXT NOT NULL,
    -- A demographic question's name, the outcome that was paid for, and otherwise empty.
    name TEXT NOT NULL,
    participant TEXT NOT NULL,
    time TEXT NOT NULL,
    -- A demographic answer, NULL if skipped. For the ending, the pay that was shown, in JSON.
    value TEXT,
    PRIMARY KEY (visit, step, name)
) STRICT;

-- Someone read the consent page and said no. Nothing tells who.
CREATE TABLE declines (
    id TEXT PRIMARY KEY,
    study TEXT NOT NULL,
    role TEXT NOT NULL,
    time TEXT NOT NULL,
    consent TEXT NOT NULL
) STRICT;

-- A study's [exclude] table, for each of its protocols by name. The latest row holds.
CREATE TABLE exclusion_rules (
    id TEXT PRIMARY KEY,
    time TEXT NOT NULL,
    protocol_name TEXT NOT NULL,
    study TEXT NOT NULL,
    rules TEXT NOT NULL
) STRICT;

-- Outlives a withdrawal, so that importing the same file again does not bring a person back.
-- The mark is a hash of their ID with their rounds: only that file can be matched against it.
CREATE TABLE import_marks (
    imported_as TEXT PRIMARY KEY,
    rounds INTEGER NOT NULL,
    mark TEXT NOT NULL
) STRICT;

-- Whoever holds a token is that participant.
CREATE TABLE personal_links (
    token TEXT PRIMARY KEY,
    study TEXT NOT NULL,
    participant TEXT NOT NULL,
    pilot INTEGER NOT NULL
) STRICT;
CREATE INDEX personal_links_by_participant ON personal_links (participant);

-- Whoever holds a token can take part under an ID that nobody has used.
CREATE TABLE study_links (
    token TEXT PRIMARY KEY,
    study TEXT NOT NULL,
    pilot INTEGER NOT NULL
) STRICT;

-- The pseudonyms of people who withdrew, so that no merge brings them back.
CREATE TABLE tombstones (
    pseudonym TEXT PRIMARY KEY,
    since TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- Recognises a withdrawn recruitment ID without holding it. Not linked to any pseudonym.
CREATE TABLE withdrawn_ids (
    digest TEXT PRIMARY KEY,
    salt TEXT NOT NULL
) STRICT, WITHOUT ROWID;
