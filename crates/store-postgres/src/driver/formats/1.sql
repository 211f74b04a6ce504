-- Format 1. Every change is one call of a function below, so a client that stalls holds no lock.

CREATE TABLE runs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    status text NOT NULL,
    workspace text NOT NULL,
    started_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    next_seq bigint NOT NULL,
    summary text NOT NULL
) WITH (fillfactor = 70);
CREATE INDEX ON runs (started_at, id);
CREATE INDEX ON runs (status, started_at, id);

-- Text, since jsonb refuses \u0000 and reorders the keys of signed parts.
CREATE TABLE events (run bigint, seq bigint, json text NOT NULL, PRIMARY KEY (run, seq));
CREATE TABLE blobs (run bigint, name text, content bytea NOT NULL, PRIMARY KEY (run, name));

CREATE SEQUENCE fences;
CREATE TABLE leases (
    name text PRIMARY KEY,
    fence bigint NOT NULL,
    term interval NOT NULL,
    renewed_at timestamptz NOT NULL,
    -- The writer's latest append and its outcome, for a writer that did not hear it.
    appends bigint NOT NULL DEFAULT 0,
    refused_by text,
    room bigint
) WITH (fillfactor = 50);

-- No one can renew while the server is down, so a restart gives every lease a new term.
CREATE VIEW live_leases AS
SELECT name FROM leases WHERE greatest(renewed_at, pg_postmaster_start_time()) + term > clock_timestamp();

CREATE TABLE holds (
    run bigint,
    id numeric,
    day bigint NOT NULL,
    model text NOT NULL,
    pool text,
    amount numeric NOT NULL,
    PRIMARY KEY (run, id)
);
CREATE TABLE accounts (
    day bigint,
    model text COLLATE "C",
    requests bigint NOT NULL DEFAULT 0,
    unpriced bigint NOT NULL DEFAULT 0,
    input_tokens numeric NOT NULL DEFAULT 0,
    cache_read_tokens numeric NOT NULL DEFAULT 0,
    cache_write_tokens numeric NOT NULL DEFAULT 0,
    output_tokens numeric NOT NULL DEFAULT 0,
    cost numeric NOT NULL DEFAULT 0,
    held numeric NOT NULL,
    PRIMARY KEY (day, model)
) WITH (fillfactor = 10);
CREATE TABLE pools (name text PRIMARY KEY, cost numeric NOT NULL DEFAULT 0, held numeric NOT NULL)
WITH (fillfactor = 10);

CREATE FUNCTION saturated(figure numeric) RETURNS bigint LANGUAGE sql IMMUTABLE
AS 'SELECT greatest(0, least(figure, 9223372036854775807))::bigint';

-- Takes a run's lease. Asking again with the same fence changes nothing.
CREATE FUNCTION take(run_name text, new_fence bigint, term_ms bigint, is_new boolean) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    taken boolean;
    written boolean;
BEGIN
    INSERT INTO leases VALUES (run_name, new_fence, term_ms * interval '1 ms', clock_timestamp())
    ON CONFLICT (name) DO NOTHING;
    PERFORM FROM leases WHERE name = run_name FOR UPDATE;
    IF NOT FOUND THEN
        RAISE 'the lease was released meanwhile' USING ERRCODE = 'serialization_failure';
    END IF;
    UPDATE leases
    SET fence = new_fence, term = term_ms * interval '1 ms', renewed_at = clock_timestamp(), appends = 0
    WHERE name = run_name AND (fence = new_fence OR NOT EXISTS (SELECT FROM live_leases WHERE name = run_name));
    taken := FOUND;
    written := EXISTS (SELECT FROM runs WHERE name = run_name);
    IF is_new AND (written OR NOT taken) THEN
        RAISE '%', run_name USING ERRCODE = 'DT001';
    ELSIF NOT is_new AND NOT written THEN
        RAISE '%', run_name USING ERRCODE = 'DT002';
    ELSIF NOT taken THEN
        RAISE '%', run_name USING ERRCODE = 'DT003';
    END IF;
END $$;

