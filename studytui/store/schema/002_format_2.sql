-- Format 2. It is released, so a change belongs in the step to a later format.

-- Lets verify notice damage that a replay cannot, as in free text or an imported session.
CREATE TABLE checksums (
    session TEXT PRIMARY KEY REFERENCES sessions (id) ON DELETE CASCADE,
    -- How many of the session's events it covers.
    events INTEGER NOT NULL,
    crc INTEGER NOT NULL
) STRICT;

-- What `import --keep` brought with a session, such as the participant's age.
CREATE TABLE covariates (
    session TEXT NOT NULL REFERENCES sessions (id),
    name TEXT NOT NULL,
    -- NULL if the file's cell was empty.
    value TEXT,
    PRIMARY KEY (session, name)
) STRICT;

-- A protocol crossed with a study's factors: the levels, and each cell's name and fingerprint, in
-- JSON. Rows are only ever added. Where two name the same cell, the later one holds.
CREATE TABLE designs (
    id TEXT PRIMARY KEY,
    time TEXT NOT NULL,
    study TEXT NOT NULL,
    content TEXT NOT NULL
) STRICT;

-- Who is in a lobby or a shared game, and at which process. It is of no use in another file.
CREATE TABLE presence (
    visit TEXT PRIMARY KEY,
    participant TEXT NOT NULL,
    -- The token of the process that has their screen. NULL while they are away.
    owner TEXT,
    arrived TEXT NOT NULL,
    last_seen TEXT NOT NULL,
    waited_s REAL NOT NULL
) STRICT;

CREATE INDEX seats_by_participant ON seats (participant);
CREATE INDEX visits_in_lobby ON visits (study) WHERE session = '';

-- The persona that a model's session began with, where placeholders were filled.
CREATE TABLE personas (
    session TEXT PRIMARY KEY REFERENCES sessions (id),
    text TEXT NOT NULL,
    -- The person's session whose answers filled it, so that their withdrawal finds it.
    source TEXT REFERENCES sessions (id)
) STRICT;
CREATE INDEX personas_by_source ON personas (source) WHERE source IS NOT NULL;

-- Each version of a study's analysis plan, and when a database first saw it. A merged file can
-- have several rows for one fingerprint, and the earliest holds.
CREATE TABLE plans (
    id TEXT PRIMARY KEY,
    time TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    study TEXT NOT NULL,
    content TEXT NOT NULL
) STRICT;
