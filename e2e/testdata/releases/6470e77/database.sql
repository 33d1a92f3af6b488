SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE TYPE public.entry_kind AS ENUM (
    'purchase',
    'refund',
    'credit',
    'debit',
    'consumption',
    'reward'
);
CREATE TYPE public.outbox_status AS ENUM (
    'PENDING',
    'IN_FLIGHT',
    'FAILED',
    'DEAD',
    'PUBLISHED',
    'SKIPPED'
);
CREATE FUNCTION public.refuse_ledger_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE EXCEPTION 'the ledger is append-only: correct an entry with another entry';
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.campaign_chunks (
    chunk bigint NOT NULL,
    lane integer NOT NULL,
    round integer NOT NULL,
    campaign_id text NOT NULL COLLATE pg_catalog."C",
    users text[] NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE ONLY public.campaign_chunks ALTER COLUMN users SET STORAGE EXTERNAL;
ALTER TABLE public.campaign_chunks ALTER COLUMN chunk ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.campaign_chunks_chunk_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.campaign_deliveries (
    campaign_id text NOT NULL COLLATE pg_catalog."C",
    user_id text NOT NULL COLLATE pg_catalog."C",
    claimed_at timestamp with time zone,
    failure_code text,
    failure_detail text
);
CREATE TABLE public.campaign_lanes (
    campaign_id text NOT NULL COLLATE pg_catalog."C",
    lane integer NOT NULL,
    chunk bigint DEFAULT 0 NOT NULL,
    passed integer DEFAULT 0 NOT NULL,
    stride integer,
    waiting bigint DEFAULT 0 NOT NULL,
    delivered bigint DEFAULT 0 NOT NULL,
    failed bigint DEFAULT 0 NOT NULL,
    due_at timestamp with time zone,
    turn bigint DEFAULT 0 NOT NULL,
    CONSTRAINT waiting_never_negative CHECK ((waiting >= 0))
)
WITH (fillfactor='30');
CREATE TABLE public.campaigns (
    campaign_id text NOT NULL COLLATE pg_catalog."C",
    subject text NOT NULL,
    body text NOT NULL,
    reward jsonb NOT NULL,
    delivery text NOT NULL,
    expires_at timestamp with time zone,
    publish_events boolean NOT NULL,
    state text DEFAULT 'draft'::text NOT NULL,
    recipients bigint DEFAULT 0 NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT known_delivery CHECK ((delivery = ANY (ARRAY['grant'::text, 'claim'::text]))),
    CONSTRAINT known_state CHECK ((state = ANY (ARRAY['draft'::text, 'running'::text, 'paused'::text, 'cancelled'::text])))
);
CREATE VIEW public.campaign_progress AS
 SELECT campaigns.campaign_id,
    campaigns.subject,
    campaigns.body,
    campaigns.reward,
    campaigns.delivery,
    campaigns.expires_at,
    campaigns.publish_events,
        CASE
            WHEN ((campaigns.state = ANY (ARRAY['running'::text, 'paused'::text])) AND (lanes.waiting = (0)::numeric)) THEN 'done'::text
            ELSE campaigns.state
        END AS state,
    campaigns.recipients,
    lanes.delivered,
    lanes.failed,
    campaigns.created_at
   FROM public.campaigns,
    LATERAL ( SELECT sum(campaign_lanes.waiting) AS waiting,
            (COALESCE(sum(campaign_lanes.delivered), (0)::numeric))::bigint AS delivered,
            (COALESCE(sum(campaign_lanes.failed), (0)::numeric))::bigint AS failed
           FROM public.campaign_lanes
          WHERE (campaign_lanes.campaign_id = campaigns.campaign_id)) lanes;
CREATE UNLOGGED TABLE public.campaign_uploads (
    upload_id uuid NOT NULL,
    staged_at timestamp with time zone DEFAULT now() NOT NULL,
    users text[] NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE ONLY public.campaign_uploads ALTER COLUMN users SET STORAGE EXTERNAL;
CREATE TABLE public.catalogue_gate (
);
CREATE TABLE public.contacts (
    user_id text NOT NULL COLLATE pg_catalog."C",
    email text NOT NULL
);
CREATE TABLE public.email_queue (
    occurred_at timestamp with time zone NOT NULL,
    queued_at timestamp with time zone DEFAULT now() NOT NULL,
    due_at timestamp with time zone DEFAULT now() NOT NULL,
    lease_id uuid,
    attempts integer DEFAULT 0 NOT NULL,
    event_id text NOT NULL COLLATE pg_catalog."C",
    user_id text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL,
    traceparent text NOT NULL,
    data text NOT NULL,
    last_error text DEFAULT ''::text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000', vacuum_truncate='false');
CREATE TABLE public.inventory (
    user_id text NOT NULL COLLATE pg_catalog."C",
    item_id text NOT NULL COLLATE pg_catalog."C",
    quantity bigint DEFAULT 0 NOT NULL,
    bought bigint DEFAULT 0 NOT NULL,
    CONSTRAINT quantity_in_range CHECK (((quantity >= 0) AND (GREATEST(quantity, bought) <= '9007199254740991'::bigint)))
)
WITH (fillfactor='80');
CREATE TABLE public.items (
    item_id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL,
    price bigint NOT NULL,
    currency text NOT NULL COLLATE pg_catalog."C",
    stock bigint,
    sold numeric DEFAULT 0 NOT NULL,
    per_user_limit bigint,
    sale_starts_at timestamp with time zone,
    sale_ends_at timestamp with time zone,
    active boolean NOT NULL,
    CONSTRAINT price_in_range CHECK (((price >= 0) AND (price <= '9007199254740991'::bigint))),
    CONSTRAINT stock_never_exceeded CHECK ((sold <= (stock)::numeric))
)
WITH (fillfactor='70');
CREATE TABLE public.ledger (
    entry_id uuid NOT NULL,
    seq bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    amount bigint NOT NULL,
    balance bigint NOT NULL,
    quantity bigint NOT NULL,
    kind public.entry_kind NOT NULL,
    attempts smallint NOT NULL,
    user_id text NOT NULL COLLATE pg_catalog."C",
    currency text NOT NULL COLLATE pg_catalog."C",
    item_id text NOT NULL COLLATE pg_catalog."C",
    campaign_id text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL,
    trace_id text NOT NULL,
    refund_of uuid,
    CONSTRAINT balance_never_negative CHECK ((balance >= 0))
);
CREATE TABLE public.mailbox (
    mail_id uuid NOT NULL,
    created_at timestamp with time zone NOT NULL,
    purchase_id uuid,
    user_id text NOT NULL COLLATE pg_catalog."C",
    campaign_id text COLLATE pg_catalog."C",
    subject text,
    body text,
    CONSTRAINT mail_has_text CHECK (((campaign_id IS NOT NULL) OR ((subject IS NOT NULL) AND (body IS NOT NULL))))
);
CREATE TABLE public.outbox_actions (
    id bigint NOT NULL,
    acted_at timestamp with time zone DEFAULT now() NOT NULL,
    action text NOT NULL,
    letter_id bigint NOT NULL,
    consumer text NOT NULL,
    event_id text NOT NULL,
    last_error text NOT NULL,
    reason text NOT NULL,
    discarded bytea,
    CONSTRAINT outbox_action_known CHECK ((action = ANY (ARRAY['redrive'::text, 'skip'::text])))
);
ALTER TABLE public.outbox_actions ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.outbox_actions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE SEQUENCE public.outbox_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE public.outbox_events (
    seq bigint DEFAULT nextval('public.outbox_seq'::regclass) NOT NULL,
    occurred_at timestamp with time zone DEFAULT now() NOT NULL,
    appended_at timestamp with time zone DEFAULT now() NOT NULL,
    due_at timestamp with time zone DEFAULT statement_timestamp(),
    lease_id bigint,
    lease_until timestamp with time zone,
    dead_at timestamp with time zone,
    status public.outbox_status DEFAULT 'PENDING'::public.outbox_status NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    event_id text NOT NULL COLLATE pg_catalog."C",
    aggregate text COLLATE pg_catalog."C",
    type text NOT NULL,
    traceparent text DEFAULT ''::text NOT NULL,
    data text NOT NULL,
    last_error text
)
WITH (fillfactor='45', autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='20000', autovacuum_vacuum_cost_delay='0', vacuum_truncate='false');
CREATE TABLE public.outbox_finished (
    appended_at timestamp with time zone NOT NULL,
    finished_at timestamp with time zone DEFAULT now() NOT NULL,
    status public.outbox_status NOT NULL,
    attempts integer NOT NULL,
    event_ids text[] NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL
);
CREATE TABLE public.outbox_handled (
    handled_at timestamp with time zone DEFAULT now() NOT NULL,
    consumer text NOT NULL COLLATE pg_catalog."C",
    event_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.outbox_parked (
    seq bigint DEFAULT nextval('public.outbox_seq'::regclass) NOT NULL,
    parked_at timestamp with time zone DEFAULT now() NOT NULL,
    attempts integer DEFAULT 1 NOT NULL,
    redriven boolean DEFAULT false NOT NULL,
    consumer text NOT NULL COLLATE pg_catalog."C",
    event_id text NOT NULL COLLATE pg_catalog."C",
    aggregate text NOT NULL,
    type text NOT NULL,
    traceparent text NOT NULL,
    body bytea NOT NULL,
    last_error text NOT NULL
);
CREATE TABLE public.outbox_schema_version (
    id integer NOT NULL,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp timestamp without time zone DEFAULT now() NOT NULL
);
ALTER TABLE public.outbox_schema_version ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.outbox_schema_version_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.outcomes (
    key_hash uuid NOT NULL,
    fingerprint bigint NOT NULL,
    entry_id uuid,
    refused_at timestamp with time zone,
    code text NOT NULL,
    detail text NOT NULL
);
CREATE TABLE public.sales_daily (
    day date NOT NULL,
    purchases bigint NOT NULL,
    refunds bigint NOT NULL,
    item_id text NOT NULL COLLATE pg_catalog."C",
    currency text NOT NULL COLLATE pg_catalog."C",
    units numeric NOT NULL,
    revenue numeric NOT NULL,
    refunded_units numeric NOT NULL,
    refunded_revenue numeric NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE public.schema_version (
    id integer NOT NULL,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp timestamp without time zone DEFAULT now() NOT NULL
);
ALTER TABLE public.schema_version ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.schema_version_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.unfolded_sales (
    item_ids text[] NOT NULL COLLATE pg_catalog."C",
    units bigint[] NOT NULL,
    sale bigint NOT NULL
)
WITH (vacuum_truncate='false');
ALTER TABLE public.unfolded_sales ALTER COLUMN sale ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.unfolded_sales_sale_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.wallets (
    user_id text NOT NULL COLLATE pg_catalog."C",
    currency text NOT NULL COLLATE pg_catalog."C",
    balance bigint,
    last_seq bigint DEFAULT 0 NOT NULL,
    CONSTRAINT balance_in_range CHECK (((balance >= 0) AND (balance <= '9007199254740991'::bigint)))
)
WITH (fillfactor='80');
CREATE VIEW public.users AS
 SELECT user_id
   FROM public.wallets
  WHERE (currency = 'gold'::text);
INSERT INTO public.campaign_chunks OVERRIDING SYSTEM VALUE VALUES
	(1, 0, 0, 'old-granted', '{old-alice,old-bob,old-rich}'),
	(2, 0, 0, 'old-claimable', '{"old 김/철수",old-alice,old-bob}'),
	(3, 0, 0, 'old-expired', '{old-bob}'),
	(4, 0, 0, 'old-recalled', '{old-alice,old-bob}'),
	(5, 0, 0, 'old-draft', '{old-alice,old-bob}'),
	(6, 0, 0, 'old-halfway', '{old-player-0,old-player-1,old-player-2,old-player-3,old-player-4,old-player-5}');
INSERT INTO public.campaign_deliveries VALUES
	('old-granted', 'old-alice', NULL, NULL, NULL),
	('old-granted', 'old-bob', NULL, NULL, NULL),
	('old-granted', 'old-rich', NULL, 'balance_limit', 'the user has 9007199254740991 gold, and a balance cannot pass 9007199254740991'),
	('old-claimable', 'old-bob', NULL, NULL, NULL),
	('old-expired', 'old-bob', NULL, NULL, NULL),
	('old-recalled', 'old-bob', NULL, NULL, NULL),
	('old-claimable', 'old-alice', '2027-01-02 18:43:14.298842+00', NULL, NULL),
	('old-recalled', 'old-alice', '2027-01-02 18:43:14.302743+00', NULL, NULL),
	('old-halfway', 'old-player-0', NULL, NULL, NULL),
	('old-halfway', 'old-player-1', NULL, NULL, NULL),
	('old-halfway', 'old-player-2', NULL, NULL, NULL),
	('old-claimable', 'old 김/철수', '2027-01-02 18:43:18.787737+00', NULL, NULL);
INSERT INTO public.campaign_lanes VALUES
	('old-granted', 0, 2, 0, 332, 0, 2, 1, NULL, 2),
	('old-claimable', 0, 3, 0, 500, 0, 3, 0, NULL, 2),
	('old-expired', 0, 4, 0, 500, 0, 1, 0, NULL, 2),
	('old-recalled', 0, 5, 0, 500, 0, 2, 0, NULL, 2),
	('old-draft', 0, 0, 0, NULL, 2, 0, 0, NULL, 0),
	('old-halfway', 0, 6, 3, 6, 3, 3, 0, '2027-01-02 18:43:21.505053+00', 4);
INSERT INTO public.campaigns VALUES
	('old-granted', 'About old-granted', '죄송합니다. Here is something for you.', '{"items": {"old-gift": 2, "old-medal": 1, "old-물약": 1}, "currencies": {"gem": 5, "gold": 20}}', 'grant', NULL, true, 'running', 3, '2027-01-02 18:43:13.898332+00'),
	('old-claimable', 'About old-claimable', '죄송합니다. Here is something for you.', '{"items": {"old-gift": 2, "old-medal": 1, "old-물약": 1}, "currencies": {"gem": 5, "gold": 20}}', 'claim', '2200-01-01 00:00:00+00', true, 'running', 3, '2027-01-02 18:43:13.993757+00'),
	('old-recalled', 'About old-recalled', '죄송합니다. Here is something for you.', '{"currencies": {"gold": 3}}', 'claim', NULL, false, 'cancelled', 2, '2027-01-02 18:43:14.22065+00'),
	('old-expired', 'About old-expired', '죄송합니다. Here is something for you.', '{"currencies": {"gold": 3}}', 'claim', '2020-01-01 00:00:00+00', true, 'running', 1, '2027-01-02 18:43:14.074742+00'),
	('old-draft', 'About old-draft', '죄송합니다. Here is something for you.', '{"currencies": {"gold": 3}}', 'grant', NULL, false, 'draft', 2, '2027-01-02 18:43:14.30796+00'),
	('old-halfway', 'About old-halfway', '죄송합니다. Here is something for you.', '{"items": {"old-medal": 1}, "currencies": {"gold": 5}}', 'grant', NULL, true, 'running', 6, '2027-01-02 18:43:18.47441+00');
INSERT INTO public.contacts VALUES
	('old-alice', 'old-alice@example.com'),
	('old-early', 'old-early@example.com'),
	('old-bounced', 'old-bounced@example.com'),
	('old-dead', 'old-dead@example.com');
INSERT INTO public.email_queue VALUES
	('2027-01-02 18:43:17.321534+00', '2027-01-02 18:43:17.357169+00', '2027-01-02 18:43:18.182792+00', NULL, 0, '01a2d7b6-96c9-788b-837a-9469a4cd0d80', 'old-alice', 'purchase.completed', '', '{"purchase_id":"01a2d7b6-96c9-788b-837a-9469a4cd0d80","user_id":"old-alice","item_id":"old-potion","item_name":"The old-potion","quantity":1,"currency":"gold","total":10}', 'connect to the mail server: EOF');
INSERT INTO public.inventory VALUES
	('old-early', 'old-potion', 1, 1),
	('old-alice', 'old-crown', 1, 1),
	('old-bob', 'old-sword', 1, 1),
	('old-bob', 'old-gift', 2, 0),
	('old-bob', 'old-medal', 1, 0),
	('old-bob', 'old-물약', 1, 0),
	('old-alice', 'old-gift', 5, 1),
	('old-alice', 'old-medal', 2, 0),
	('old-alice', 'old-물약', 2, 0),
	('old-parked', 'old-potion', 1, 1),
	('old-bounced', 'old-potion', 2, 2),
	('old-dead', 'old-potion', 2, 2),
	('old-alice', 'old-potion', 3, 4),
	('old-player-0', 'old-medal', 1, 0),
	('old-player-1', 'old-medal', 1, 0),
	('old-player-2', 'old-medal', 1, 0),
	('old-alice', 'old-sword', 0, 0),
	('old-bob', 'old-potion', 2, 2),
	('old 김/철수', 'old-gift', 2, 0),
	('old 김/철수', 'old-medal', 1, 0),
	('old 김/철수', 'old-물약', 2, 3);
INSERT INTO public.items VALUES
	('old-medal', 'The old-medal', 1, 'gold', NULL, 0, NULL, NULL, NULL, false),
	('old-crown', 'The old-crown', 50, 'gold', 1, 1, NULL, NULL, NULL, true),
	('old-potion', 'The old-potion', 10, 'gold', NULL, 4, NULL, NULL, NULL, true),
	('old-gift', 'The old-gift', 0, 'gold', NULL, 1, NULL, NULL, NULL, true),
	('old-물약', '물약 "大"', 3, 'gem', NULL, 2, NULL, '2020-01-01 00:00:00+00', '2200-01-01 00:00:00+00', true),
	('old-sword', 'The old-sword', 100, 'gold', 5, 1, 1, NULL, NULL, true);
INSERT INTO public.ledger VALUES
	('01a2d7b6-8767-7d2f-8b03-1632786c14dd', 1, '2027-01-02 18:43:13.383824+00', 1000, 1000, 0, 'credit', 1, 'old-alice', 'gold', '', '', '', '', NULL),
	('01a2d7b6-8771-7497-9c88-d04c5d81f1f1', 1, '2027-01-02 18:43:13.393287+00', 1000, 1000, 0, 'credit', 1, 'old-bob', 'gold', '', '', '', '', NULL),
	('01a2d7b6-8776-709b-826b-48a2298547fb', 1, '2027-01-02 18:43:13.398038+00', 1000, 1000, 0, 'credit', 1, 'old-early', 'gold', '', '', '', '', NULL),
	('01a2d7b6-8779-799d-9036-2a669a01d89c', 1, '2027-01-02 18:43:13.401601+00', 1000, 1000, 0, 'credit', 1, 'old-parked', 'gold', '', '', '', '', NULL),
	('01a2d7b6-8781-7610-9a1f-57e736fc35d0', 1, '2027-01-02 18:43:13.409379+00', 1000, 1000, 0, 'credit', 1, 'old-bounced', 'gold', '', '', '', '', NULL),
	('01a2d7b6-8788-7522-8195-8758ce308396', 1, '2027-01-02 18:43:13.416321+00', 1000, 1000, 0, 'credit', 1, 'old-dead', 'gold', '', '', '', '', NULL),
	('01a2d7b6-879d-7887-9b7e-7f7a850d2190', 2, '2027-01-02 18:43:13.437533+00', -10, 990, 1, 'purchase', 1, 'old-early', 'gold', 'old-potion', '', '', '', NULL),
	('01a2d7b6-88d0-7f5c-90d0-78efd31e26af', 1, '2027-01-02 18:43:13.74496+00', 30, 30, 0, 'credit', 1, 'old 김/철수', 'gem', '', '', '충전, "first"', '', NULL),
	('01a2d7b6-88d5-7c62-9c70-dc356cda4677', 1, '2027-01-02 18:43:13.749774+00', 9007199254740991, 9007199254740991, 0, 'credit', 1, 'old-rich', 'gold', '', '', '', '', NULL),
	('01a2d7b6-88de-70cc-8b73-247f36388011', 2, '2027-01-02 18:43:13.75805+00', -7, 993, 0, 'debit', 1, 'old-alice', 'gold', '', '', 'a correction', '', NULL),
	('01a2d7b6-88eb-7c51-8b77-ea305cfba383', 2, '2027-01-02 18:43:13.77177+00', -2, 28, 0, 'debit', 1, 'old 김/철수', 'gem', '', '', 'a correction', '', NULL),
	('01a2d7b6-88f5-7a00-8cc2-87c94f27b644', 4, '2027-01-02 18:43:13.781625+00', -30, 963, 3, 'purchase', 1, 'old-alice', 'gold', 'old-potion', '', '', '', NULL),
	('01a2d7b6-88ff-7185-8c7c-e3428ec04b9f', 5, '2027-01-02 18:43:13.791095+00', 0, 963, 1, 'purchase', 1, 'old-alice', 'gold', 'old-gift', '', '', '', NULL),
	('01a2d7b6-8904-76f5-9a5b-2b1d8988aee4', 6, '2027-01-02 18:43:13.796435+00', -50, 913, 1, 'purchase', 1, 'old-alice', 'gold', 'old-crown', '', '', '', NULL),
	('01a2d7b6-890a-72d9-9f55-5403bc4184d7', 2, '2027-01-02 18:43:13.802178+00', -100, 900, 1, 'purchase', 1, 'old-bob', 'gold', 'old-sword', '', '', '', NULL),
	('01a2d7b6-891b-73e7-9689-616398e8e184', 3, '2027-01-02 18:43:13.819244+00', -6, 22, 2, 'purchase', 1, 'old 김/철수', 'gem', 'old-물약', '', '', '7d1f3c5a9b2e4f60a1b2c3d4e5f60718', NULL),
	('01a2d7b6-8949-7595-97a2-f9ab24aeef24', 5, '2027-01-02 18:43:13.865349+00', 50, 50, 0, 'credit', 1, 'old 김/철수', 'gold', '', '', '', '', NULL),
	('01a2d7b6-894d-76e1-88da-06d01b4ac1f3', 7, '2027-01-02 18:43:13.86943+00', 0, 0, -1, 'consumption', 1, 'old-alice', '', 'old-potion', '', '', '', NULL),
	('01a2d7b6-894f-7747-9b3a-4f7387046f99', 6, '2027-01-02 18:43:13.871455+00', 0, 0, -2, 'consumption', 1, 'old 김/철수', '', 'old-물약', '', '', '', NULL),
	('01a2d7b6-8959-7810-8302-977218b1c187', 9, '2027-01-02 18:43:13.881504+00', -100, 813, 1, 'purchase', 1, 'old-alice', 'gold', 'old-sword', '', '', '', NULL),
	('01a2d7b6-895d-7a1c-80b9-2945647a9e90', 10, '2027-01-02 18:43:13.885632+00', 100, 913, -1, 'refund', 1, 'old-alice', 'gold', 'old-sword', '', 'by mistake', '', '01a2d7b6-8959-7810-8302-977218b1c187'),
	('01a2d7b6-89a9-79ce-898e-023ca103b128', 12, '2027-01-02 18:43:13.961613+00', 5, 5, 2, 'reward', 1, 'old-alice', 'gem', 'old-gift', 'old-granted', '', '', NULL),
	('01a2d7b6-89a9-79ce-898e-023ca103b129', 13, '2027-01-02 18:43:13.961613+00', 20, 933, 1, 'reward', 1, 'old-alice', 'gold', 'old-medal', 'old-granted', '', '', NULL),
	('01a2d7b6-89a9-79ce-898e-023ca103b12a', 14, '2027-01-02 18:43:13.961613+00', 0, 0, 1, 'reward', 1, 'old-alice', '', 'old-물약', 'old-granted', '', '', NULL),
	('01a2d7b6-89a9-79ce-898e-023ca103b12b', 8, '2027-01-02 18:43:13.961613+00', 5, 5, 2, 'reward', 1, 'old-bob', 'gem', 'old-gift', 'old-granted', '', '', NULL),
	('01a2d7b6-89a9-79ce-898e-023ca103b12c', 9, '2027-01-02 18:43:13.961613+00', 20, 920, 1, 'reward', 1, 'old-bob', 'gold', 'old-medal', 'old-granted', '', '', NULL),
	('01a2d7b6-89a9-79ce-898e-023ca103b12d', 10, '2027-01-02 18:43:13.961613+00', 0, 0, 1, 'reward', 1, 'old-bob', '', 'old-물약', 'old-granted', '', '', NULL),
	('01a2d7b6-8afb-776c-9794-ab3829722fb1', 15, '2027-01-02 18:43:14.299464+00', 5, 10, 2, 'reward', 1, 'old-alice', 'gem', 'old-gift', 'old-claimable', '', '', NULL),
	('01a2d7b6-8afb-776c-9794-ab3829722fb2', 16, '2027-01-02 18:43:14.299464+00', 20, 953, 1, 'reward', 1, 'old-alice', 'gold', 'old-medal', 'old-claimable', '', '', NULL),
	('01a2d7b6-8afb-776c-9794-ab3829722fb3', 17, '2027-01-02 18:43:14.299464+00', 0, 0, 1, 'reward', 1, 'old-alice', '', 'old-물약', 'old-claimable', '', '', NULL),
	('01a2d7b6-8aff-7083-8646-0edf8a845d88', 18, '2027-01-02 18:43:14.303032+00', 3, 956, 0, 'reward', 1, 'old-alice', 'gold', '', 'old-recalled', '', '', NULL),
	('01a2d7b6-8cbc-790a-85db-e0c2e49eea68', 2, '2027-01-02 18:43:14.748565+00', -10, 990, 1, 'purchase', 1, 'old-bounced', 'gold', 'old-potion', '', '', '', NULL),
	('01a2d7b6-9074-7431-8b51-89128848b881', 2, '2027-01-02 18:43:15.700262+00', -10, 990, 1, 'purchase', 1, 'old-parked', 'gold', 'old-potion', '', '', '', NULL),
	('01a2d7b6-9076-79fb-853e-765da5b06538', 3, '2027-01-02 18:43:15.702624+00', -10, 980, 1, 'purchase', 1, 'old-bounced', 'gold', 'old-potion', '', '', '', NULL),
	('01a2d7b6-9555-7693-80f1-449230a0e765', 2, '2027-01-02 18:43:16.949411+00', -10, 990, 1, 'purchase', 1, 'old-dead', 'gold', 'old-potion', '', '', '', NULL),
	('01a2d7b6-96b3-78ac-92e0-54cdcf5d52aa', 3, '2027-01-02 18:43:17.299542+00', -10, 980, 1, 'purchase', 1, 'old-dead', 'gold', 'old-potion', '', '', '', NULL),
	('01a2d7b6-96c9-788b-837a-9469a4cd0d80', 19, '2027-01-02 18:43:17.321534+00', -10, 946, 1, 'purchase', 1, 'old-alice', 'gold', 'old-potion', '', '', '', NULL),
	('01a2d7b6-9afe-7f64-965b-4af3b210297d', 20, '2027-01-02 18:43:18.398962+00', -10, 936, 1, 'purchase', 1, 'old-alice', 'gold', 'old-potion', '', '', '', NULL),
	('01a2d7b6-9b14-78e5-9e5e-2c36fad720b8', 21, '2027-01-02 18:43:18.420556+00', 10, 946, -1, 'refund', 1, 'old-alice', 'gold', 'old-potion', '', 'by mistake', '', '01a2d7b6-9afe-7f64-965b-4af3b210297d'),
	('01a2d7b6-9b1c-7d3f-9323-ca3cb6b81f30', 7, '2027-01-02 18:43:18.428828+00', -3, 19, 1, 'purchase', 1, 'old 김/철수', 'gem', 'old-물약', '', '', '7d1f3c5a9b2e4f60a1b2c3d4e5f60718', NULL),
	('01a2d7b6-9b64-7a18-942f-4a9f01f6220e', 1, '2027-01-02 18:43:18.500631+00', 5, 5, 1, 'reward', 1, 'old-player-0', 'gold', 'old-medal', 'old-halfway', '', '', NULL),
	('01a2d7b6-9b64-7a18-942f-4a9f01f6220f', 1, '2027-01-02 18:43:18.500631+00', 5, 5, 1, 'reward', 1, 'old-player-1', 'gold', 'old-medal', 'old-halfway', '', '', NULL),
	('01a2d7b6-9b64-7a18-942f-4a9f01f62210', 1, '2027-01-02 18:43:18.500631+00', 5, 5, 1, 'reward', 1, 'old-player-2', 'gold', 'old-medal', 'old-halfway', '', '', NULL),
	('01a2d7b6-9c5d-7591-8d90-2c2dc2b1b27c', 22, '2027-01-02 18:43:18.749348+00', -100, 846, 1, 'purchase', 1, 'old-alice', 'gold', 'old-sword', '', '', '', NULL),
	('01a2d7b6-9c6c-76bc-975d-9710c74bbbda', 23, '2027-01-02 18:43:18.764421+00', 100, 946, -1, 'refund', 1, 'old-alice', 'gold', 'old-sword', '', 'by mistake', '', '01a2d7b6-9c5d-7591-8d90-2c2dc2b1b27c'),
	('01a2d7b6-9c75-7b64-8ce2-172629627500', 11, '2027-01-02 18:43:18.773712+00', -20, 900, 2, 'purchase', 1, 'old-bob', 'gold', 'old-potion', '', '', '', NULL),
	('01a2d7b6-9c84-7d91-9016-9865e3bf0136', 8, '2027-01-02 18:43:18.788848+00', 5, 24, 2, 'reward', 1, 'old 김/철수', 'gem', 'old-gift', 'old-claimable', '', '', NULL),
	('01a2d7b6-9c84-7d91-9016-9865e3bf0137', 9, '2027-01-02 18:43:18.788848+00', 20, 70, 1, 'reward', 1, 'old 김/철수', 'gold', 'old-medal', 'old-claimable', '', '', NULL),
	('01a2d7b6-9c84-7d91-9016-9865e3bf0138', 10, '2027-01-02 18:43:18.788848+00', 0, 0, 1, 'reward', 1, 'old 김/철수', '', 'old-물약', 'old-claimable', '', '', NULL);
INSERT INTO public.mailbox VALUES
	('01a2d7b6-879d-7887-9b7e-7f7a850d2190', '2027-01-02 18:43:13.437533+00', '01a2d7b6-879d-7887-9b7e-7f7a850d2190', 'old-early', NULL, 'Purchase complete', 'You bought 1 × The old-potion for 10 gold.'),
	('01a2d7b6-88f5-7a00-8cc2-87c94f27b644', '2027-01-02 18:43:13.781625+00', '01a2d7b6-88f5-7a00-8cc2-87c94f27b644', 'old-alice', NULL, 'Purchase complete', 'You bought 3 × The old-potion for 30 gold.'),
	('01a2d7b6-88ff-7185-8c7c-e3428ec04b9f', '2027-01-02 18:43:13.791095+00', '01a2d7b6-88ff-7185-8c7c-e3428ec04b9f', 'old-alice', NULL, 'Purchase complete', 'You bought 1 × The old-gift for 0 gold.'),
	('01a2d7b6-890a-72d9-9f55-5403bc4184d7', '2027-01-02 18:43:13.802178+00', '01a2d7b6-890a-72d9-9f55-5403bc4184d7', 'old-bob', NULL, 'Purchase complete', 'You bought 1 × The old-sword for 100 gold.'),
	('01a2d7b6-8904-76f5-9a5b-2b1d8988aee4', '2027-01-02 18:43:13.796435+00', '01a2d7b6-8904-76f5-9a5b-2b1d8988aee4', 'old-alice', NULL, 'Purchase complete', 'You bought 1 × The old-crown for 50 gold.'),
	('01a2d7b6-891b-73e7-9689-616398e8e184', '2027-01-02 18:43:13.819244+00', '01a2d7b6-891b-73e7-9689-616398e8e184', 'old 김/철수', NULL, 'Purchase complete', 'You bought 2 × 물약 "大" for 6 gem.'),
	('01a2d7b6-8959-7810-8302-977218b1c187', '2027-01-02 18:43:13.881504+00', '01a2d7b6-8959-7810-8302-977218b1c187', 'old-alice', NULL, 'Purchase complete', 'You bought 1 × The old-sword for 100 gold.'),
	('01a2d7b6-895d-7a1c-80b9-2945647a9e90', '2027-01-02 18:43:13.885632+00', '01a2d7b6-8959-7810-8302-977218b1c187', 'old-alice', NULL, 'Purchase refunded', 'You returned 1 × The old-sword and got 100 gold back.'),
	('01a2d7b6-89a9-79ce-8023-1ebcf3bd0b0a', '2027-01-02 18:43:13.961613+00', NULL, 'old-alice', 'old-granted', NULL, NULL),
	('01a2d7b6-89a9-79ce-8023-1ebcf3bd0b0b', '2027-01-02 18:43:13.961613+00', NULL, 'old-bob', 'old-granted', NULL, NULL),
	('01a2d7b6-8a0e-7028-88b9-d6324a747ea8', '2027-01-02 18:43:14.06201+00', NULL, 'old 김/철수', 'old-claimable', NULL, NULL),
	('01a2d7b6-8a0e-7028-88b9-d6324a747ea9', '2027-01-02 18:43:14.06201+00', NULL, 'old-alice', 'old-claimable', NULL, NULL),
	('01a2d7b6-8a0e-7028-88b9-d6324a747eaa', '2027-01-02 18:43:14.06201+00', NULL, 'old-bob', 'old-claimable', NULL, NULL),
	('01a2d7b6-8a76-7af5-80ff-37795390bfff', '2027-01-02 18:43:14.166685+00', NULL, 'old-bob', 'old-expired', NULL, NULL),
	('01a2d7b6-8adb-7d58-934b-7539ddff005c', '2027-01-02 18:43:14.267834+00', NULL, 'old-alice', 'old-recalled', NULL, NULL),
	('01a2d7b6-8adb-7d58-934b-7539ddff005d', '2027-01-02 18:43:14.267834+00', NULL, 'old-bob', 'old-recalled', NULL, NULL),
	('01a2d7b6-8cbc-790a-85db-e0c2e49eea68', '2027-01-02 18:43:14.748565+00', '01a2d7b6-8cbc-790a-85db-e0c2e49eea68', 'old-bounced', NULL, 'Purchase complete', 'You bought 1 × The old-potion for 10 gold.'),
	('01a2d7b6-9076-79fb-853e-765da5b06538', '2027-01-02 18:43:15.702624+00', '01a2d7b6-9076-79fb-853e-765da5b06538', 'old-bounced', NULL, 'Purchase complete', 'You bought 1 × The old-potion for 10 gold.'),
	('01a2d7b6-96c9-788b-837a-9469a4cd0d80', '2027-01-02 18:43:17.321534+00', '01a2d7b6-96c9-788b-837a-9469a4cd0d80', 'old-alice', NULL, 'Purchase complete', 'You bought 1 × The old-potion for 10 gold.'),
	('01a2d7b6-9b64-7a18-847f-8d15eaf9389f', '2027-01-02 18:43:18.500631+00', NULL, 'old-player-0', 'old-halfway', NULL, NULL),
	('01a2d7b6-9b64-7a18-847f-8d15eaf938a0', '2027-01-02 18:43:18.500631+00', NULL, 'old-player-1', 'old-halfway', NULL, NULL),
	('01a2d7b6-9b64-7a18-847f-8d15eaf938a1', '2027-01-02 18:43:18.500631+00', NULL, 'old-player-2', 'old-halfway', NULL, NULL);
INSERT INTO public.outbox_actions OVERRIDING SYSTEM VALUE VALUES
	(1, '2027-01-02 18:43:15.696252+00', 'skip', 13, 'email', '01a2d7b6-8cbc-790a-85db-e0c2e49eea68', 'RCPT TO: 550 "5.1.1 no such user"', 'told by other means', '\x7b227370656376657273696f6e223a22312e30222c226964223a2230316132643762362d386362632d373930612d383564622d653063326534396565613638222c22736f75726365223a222f656d61696c222c2274797065223a2270757263686173652e636f6d706c65746564222c227375626a656374223a226f6c642d626f756e636564222c2274696d65223a22323032372d30312d30325431383a34333a31342e3734383536355a222c2264617461636f6e74656e7474797065223a226170706c69636174696f6e2f6a736f6e222c2264617461223a7b2270757263686173655f6964223a2230316132643762362d386362632d373930612d383564622d653063326534396565613638222c22757365725f6964223a226f6c642d626f756e636564222c226974656d5f6964223a226f6c642d706f74696f6e222c226974656d5f6e616d65223a22546865206f6c642d706f74696f6e222c227175616e74697479223a312c2263757272656e6379223a22676f6c64222c22746f74616c223a31307d7d');
INSERT INTO public.outbox_events VALUES
	(18, '2027-01-02 18:43:16.949411+00', '2027-01-02 18:43:16.948616+00', NULL, NULL, NULL, '2027-01-02 18:43:17.256629+00', 'DEAD', 1, '01a2d7b6-9555-7693-80f1-449230a0e765', 'old-dead', 'purchase.completed', '', '{"purchase_id":"01a2d7b6-9555-7693-80f1-449230a0e765","user_id":"old-dead","item_id":"old-potion","item_name":"The old-potion","quantity":1,"currency":"gold","total":10}', 'message rejected: no queue is bound to "nobody.listens"'),
	(19, '2027-01-02 18:43:17.299542+00', '2027-01-02 18:43:17.299051+00', NULL, NULL, NULL, NULL, 'PENDING', 0, '01a2d7b6-96b3-78ac-92e0-54cdcf5d52aa', 'old-dead', 'purchase.completed', '', '{"purchase_id":"01a2d7b6-96b3-78ac-92e0-54cdcf5d52aa","user_id":"old-dead","item_id":"old-potion","item_name":"The old-potion","quantity":1,"currency":"gold","total":10}', NULL),
	(30, '2027-01-02 18:43:18.500631+00', '2027-01-02 18:43:18.500285+00', '2027-01-02 18:43:18.502577+00', 6873585266636214981, '2027-01-02 18:43:33.505912+00', NULL, 'IN_FLIGHT', 0, '4b634e6c-00e8-581b-941b-5937f8c1694b', 'old-player-0', 'reward.granted', '', '{"campaign_id":"old-halfway","user_id":"old-player-0","reward":{"currencies":{"gold":5},"items":{"old-medal":1}}}', NULL),
	(31, '2027-01-02 18:43:18.500631+00', '2027-01-02 18:43:18.500285+00', '2027-01-02 18:43:18.502577+00', 6873585266636214981, '2027-01-02 18:43:33.505912+00', NULL, 'IN_FLIGHT', 0, '2c9ea47c-794b-510a-b539-81ccff6918c6', 'old-player-1', 'reward.granted', '', '{"campaign_id":"old-halfway","user_id":"old-player-1","reward":{"currencies":{"gold":5},"items":{"old-medal":1}}}', NULL),
	(32, '2027-01-02 18:43:18.500631+00', '2027-01-02 18:43:18.500285+00', '2027-01-02 18:43:18.502577+00', 6873585266636214981, '2027-01-02 18:43:33.505912+00', NULL, 'IN_FLIGHT', 0, '36546fd6-e29c-5790-b817-3f379b5df7a8', 'old-player-2', 'reward.granted', '', '{"campaign_id":"old-halfway","user_id":"old-player-2","reward":{"currencies":{"gold":5},"items":{"old-medal":1}}}', NULL),
	(36, '2027-01-02 18:43:18.749348+00', '2027-01-02 18:43:18.748786+00', '2027-01-02 18:43:18.760044+00', NULL, NULL, NULL, 'PENDING', 0, '01a2d7b6-9c5d-7591-8d90-2c2dc2b1b27c', 'old-alice', 'purchase.completed', '', '{"purchase_id":"01a2d7b6-9c5d-7591-8d90-2c2dc2b1b27c","user_id":"old-alice","item_id":"old-sword","item_name":"The old-sword","quantity":1,"currency":"gold","total":100}', NULL),
	(37, '2027-01-02 18:43:18.764421+00', '2027-01-02 18:43:18.764254+00', '2027-01-02 18:43:18.769836+00', NULL, NULL, NULL, 'PENDING', 0, '01a2d7b6-9c6c-76bc-975d-9710c74bbbda', 'old-alice', 'purchase.refunded', '', '{"purchase_id":"01a2d7b6-9c5d-7591-8d90-2c2dc2b1b27c","user_id":"old-alice","item_id":"old-sword","item_name":"The old-sword","quantity":1,"currency":"gold","total":100,"purchased_at":"2027-01-02T18:43:18.749Z"}', NULL),
	(38, '2027-01-02 18:43:18.773712+00', '2027-01-02 18:43:18.773502+00', '2027-01-02 18:43:18.775316+00', NULL, NULL, NULL, 'PENDING', 0, '01a2d7b6-9c75-7b64-8ce2-172629627500', 'old-bob', 'purchase.completed', '', '{"purchase_id":"01a2d7b6-9c75-7b64-8ce2-172629627500","user_id":"old-bob","item_id":"old-potion","item_name":"The old-potion","quantity":2,"currency":"gold","total":20}', NULL),
	(39, '2027-01-02 18:43:18.788848+00', '2027-01-02 18:43:18.787737+00', '2027-01-02 18:43:18.789712+00', NULL, NULL, NULL, 'PENDING', 0, '337ca01b-ee54-53f0-bcd1-280bf93c4f56', 'old 김/철수', 'reward.granted', '', '{"campaign_id":"old-claimable","user_id":"old 김/철수","reward":{"currencies":{"gem":5,"gold":20},"items":{"old-gift":2,"old-medal":1,"old-물약":1}}}', NULL);
INSERT INTO public.outbox_finished VALUES
	('2027-01-02 18:43:14.74831+00', '2027-01-02 18:43:14.765164+00', 'PUBLISHED', 1, '{01a2d7b6-8cbc-790a-85db-e0c2e49eea68}', 'purchase.completed'),
	('2027-01-02 18:43:15.700099+00', '2027-01-02 18:43:15.712361+00', 'PUBLISHED', 1, '{01a2d7b6-9074-7431-8b51-89128848b881}', 'purchase.completed'),
	('2027-01-02 18:43:15.702516+00', '2027-01-02 18:43:15.737038+00', 'PUBLISHED', 1, '{01a2d7b6-9076-79fb-853e-765da5b06538}', 'purchase.completed'),
	('2027-01-02 18:43:17.320318+00', '2027-01-02 18:43:17.363438+00', 'PUBLISHED', 1, '{01a2d7b6-96c9-788b-837a-9469a4cd0d80}', 'purchase.completed'),
	('2027-01-02 18:43:18.420334+00', '2027-01-02 18:43:18.459487+00', 'PUBLISHED', 1, '{01a2d7b6-9b14-78e5-9e5e-2c36fad720b8}', 'purchase.refunded'),
	('2027-01-02 18:43:18.398393+00', '2027-01-02 18:43:18.459487+00', 'PUBLISHED', 1, '{01a2d7b6-9afe-7f64-965b-4af3b210297d}', 'purchase.completed'),
	('2027-01-02 18:43:18.426696+00', '2027-01-02 18:43:18.459487+00', 'PUBLISHED', 1, '{01a2d7b6-9b1c-7d3f-9323-ca3cb6b81f30}', 'purchase.completed');
INSERT INTO public.outbox_handled VALUES
	('2027-01-02 18:43:13.46704+00', 'mail', '01a2d7b6-879d-7887-9b7e-7f7a850d2190'),
	('2027-01-02 18:43:13.470151+00', 'sales', '01a2d7b6-879d-7887-9b7e-7f7a850d2190'),
	('2027-01-02 18:43:13.803441+00', 'email', '01a2d7b6-88f5-7a00-8cc2-87c94f27b644'),
	('2027-01-02 18:43:13.806244+00', 'mail', '01a2d7b6-88f5-7a00-8cc2-87c94f27b644'),
	('2027-01-02 18:43:13.806942+00', 'sales', '01a2d7b6-88f5-7a00-8cc2-87c94f27b644'),
	('2027-01-02 18:43:13.825202+00', 'mail', '01a2d7b6-88ff-7185-8c7c-e3428ec04b9f'),
	('2027-01-02 18:43:13.825202+00', 'mail', '01a2d7b6-890a-72d9-9f55-5403bc4184d7'),
	('2027-01-02 18:43:13.825334+00', 'sales', '01a2d7b6-88ff-7185-8c7c-e3428ec04b9f'),
	('2027-01-02 18:43:13.825334+00', 'sales', '01a2d7b6-890a-72d9-9f55-5403bc4184d7'),
	('2027-01-02 18:43:13.824931+00', 'email', '01a2d7b6-88ff-7185-8c7c-e3428ec04b9f'),
	('2027-01-02 18:43:13.824931+00', 'email', '01a2d7b6-890a-72d9-9f55-5403bc4184d7'),
	('2027-01-02 18:43:13.836206+00', 'sales', '01a2d7b6-8904-76f5-9a5b-2b1d8988aee4'),
	('2027-01-02 18:43:13.83813+00', 'mail', '01a2d7b6-8904-76f5-9a5b-2b1d8988aee4'),
	('2027-01-02 18:43:13.838269+00', 'email', '01a2d7b6-8904-76f5-9a5b-2b1d8988aee4'),
	('2027-01-02 18:43:13.852375+00', 'email', '01a2d7b6-891b-73e7-9689-616398e8e184'),
	('2027-01-02 18:43:13.852831+00', 'mail', '01a2d7b6-891b-73e7-9689-616398e8e184'),
	('2027-01-02 18:43:13.852947+00', 'sales', '01a2d7b6-891b-73e7-9689-616398e8e184'),
	('2027-01-02 18:43:13.908925+00', 'email', '01a2d7b6-8959-7810-8302-977218b1c187'),
	('2027-01-02 18:43:13.909002+00', 'mail', '01a2d7b6-8959-7810-8302-977218b1c187'),
	('2027-01-02 18:43:13.909932+00', 'sales', '01a2d7b6-8959-7810-8302-977218b1c187'),
	('2027-01-02 18:43:13.919412+00', 'mail', '01a2d7b6-895d-7a1c-80b9-2945647a9e90'),
	('2027-01-02 18:43:13.919548+00', 'email', '01a2d7b6-895d-7a1c-80b9-2945647a9e90'),
	('2027-01-02 18:43:13.920484+00', 'sales', '01a2d7b6-895d-7a1c-80b9-2945647a9e90'),
	('2027-01-02 18:43:13.971158+00', 'sales', '23135f3a-5a20-53e3-918a-bfba0796d984'),
	('2027-01-02 18:43:13.971158+00', 'sales', '2867c0f8-25b3-5f6f-82cb-668122b315a1'),
	('2027-01-02 18:43:14.37701+00', 'sales', '531b7d55-66c5-54c3-b14c-9a12018ee848'),
	('2027-01-02 18:43:14.64425+00', 'email.sent', '01a2d7b6-88f5-7a00-8cc2-87c94f27b644'),
	('2027-01-02 18:43:14.646052+00', 'email.sent', '01a2d7b6-88ff-7185-8c7c-e3428ec04b9f'),
	('2027-01-02 18:43:14.647173+00', 'email.sent', '01a2d7b6-8904-76f5-9a5b-2b1d8988aee4'),
	('2027-01-02 18:43:14.648473+00', 'email.sent', '01a2d7b6-8959-7810-8302-977218b1c187'),
	('2027-01-02 18:43:14.650607+00', 'email.sent', '01a2d7b6-895d-7a1c-80b9-2945647a9e90'),
	('2027-01-02 18:43:14.766443+00', 'sales', '01a2d7b6-8cbc-790a-85db-e0c2e49eea68'),
	('2027-01-02 18:43:14.766751+00', 'mail', '01a2d7b6-8cbc-790a-85db-e0c2e49eea68'),
	('2027-01-02 18:43:15.711289+00', 'email', '01a2d7b6-9074-7431-8b51-89128848b881'),
	('2027-01-02 18:43:15.712602+00', 'sales', '01a2d7b6-9074-7431-8b51-89128848b881'),
	('2027-01-02 18:43:15.730366+00', 'mail', '01a2d7b6-9076-79fb-853e-765da5b06538'),
	('2027-01-02 18:43:15.739611+00', 'sales', '01a2d7b6-9076-79fb-853e-765da5b06538'),
	('2027-01-02 18:43:17.357169+00', 'email', '01a2d7b6-96c9-788b-837a-9469a4cd0d80'),
	('2027-01-02 18:43:17.363243+00', 'mail', '01a2d7b6-96c9-788b-837a-9469a4cd0d80'),
	('2027-01-02 18:43:17.364922+00', 'sales', '01a2d7b6-96c9-788b-837a-9469a4cd0d80');
INSERT INTO public.outbox_parked VALUES
	(16, '2027-01-02 18:43:15.720696+00', 1, false, 'mail', '01a2d7b6-9074-7431-8b51-89128848b881', 'old-parked', 'purchase.completed', '', '\x7b227370656376657273696f6e223a22312e30222c226964223a2230316132643762362d393037342d373433312d386235312d383931323838343862383831222c22736f75726365223a222f707572636861736564222c2274797065223a2270757263686173652e636f6d706c65746564222c227375626a656374223a226f6c642d7061726b6564222c2274696d65223a22323032372d30312d30325431383a34333a31352e3730303236325a222c2264617461636f6e74656e7474797065223a226170706c69636174696f6e2f6a736f6e222c2264617461223a7b2270757263686173655f6964223a2230316132643762362d393037342d373433312d386235312d383931323838343862383831222c22757365725f6964223a226f6c642d7061726b6564222c226974656d5f6964223a226f6c642d706f74696f6e222c226974656d5f6e616d65223a22546865206f6c642d706f74696f6e222c227175616e74697479223a312c2263757272656e6379223a22676f6c64222c22746f74616c223a31307d7d', 'ERROR: caught in a trap (SQLSTATE P0001)'),
	(17, '2027-01-02 18:43:16.673994+00', 1, false, 'email', '01a2d7b6-9076-79fb-853e-765da5b06538', 'old-bounced', 'purchase.completed', '', '\x7b227370656376657273696f6e223a22312e30222c226964223a2230316132643762362d393037362d373966622d383533652d373635646135623036353338222c22736f75726365223a222f656d61696c222c2274797065223a2270757263686173652e636f6d706c65746564222c227375626a656374223a226f6c642d626f756e636564222c2274696d65223a22323032372d30312d30325431383a34333a31352e3730323632345a222c2264617461636f6e74656e7474797065223a226170706c69636174696f6e2f6a736f6e222c2264617461223a7b2270757263686173655f6964223a2230316132643762362d393037362d373966622d383533652d373635646135623036353338222c22757365725f6964223a226f6c642d626f756e636564222c226974656d5f6964223a226f6c642d706f74696f6e222c226974656d5f6e616d65223a22546865206f6c642d706f74696f6e222c227175616e74697479223a312c2263757272656e6379223a22676f6c64222c22746f74616c223a31307d7d', 'RCPT TO: 550 "5.1.1 no such user"');
INSERT INTO public.outbox_schema_version VALUES
	(1, 0, true, '2027-01-02 18:43:13.249753'),
	(2, 1, true, '2027-01-02 18:43:13.257769');
INSERT INTO public.outcomes VALUES
	('8d535078-8f66-1f45-2838-c6f93de4ab46', 6930421229327744513, '01a2d7b6-8767-7d2f-8b03-1632786c14dd', NULL, '', ''),
	('7d903cb4-8285-2864-57be-da92b407815d', 6930421229327744513, '01a2d7b6-8771-7497-9c88-d04c5d81f1f1', NULL, '', ''),
	('67c1a86e-4a52-83e2-54c1-1d84f8c616af', 6930421229327744513, '01a2d7b6-8776-709b-826b-48a2298547fb', NULL, '', ''),
	('b2ce2b8b-956e-4af4-02cc-c086a4808fba', 6930421229327744513, '01a2d7b6-8779-799d-9036-2a669a01d89c', NULL, '', ''),
	('d3490586-4394-ff4e-fcab-c298d56afac7', 6930421229327744513, '01a2d7b6-8781-7610-9a1f-57e736fc35d0', NULL, '', ''),
	('2190d977-7447-bef1-920b-79e6aac4d78e', 6930421229327744513, '01a2d7b6-8788-7522-8195-8758ce308396', NULL, '', ''),
	('ba5edb9a-7b19-eaf5-8a2a-16d9a5dd2cd2', 4410769968323172624, '01a2d7b6-879d-7887-9b7e-7f7a850d2190', NULL, '', ''),
	('2827be5e-9074-afef-ec2f-163e3318960b', 2102422445893821074, '01a2d7b6-88d0-7f5c-90d0-78efd31e26af', NULL, '', ''),
	('68dee7c6-44da-812a-5934-9d324e4e1a89', 7534844855587245355, '01a2d7b6-88d5-7c62-9c70-dc356cda4677', NULL, '', ''),
	('7fda5469-b3e4-6fe2-6d53-4407bb6a7f96', -8181730822406885404, NULL, '2027-01-02 18:43:13.754306+00', 'balance_limit', 'the user has 9007199254740991 gold, and a balance cannot pass 9007199254740991'),
	('3cfab4e1-8e49-408e-2d77-2431f3e6d267', 5394919283586988883, '01a2d7b6-88de-70cc-8b73-247f36388011', NULL, '', ''),
	('4d87993a-d58c-99e9-ce24-1ac99b6f2606', 6100110297653507516, '01a2d7b6-88eb-7c51-8b77-ea305cfba383', NULL, '', ''),
	('9070b0df-0d2f-78b9-ba24-1ffc25274a8b', -5710744635879521081, NULL, '2027-01-02 18:43:13.777525+00', 'insufficient_funds', 'this takes 99999 gold, and the user has 993'),
	('758333b4-05c2-4d7a-4bd5-af40703cdabe', 8090090809865446598, '01a2d7b6-88f5-7a00-8cc2-87c94f27b644', NULL, '', ''),
	('b40fb75a-0b9c-67da-135d-d047d924b7d7', -1683389662346659336, '01a2d7b6-88ff-7185-8c7c-e3428ec04b9f', NULL, '', ''),
	('ec6fb524-0c6e-f12a-930b-9cf3e87db9a5', 9069076853247305139, '01a2d7b6-8904-76f5-9a5b-2b1d8988aee4', NULL, '', ''),
	('e9fbd177-ee0a-79a2-f6f2-3bd1f4731231', 718361709838323253, '01a2d7b6-890a-72d9-9f55-5403bc4184d7', NULL, '', ''),
	('d6a19d5d-2e16-9f33-3a95-e097c9c8731c', -7610982146704716688, '01a2d7b6-891b-73e7-9689-616398e8e184', NULL, '', ''),
	('a5ac4650-9223-1d41-3da6-05c4e9555b36', 718361709838323253, NULL, '2027-01-02 18:43:13.833661+00', 'limit_reached', 'a user may buy 1 of "old-sword", and this one has bought 1'),
	('bed3eb1d-7907-0fa2-117c-d21cc0d4446a', 9069076853247305139, NULL, '2027-01-02 18:43:13.837695+00', 'sold_out', '1 of "old-crown" asked for, 0 left'),
	('6410f713-8547-1c78-1971-81be714c5638', -3945739068301080144, NULL, '2027-01-02 18:43:13.846122+00', 'price_changed', '"old-potion" costs 10 gold, not 9; show the new price and ask again with a new key'),
	('95b42b08-025d-b4dc-204c-fad9c444d0f8', 6886591819478455345, NULL, '2027-01-02 18:43:13.853637+00', 'not_on_sale', '"old-medal" is not on sale now'),
	('ca7dc289-bcb3-8ee3-5fc9-30ac537e805b', 4410769968323172624, NULL, '2027-01-02 18:43:13.855719+00', 'insufficient_funds', 'this takes 10 gold, and the user has 0'),
	('fd316a4b-4243-db22-1a33-acc7b4f1d7ce', 4410769968323172624, NULL, '2027-01-02 18:43:13.86138+00', 'insufficient_funds', 'this takes 10 gold, and the user has 0'),
	('048c378f-f084-f1c6-2919-799733699e53', -7238889008872547492, '01a2d7b6-8949-7595-97a2-f9ab24aeef24', NULL, '', ''),
	('655f407b-57ac-4a2c-b50a-600a5f43a971', -4720346257512325825, '01a2d7b6-894d-76e1-88da-06d01b4ac1f3', NULL, '', ''),
	('136f4ca8-612e-fbc3-e9dc-dc6111e9d436', 5148749159357196829, '01a2d7b6-894f-7747-9b3a-4f7387046f99', NULL, '', ''),
	('1ed7807a-f819-3280-5247-b8f738b8d444', -4720346257512325825, NULL, '2027-01-02 18:43:13.873058+00', 'insufficient_items', 'this takes 1 of "old-potion", and the user has 0'),
	('171eeb10-4d9a-835e-4f20-0cbc64ba73fe', 4630841326227527780, NULL, '2027-01-02 18:43:13.878005+00', 'goods_consumed', 'the refund takes back 3 of "old-potion", and the user has 2 left; send a credit instead'),
	('33b0b43c-158b-6073-8e01-c1e94abd090e', 718361709838323253, '01a2d7b6-8959-7810-8302-977218b1c187', NULL, '', ''),
	('53ab4922-1620-3969-4a50-695cd375151e', -7959068225263535613, '01a2d7b6-895d-7a1c-80b9-2945647a9e90', NULL, '', ''),
	('68eb6947-8d05-9dd3-5982-60bd54d1d685', -7959068225263535613, NULL, '2027-01-02 18:43:13.893009+00', 'already_refunded', 'this purchase has been refunded already'),
	('3ca97a96-a938-bde6-e133-13b502e91fff', 4410769968323172624, '01a2d7b6-8cbc-790a-85db-e0c2e49eea68', NULL, '', ''),
	('7b6fd68e-287a-5d96-7ce5-1f9eda22d57f', 4410769968323172624, '01a2d7b6-9074-7431-8b51-89128848b881', NULL, '', ''),
	('b7968972-46c9-68bf-3799-a6e57a2f13fc', 4410769968323172624, '01a2d7b6-9076-79fb-853e-765da5b06538', NULL, '', ''),
	('75ae09b1-5f53-e9f1-b3df-5ee05e23911e', 4410769968323172624, '01a2d7b6-9555-7693-80f1-449230a0e765', NULL, '', ''),
	('bc58337d-d6f4-10cf-ebf5-239330d6831d', 4410769968323172624, '01a2d7b6-96b3-78ac-92e0-54cdcf5d52aa', NULL, '', ''),
	('9cbaecf1-8016-a81a-931c-e0f035d84524', 4410769968323172624, '01a2d7b6-96c9-788b-837a-9469a4cd0d80', NULL, '', ''),
	('dee88c2a-bba9-7bae-bc8a-dc1203691f5f', 4410769968323172624, '01a2d7b6-9afe-7f64-965b-4af3b210297d', NULL, '', ''),
	('4c85748b-1a04-6e7c-d39f-b8827789b5ca', -8201784441842471243, '01a2d7b6-9b14-78e5-9e5e-2c36fad720b8', NULL, '', ''),
	('f5559bb7-d2bf-875b-36d3-5ffe8b7bbff8', 6082506520348860671, '01a2d7b6-9b1c-7d3f-9323-ca3cb6b81f30', NULL, '', ''),
	('dcee6b0f-e66f-0b1c-1246-65c08306564a', 718361709838323253, '01a2d7b6-9c5d-7591-8d90-2c2dc2b1b27c', NULL, '', ''),
	('fb58545e-6348-bc6d-958a-9b94cd41cfbe', 3695201118249709281, '01a2d7b6-9c6c-76bc-975d-9710c74bbbda', NULL, '', ''),
	('b628e8aa-37a8-ccd4-bf32-2887b317db98', -7853174516331957825, '01a2d7b6-9c75-7b64-8ce2-172629627500', NULL, '', '');
INSERT INTO public.sales_daily VALUES
	('2027-01-02', 1, 0, 'old-gift', 'gold', 1, 0, 0, 0),
	('2027-01-02', 1, 0, 'old-crown', 'gold', 1, 50, 0, 0),
	('2027-01-02', 1, 0, '', 'gem', 2, 6, 0, 0),
	('2027-01-02', 1, 0, 'old-물약', 'gem', 2, 6, 0, 0),
	('2027-01-02', 2, 1, 'old-sword', 'gold', 2, 200, 1, 100),
	('2027-01-02', 10, 1, '', 'gold', 12, 330, 1, 100),
	('2027-01-02', 6, 0, 'old-potion', 'gold', 8, 80, 0, 0);
INSERT INTO public.schema_version VALUES
	(1, 0, true, '2027-01-02 18:43:13.168923'),
	(2, 1, true, '2027-01-02 18:43:13.177998'),
	(3, 2, true, '2027-01-02 18:43:13.20302'),
	(4, 3, true, '2027-01-02 18:43:13.213071'),
	(5, 4, true, '2027-01-02 18:43:13.221025'),
	(6, 5, true, '2027-01-02 18:43:13.231232');
INSERT INTO public.unfolded_sales OVERRIDING SYSTEM VALUE VALUES
	('{old-potion}', '{1}', 5),
	('{old-potion}', '{1}', 6),
	('{old-potion}', '{1}', 7),
	('{old-potion}', '{1}', 8),
	('{old-potion}', '{1}', 9),
	('{old-potion}', '{1}', 10),
	('{old-potion}', '{1}', 11),
	('{old-potion}', '{-1}', 12),
	('{old-물약}', '{1}', 13),
	('{old-potion}', '{2}', 14);
INSERT INTO public.wallets VALUES
	('old-dead', 'gold', 980, 3),
	('old-early', 'gold', 990, 2),
	('old-player-0', 'gold', 5, 1),
	('old-player-1', 'gold', 5, 1),
	('old-player-2', 'gold', 5, 1),
	('old-poor', 'gold', NULL, 1),
	('old-alice', 'gold', 946, 23),
	('old-bob', 'gold', 900, 11),
	('old-rich', 'gold', 9007199254740991, 5),
	('old-rich', 'gem', NULL, 0),
	('old 김/철수', 'gem', 24, 0),
	('old 김/철수', 'gold', 70, 10),
	('old-bob', 'gem', 5, 0),
	('old-alice', 'gem', 10, 0),
	('old-parked', 'gold', 990, 2),
	('old-bounced', 'gold', 980, 3);
SELECT pg_catalog.setval('public.campaign_chunks_chunk_seq', 6, true);
SELECT pg_catalog.setval('public.outbox_actions_id_seq', 1, true);
SELECT pg_catalog.setval('public.outbox_schema_version_id_seq', 2, true);
SELECT pg_catalog.setval('public.outbox_seq', 39, true);
SELECT pg_catalog.setval('public.schema_version_id_seq', 6, true);
SELECT pg_catalog.setval('public.unfolded_sales_sale_seq', 14, true);
ALTER TABLE ONLY public.campaign_chunks
    ADD CONSTRAINT campaign_chunks_pkey PRIMARY KEY (campaign_id, lane, chunk);
ALTER TABLE ONLY public.campaign_lanes
    ADD CONSTRAINT campaign_lanes_pkey PRIMARY KEY (campaign_id, lane);
ALTER TABLE ONLY public.campaigns
    ADD CONSTRAINT campaigns_pkey PRIMARY KEY (campaign_id);
ALTER TABLE ONLY public.contacts
    ADD CONSTRAINT contacts_pkey PRIMARY KEY (user_id);
ALTER TABLE ONLY public.email_queue
    ADD CONSTRAINT email_queue_pkey PRIMARY KEY (event_id);
ALTER TABLE ONLY public.inventory
    ADD CONSTRAINT inventory_pkey PRIMARY KEY (user_id, item_id);
ALTER TABLE ONLY public.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (item_id);
ALTER TABLE ONLY public.ledger
    ADD CONSTRAINT ledger_pkey PRIMARY KEY (entry_id);
ALTER TABLE ONLY public.mailbox
    ADD CONSTRAINT mailbox_pkey PRIMARY KEY (user_id, mail_id);
ALTER TABLE ONLY public.campaign_deliveries
    ADD CONSTRAINT one_delivery_per_recipient PRIMARY KEY (campaign_id, user_id);
ALTER TABLE ONLY public.outcomes
    ADD CONSTRAINT one_outcome_per_key PRIMARY KEY (key_hash);
ALTER TABLE ONLY public.outbox_actions
    ADD CONSTRAINT outbox_actions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.outbox_events
    ADD CONSTRAINT outbox_events_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.outbox_handled
    ADD CONSTRAINT outbox_handled_pkey PRIMARY KEY (consumer, event_id);
ALTER TABLE ONLY public.outbox_parked
    ADD CONSTRAINT outbox_parked_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.outbox_schema_version
    ADD CONSTRAINT outbox_schema_version_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sales_daily
    ADD CONSTRAINT sales_daily_pkey PRIMARY KEY (item_id, day, currency);
ALTER TABLE ONLY public.schema_version
    ADD CONSTRAINT schema_version_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.unfolded_sales
    ADD CONSTRAINT unfolded_sales_pkey PRIMARY KEY (sale);
ALTER TABLE ONLY public.wallets
    ADD CONSTRAINT wallets_pkey PRIMARY KEY (user_id, currency);
CREATE INDEX campaign_deliveries_failed ON public.campaign_deliveries USING btree (campaign_id, user_id) WHERE (failure_code IS NOT NULL);
CREATE INDEX campaign_lanes_due ON public.campaign_lanes USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX campaign_uploads_by_id ON public.campaign_uploads USING btree (upload_id);
CREATE INDEX email_queue_due ON public.email_queue USING btree (due_at);
CREATE INDEX email_queue_untried ON public.email_queue USING btree (queued_at) WHERE (attempts = 0);
CREATE INDEX ledger_by_user ON public.ledger USING btree (user_id, kind, ((seq / 16)));
CREATE INDEX outbox_actions_skipped ON public.outbox_actions USING btree (event_id) WHERE (action = 'skip'::text);
CREATE INDEX outbox_events_aside ON public.outbox_events USING btree (aggregate, seq) WHERE ((due_at IS NULL) AND (dead_at IS NULL));
CREATE INDEX outbox_events_dead ON public.outbox_events USING btree (seq) WHERE (dead_at IS NOT NULL);
CREATE INDEX outbox_events_due ON public.outbox_events USING btree (due_at, seq) WHERE (due_at IS NOT NULL);
CREATE INDEX outbox_events_order ON public.outbox_events USING btree (aggregate, seq) WHERE (aggregate IS NOT NULL);
CREATE INDEX outbox_finished_age ON public.outbox_finished USING btree (finished_at);
CREATE INDEX outbox_finished_event ON public.outbox_finished USING btree ("left"(event_ids[1], '-2'::integer));
CREATE INDEX outbox_parked_event ON public.outbox_parked USING btree (event_id);
CREATE UNIQUE INDEX outbox_parked_once ON public.outbox_parked USING btree (consumer, sha256(body));
CREATE INDEX outbox_parked_redriven ON public.outbox_parked USING btree (consumer, seq) WHERE redriven;
CREATE INDEX outcomes_refused ON public.outcomes USING btree (refused_at) WHERE (refused_at IS NOT NULL);
CREATE UNIQUE INDEX refunded_once ON public.ledger USING btree (refund_of) WHERE (refund_of IS NOT NULL);
CREATE INDEX sales_daily_by_day ON public.sales_daily USING btree (day, item_id, currency) WHERE (item_id <> ''::text);
CREATE TRIGGER ledger_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_ledger_change();

-- Retention, leases and retries go on from the moment of loading. Histories keep their times.
DO $$
DECLARE age interval := make_interval(secs => extract(epoch FROM now()) - 1798915459);
BEGIN
    UPDATE public.outcomes SET refused_at = refused_at + age;
    UPDATE public.outbox_events SET appended_at = appended_at + age, due_at = due_at + age, lease_until = lease_until + age;
    UPDATE public.outbox_finished SET appended_at = appended_at + age, finished_at = finished_at + age;
    UPDATE public.email_queue SET queued_at = queued_at + age, due_at = due_at + age;
    UPDATE public.campaign_lanes SET due_at = due_at + age;
END $$;