-- One transaction at a time moves money, which is what makes a cap hold across machines.
CREATE FUNCTION lock_ledger() RETURNS void LANGUAGE sql
AS $$ SELECT pg_advisory_xact_lock('accounts'::regclass::oid::bigint) $$;

-- Ends a hold. One that does not stand changes nothing. `charge` is null if nothing was billed.
CREATE FUNCTION settle(run_id bigint, hold_id numeric, charge jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    hold holds;
    paid numeric := coalesce((charge->>'cost')::numeric, 0);
BEGIN
    DELETE FROM holds WHERE run = run_id AND id = hold_id RETURNING * INTO hold;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    UPDATE accounts SET
        held = held - hold.amount,
        cost = cost + paid,
        requests = requests + (charge IS NOT NULL)::int,
        unpriced = unpriced + (charge IS NOT NULL AND charge->>'cost' IS NULL)::int,
        input_tokens = input_tokens + coalesce((charge#>>'{usage,input_tokens}')::numeric, 0),
        cache_read_tokens = cache_read_tokens + coalesce((charge#>>'{usage,cache_read_tokens}')::numeric, 0),
        cache_write_tokens = cache_write_tokens + coalesce((charge#>>'{usage,cache_write_tokens}')::numeric, 0),
        output_tokens = output_tokens + coalesce((charge#>>'{usage,output_tokens}')::numeric, 0)
    WHERE day = hold.day AND model = hold.model;
    UPDATE pools SET held = held - hold.amount, cost = cost + paid WHERE name = hold.pool;
END $$;

-- Of the caps that refuse a hold, the one with the least room. Nulls if none does.
CREATE FUNCTION judge(hold holds, daily_cap numeric, pool_cap numeric, OUT refused_by text, OUT room bigint)
LANGUAGE plpgsql AS $$
BEGIN
    SELECT cap.name, saturated(cap.unspent - (
        SELECT coalesce(sum(other.amount), 0) FROM holds other JOIN runs ON runs.id = other.run
        WHERE CASE cap.name WHEN 'daily' THEN other.day = hold.day ELSE other.pool = hold.pool END
            AND NOT EXISTS (SELECT FROM live_leases WHERE name = runs.name)
    )) INTO refused_by, room
    FROM (
        SELECT 'daily', daily_cap - coalesce(sum(cost), 0), coalesce(sum(held), 0) FROM accounts WHERE day = hold.day
        UNION ALL
        SELECT 'pool', pool_cap - coalesce(sum(cost), 0), coalesce(sum(held), 0) FROM pools WHERE name = hold.pool
    ) AS cap (name, unspent, held)
    WHERE cap.unspent <= cap.held OR hold.amount > cap.unspent - cap.held
    ORDER BY 2, 1 LIMIT 1;
END $$;

-- Writes a batch. `number` counts the writer's appends: the latest, sent again, only gives its outcome again.
-- With a claim, the last of `new_events` is the claim's.
CREATE FUNCTION write_batch(
    run_name text, own_fence bigint, number bigint, head jsonb, new_summary text,
    new_events text[], blob_names text[], blob_contents bytea[], OUT refusal text, OUT room_left bigint
) LANGUAGE plpgsql AS $$
DECLARE
    lease leases;
    this runs;
    hold holds;
    settlement jsonb;
    kept int := cardinality(new_events);
    claims boolean := head->>'hold' IS NOT NULL;
BEGIN
    SELECT * INTO lease FROM leases WHERE name = run_name AND fence = own_fence FOR UPDATE;
    IF NOT FOUND OR number < lease.appends THEN
        RAISE '%', run_name USING ERRCODE = 'DT004';
    ELSIF number = lease.appends THEN
        SELECT lease.refused_by, lease.room INTO refusal, room_left;
        RETURN;
    END IF;

    SELECT * INTO this FROM runs WHERE name = run_name;
    IF NOT FOUND THEN
        INSERT INTO runs VALUES (DEFAULT, run_name, '', '', 0, 0, 0, '') RETURNING * INTO this;
    END IF;
    IF (head->>'first_seq')::numeric <> this.next_seq THEN
        RAISE '%', run_name USING ERRCODE = 'DT004';
    END IF;
    -- The bulk is written before the ledger is locked.
    INSERT INTO events SELECT this.id, this.next_seq + place - 1, body
    FROM unnest(new_events[:kept - claims::int]) WITH ORDINALITY AS event (body, place);
    INSERT INTO blobs SELECT this.id, * FROM unnest(blob_names, blob_contents) ON CONFLICT DO NOTHING;

    IF claims OR head->'settlements' <> '[]' THEN
        PERFORM lock_ledger();
    END IF;
    FOR settlement IN SELECT jsonb_array_elements(head->'settlements') LOOP
        PERFORM settle(this.id, (settlement->>'hold')::numeric, nullif(settlement->'charge', 'null'));
    END LOOP;
    IF claims THEN
        hold := jsonb_populate_record(NULL::holds, head->'hold');
        hold.run := this.id;
        SELECT * INTO refusal, room_left
        FROM judge(hold, (head#>>'{hold,daily_cap}')::numeric, (head#>>'{hold,pool_cap}')::numeric);
        IF refusal IS NULL THEN
            INSERT INTO holds SELECT hold.* ON CONFLICT DO NOTHING;
            IF NOT FOUND THEN
                RAISE '%', run_name USING ERRCODE = 'DT004';
            END IF;
            INSERT INTO accounts (day, model, held) VALUES (hold.day, hold.model, hold.amount)
            ON CONFLICT (day, model) DO UPDATE SET held = accounts.held + hold.amount;
            INSERT INTO pools (name, held) SELECT hold.pool, hold.amount WHERE hold.pool IS NOT NULL
            ON CONFLICT (name) DO UPDATE SET held = pools.held + hold.amount;
            INSERT INTO events VALUES (this.id, this.next_seq + kept - 1, new_events[kept]);
        ELSE
            kept := kept - 1;
        END IF;
    END IF;

    UPDATE runs SET
        status = head->>'status', workspace = head->>'workspace', next_seq = next_seq + kept, summary = new_summary,
        started_at = saturated((head->>'started_at')::numeric), updated_at = saturated((head->>'updated_at')::numeric)
    WHERE id = this.id;
    UPDATE leases SET renewed_at = clock_timestamp(), appends = number, refused_by = refusal, room = room_left
    WHERE name = run_name;
END $$;

-- Writes a batch and answers once it is durable. The batch's commit does not wait for the disk, since every other
-- run would wait with it for the ledger. The second does, for both, and shares that wait with other runs.
CREATE PROCEDURE append(
    run_name text, own_fence bigint, number bigint, head jsonb, new_summary text, new_events text[],
    blob_names text[], blob_contents bytea[], INOUT refusal text DEFAULT NULL, INOUT room_left bigint DEFAULT NULL
) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    SELECT * INTO refusal, room_left
    FROM write_batch(run_name, own_fence, number, head, new_summary, new_events, blob_names, blob_contents);
    COMMIT;
    UPDATE leases SET renewed_at = clock_timestamp() WHERE name = run_name AND fence = own_fence;
    IF NOT FOUND THEN
        RAISE '%', run_name USING ERRCODE = 'DT004';
    END IF;
END $$;

-- Deletes those of the runs that exist, or none if one has a writer. A standing hold is booked as spent.
CREATE FUNCTION remove(run_names text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    own_fence bigint := nextval('fences');
    ids bigint[] := ARRAY(SELECT id FROM runs WHERE name = ANY (run_names));
BEGIN
    PERFORM take(name, own_fence, 0, false) FROM (SELECT name FROM runs WHERE id = ANY (ids) ORDER BY name) AS run;
    DELETE FROM events WHERE run = ANY (ids);
    DELETE FROM blobs WHERE run = ANY (ids);
    DELETE FROM runs WHERE id = ANY (ids);
    DELETE FROM leases WHERE fence = own_fence;
    PERFORM lock_ledger();
    PERFORM settle(run, id, jsonb_build_object('cost', nullif(amount, 0))) FROM holds WHERE run = ANY (ids);
END $$;
