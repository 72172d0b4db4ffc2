-- The step from format 2 to format 3.

-- The parts of a visit, in the order that its person meets them. `visits.session` repeats the
-- first one's session.
CREATE TABLE visit_parts (
    visit TEXT NOT NULL,
    -- From 1.
    position INTEGER NOT NULL,
    -- Empty in a visit from before studies had parts.
    name TEXT NOT NULL,
    participant TEXT NOT NULL,
    -- Empty until they come to the part and get a place in it.
    session TEXT NOT NULL,
    PRIMARY KEY (visit, position)
) STRICT;
CREATE INDEX visit_parts_by_session ON visit_parts (session, name, position);
INSERT INTO visit_parts SELECT id, 1, '', participant, session FROM visits;
DROP INDEX visits_in_lobby;

-- The part whose lobby or game they last came to.
ALTER TABLE presence ADD COLUMN position INTEGER NOT NULL DEFAULT 1;

-- Whoever came to a lobby is owed its pay. Unlike their presence, a step goes along in a merge.
INSERT INTO visit_steps
SELECT visit, 'lobby', '', presence.participant, arrived, NULL
FROM presence JOIN visits ON id = visit WHERE session = '';

-- Whom each twin matches. In a chain, each generation matches the same generation. One session can
-- serve as the twin of a person and also of a bot, but never of two people in one protocol.
CREATE TABLE twins (
    session TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    matched TEXT NOT NULL REFERENCES sessions (id),
    PRIMARY KEY (session, matched)
) STRICT, WITHOUT ROWID;
CREATE INDEX twins_by_matched ON twins (matched);
CREATE INDEX personas_by_text ON personas (text, session);

-- Earlier formats tell whom a twin matches if its persona came from that person,
INSERT INTO twins
SELECT session, source FROM personas JOIN sessions ON id = session
WHERE source IS NOT NULL AND role = 'ordinary';

-- or if only one person had completed its schedule. The next --match claims the others.
INSERT INTO twins
SELECT twin.id, min(person.id) FROM sessions AS twin CROSS JOIN sessions AS person
    ON person.protocol = twin.protocol
    AND person.population IN (SELECT name FROM populations WHERE name != twin.population)
    AND (person.schedule, person.twin_key, person.seat) = (twin.schedule, twin.twin_key, twin.seat)
WHERE twin.kind != 'human' AND twin.role = 'ordinary' AND twin.parent IS NULL
    AND twin.interface != 'import' AND twin.status != 'orphaned'
    AND twin.id NOT IN (SELECT session FROM twins)
    AND NOT EXISTS (SELECT 1 FROM sessions WHERE chain = twin.id AND kind = 'human')
    AND person.kind = 'human' AND person.role = 'ordinary' AND person.parent IS NULL
    AND person.status IN ('completed', 'withdrawn') AND person.created <= twin.created
GROUP BY twin.id HAVING count(*) = 1;

INSERT INTO twins
SELECT later.id, theirs.id FROM twins
    CROSS JOIN sessions AS later ON later.chain = twins.session AND later.generation > 1
    CROSS JOIN sessions AS theirs ON theirs.chain = twins.matched
WHERE theirs.generation = later.generation AND theirs.status = 'completed';

-- What the database was told about a study. Rows are only ever added, and for one kind and
-- subject the latest holds.
CREATE TABLE history (
    id TEXT PRIMARY KEY,
    time TEXT NOT NULL,
    -- rules: a study's [exclude] table, for the protocol that `subject` names.
    -- design: the protocol that `subject` names, crossed with a study's factors.
    -- part: the part of a study that the protocol named by `subject` is in.
    -- plan: the analysis plan with the fingerprint `subject`. Here the earliest row holds.
    -- question: collecting stopped, since the protocol that `subject` names had been edited.
    -- edit: whether the version with the hash `subject` is the same condition as an earlier one.
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    -- The name of the study's file, where it is known.
    study TEXT NOT NULL,
    content TEXT NOT NULL
) STRICT;

INSERT INTO history SELECT id, time, 'rules', protocol_name, study, rules FROM exclusion_rules;
INSERT INTO history
    SELECT id, time, 'design', json_extract(content, '$.base'), study, content FROM designs;
INSERT INTO history SELECT id, time, 'plan', fingerprint, study, content FROM plans;
DROP TABLE exclusion_rules;
DROP TABLE designs;
DROP TABLE plans;

-- A query of what format 2 stored still finds it.
CREATE VIEW exclusion_rules AS SELECT id, time, subject AS protocol_name, study, content AS rules
    FROM history WHERE kind = 'rules';
CREATE VIEW designs AS SELECT id, time, study, content FROM history WHERE kind = 'design';
CREATE VIEW plans AS SELECT id, time, subject AS fingerprint, study, content
    FROM history WHERE kind = 'plan';

-- The versions of a protocol that a researcher called one condition. It follows from the edits
-- in `history`, and is made anew when they change.
CREATE TABLE pooled_versions (
    pooled TEXT PRIMARY KEY REFERENCES protocols (hash),
    -- The hash and the label of the first of them.
    first TEXT NOT NULL,
    first_label TEXT NOT NULL
) STRICT;

-- Each protocol's hash, with every version of its condition.
CREATE VIEW same_condition AS
SELECT hash, coalesce(other.pooled, hash) AS version FROM protocols
LEFT JOIN pooled_versions AS own ON own.pooled = hash
LEFT JOIN pooled_versions AS other ON other.first = own.first;

DROP VIEW session_list;
CREATE VIEW session_list AS
SELECT id AS session,
       coalesce((SELECT first_label FROM pooled_versions WHERE pooled = hash), label) AS protocol,
       population, kind, participant, schedule, status, role,
       attempt, seat, chain, generation, parent, interface, created, version, paradigm,
       coalesce((SELECT first FROM pooled_versions WHERE pooled = hash), hash) AS protocol_hash,
       twin_key, hash AS protocol_version
FROM sessions JOIN protocols ON hash = sessions.protocol;

-- A session from before calls were checked, in which a server dropped part of a model's chat.
CREATE TABLE lost_context (
    session TEXT PRIMARY KEY REFERENCES sessions (id)
) STRICT;

-- How many rows `people` had by then, which tells whom the copy may hold whatever the clocks said.
-- NULL, for a note from another file or an older format, stands for anyone.
ALTER TABLE copies ADD COLUMN people INTEGER;

-- One ID in one file is one person, also where each condition is imported by its own command.
ALTER TABLE import_marks ADD COLUMN file_hash TEXT;

-- A long list in a protocol, such as its stimuli, which a study's conditions usually share.
-- `protocols.content` refers to it as {"$list": hash}.
CREATE TABLE long_lists (
    hash TEXT PRIMARY KEY,
    content TEXT NOT NULL
) STRICT;

-- These keep an arrival at a server quick, however many came before.
DROP INDEX sessions_by_cell;
CREATE INDEX sessions_by_cell ON sessions (protocol, population, schedule, role, kind, status);
CREATE INDEX people_playing ON sessions (owner) WHERE kind = 'human' AND status = 'unfinished';
CREATE INDEX people_present ON presence (owner) WHERE owner IS NOT NULL;
